"""Boundaries in the source that import-linter cannot see."""

import ast
import re
import tomllib
from typing import get_args

import pytest
from samples import ROOT

from macgraph.rules.kinds import KINDS
from macgraph.state.example import TaskName

pytestmark = pytest.mark.quick

TASKS = set(get_args(TaskName))
OWN_PACKAGES = [*(f"macgraph.rules.{kind}." for kind in KINDS), *(f"macgraph.tasks.{task}." for task in TASKS)]
NAMED_TUPLES = {"_asdict", "_fields", "_replace"}  # public, in spite of their look


def sources(*folders):
    files = sorted(file for folder in folders for file in (ROOT / folder).rglob("*.py"))
    assert files
    return {file.relative_to(ROOT).as_posix(): file.read_text(encoding="utf-8") for file in files}


def kinds_and_tasks_in(code):
    """A kind may not be named at all. "text" and "label" are also fields, so a task is an import or a comparison."""
    found = []
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [f"{getattr(node, 'module', '')}.{alias.name}.".lstrip(".") for alias in node.names]
            found += [name for name in names if name.startswith(tuple(OWN_PACKAGES))]
        if isinstance(node, ast.Compare | ast.MatchValue):
            compared = [part for child in ast.iter_child_nodes(node) for part in getattr(child, "elts", [child])]
            found += [part.value for part in compared if isinstance(part, ast.Constant) and part.value in TASKS]
        for field in ("id", "attr", "name", "arg", "value"):
            if isinstance(name := getattr(node, field, None), str) and " " not in name:  # sentences are not code
                words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)
                found += [name for word in words if word.lower().removesuffix("s") in KINDS]
    return found


def private_names_in(code):
    """Those that the code gives to its classes, and those that it reaches for in other objects."""
    defined, reached = set(), set()
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.ClassDef):
            defined |= {part.name for part in node.body if isinstance(part, ast.FunctionDef | ast.AsyncFunctionDef)}
        elif isinstance(node, ast.Attribute):
            (defined if ast.unparse(node.value) in ("self", "cls", "super()") else reached).add(node.attr)
    return [{name for name in names if re.match(r"_[^_]", name)} - NAMED_TUPLES for names in (defined, reached)]


def trespasses(files):
    names = {file: private_names_in(code) for file, code in files.items()}
    private = set().union(*(defined for defined, _ in names.values()))
    return {file: found for file, (defined, reached) in names.items() if (found := reached & private - defined)}


def test_no_node_and_no_graph_names_a_kind_of_rule_or_a_task():
    files = sources("nodes/learn", "nodes/apply", "graph")
    assert {file: found for file, code in files.items() if (found := kinds_and_tasks_in(code))} == {}


@pytest.mark.parametrize(
    "code",
    [
        'rule.get("pattern")',
        "kind_of(rule) == PROSE",
        "settings.learns_patterns",
        "isinstance(kind, PatternKind)",
        'settings.task in ("label", "text")',
        "from macgraph.tasks.spans.task import SpanTask",
        "from macgraph.tasks import tools",
    ],
)
def test_a_kind_or_a_task_would_be_noticed(code):
    assert kinds_and_tasks_in(code)


def test_no_module_touches_the_private_attributes_of_a_constitution_or_of_another_modules_class():
    folders = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"]["package-dir"]
    assert trespasses(sources(*folders.values(), "examples")) == {}


def test_a_touch_would_be_noticed():
    owner = "class Constitution:\n    def __init__(self):\n        self._stored = None"
    assert trespasses({"owner.py": owner, "other.py": "load()._stored"}) == {"other.py": {"_stored"}}
