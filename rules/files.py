"""Constitutions from files: macgraph's own JSON, a JSON list of rules, or a Markdown list."""

import logging
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from macgraph.formats.files.records import any_case
from macgraph.formats.labels.dataset import read
from macgraph.rules.pattern import builtin
from macgraph.rules.pattern.language import parse
from macgraph.rules.pattern.plain_language import in_words
from macgraph.rules.verification import verify_constitution
from macgraph.state.checking import checked
from macgraph.state.constitution import FORMAT, ConstitutionFile, constitution_for
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.state.rules import Rule, example_problem, last_rule_number, split_example
from macgraph.store.files import check_format, read_json, read_text
from macgraph.store.run_folder import RunFolder

RuleSource = str | os.PathLike[str] | Mapping[str, Json] | Iterable[str | Mapping[str, Json]]

_VERSION = re.compile(r"(.+?)/?@v?(\d+)")
_JSON_START = re.compile(r'\s*(\{|\[\s*["{\]])')  # Markdown may start with a [link]
_ITEM = re.compile(r"(\s*)(?:(?:[-*+•–]|\d+[.)])\s+|\d+[.)](?=[A-Z]))(\S.*)")
_COMMENT = re.compile(r"^[ \t]*<!--.*?(?:-->|\Z)", re.DOTALL | re.MULTILINE)
_DIVIDER = re.compile(r"(?:[-*_] *){3,}|```\w*\s*")
_PINNED = re.compile(r"^[\[(]pinned[\])]\s*|\s*[\[(]pinned[\])]$", re.IGNORECASE)
_PATTERN = re.compile(r'\s*\*{0,2}\bpattern\*{0,2}:\*{0,2}\s*`((?:"`"|[^`])*+)`\.?', re.IGNORECASE)

log = logging.getLogger("macgraph")


def read_constitution(source: RuleSource) -> ConstitutionFile:
    """Without its scores and sign-off, if it was edited since it earned them."""
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    file = RunFolder(path).constitution_file if path and path.is_dir() else path
    return verify_constitution(read_unverified(source), file)


def read_unverified(source: RuleSource) -> ConstitutionFile:
    if not isinstance(source, str | os.PathLike):
        return _from_json(dict(source) if isinstance(source, Mapping) else list(source), "rules")
    if os.fspath(source).startswith("builtin:"):
        return _built_in(os.fspath(source))
    path = Path(source)
    if not path.exists() and (version := _VERSION.fullmatch(str(path))):
        return _version_of(RunFolder(version[1]), int(version[2]))
    if path.is_dir():
        run = RunFolder(path)
        if not run.constitution_file.exists():
            run.manifest()
            raise InputError(f"{path} has no constitution yet; finish it with `macgraph resume {path}`.")
        path = run.constitution_file
    content = read_text(path)
    is_json = path.suffix.lower() == ".json" or _JSON_START.match(content)
    return _from_json(read_json(path) if is_json else _markdown_items(content, path), str(path))


def retrieval_of_run(source: RuleSource, stored: ConstitutionFile) -> dict[str, Json]:
    """The examples and the embedder of a run that chose retrieval. Records, because a temporary run is removed."""
    if not (isinstance(source, str | os.PathLike) and stored.combination and stored.combination["shots"]):
        return {}
    if not (train := RunFolder(source).split_file("train")).is_file():
        return {}
    examples = [example.record() for example in read(train, task=stored.task).examples]
    return {"examples": examples, "embedder": RunFolder(source).manifest().settings.embedder}


def _built_in(name: str) -> ConstitutionFile:
    if name != builtin.NAME:
        raise InputError(f"{name} is not a built-in constitution; there is {builtin.NAME}.")
    rules = builtin.identifier_rules()
    return ConstitutionFile(rules=rules, labels=[rule["label"] for rule in rules])


def _version_of(run: RunFolder, number: int) -> ConstitutionFile:
    settings = run.manifest().settings
    if (rules := run.journal.rules_at(number)) is None:
        raise InputError(f"{run.path} has no version {number}; `macgraph history {run.path}` lists them.")
    return constitution_for(rules, run.journal.combination_at(number), settings, run.manifest().annotator)


def _markdown_items(content: str, path: Path) -> list[dict[str, Json]]:
    """Top-level list items are rules. Wrapped lines and nested items belong to the rule above them."""
    items: list[str] = []
    depth, inside, after_gap = 0, False, False
    for written in _COMMENT.sub("", content).expandtabs(4).splitlines():
        line = "" if _DIVIDER.fullmatch(written) else written
        item, indent = _ITEM.fullmatch(line), len(line) - len(line.lstrip())
        if item and (not inside or indent < depth + 2):
            items.append(item[2].strip())
            depth, inside = indent, True
        elif line.strip():
            inside = inside and not line.startswith("#") and (indent > depth or not after_gap)
            if inside:
                items[-1] += " " + line.strip()
        after_gap = not line.strip()
    if not items:
        raise InputError(f'{path} holds no rules; write one to a line, each starting with "- " or "1. ".')
    for number, text in enumerate(items, 1):
        if len(_PATTERN.findall(text)) > 1:
            raise InputError(f"{path}: rule {number} has several patterns; give each its own item, not indented.")
    return [_markdown_rule(item) for item in items]


def _markdown_rule(item: str) -> dict[str, Json]:
    rule: dict[str, Json] = {"text": _PINNED.sub("", item)} | ({"pinned": True} if _PINNED.search(item) else {})
    if runs := _PATTERN.search(rule["text"]):
        rule |= {"text": _PATTERN.sub("", rule["text"], count=1).strip(), "pattern": runs[1]}
    rule["text"], rule["example"] = split_example(rule["text"])
    return rule


def _from_json(stored: Json, name: str) -> ConstitutionFile:
    stored = {"rules": stored} if isinstance(stored, list) else stored
    if not isinstance(stored, dict):
        stored = {}
    check_format(stored.get("format", FORMAT), FORMAT, name)
    if stored.get("kind") == "probe":
        raise InputError(
            f"{name} holds a probe's strategies, which edit prompts; use them with `macgraph probe --from`."
        )
    if not isinstance(stored.get("rules"), list):
        raise InputError(f'{name} has no list of "rules"; name a constitution file or a run folder.')
    return checked(ConstitutionFile, stored | {"rules": _with_ids(stored["rules"], name)}, f"{name}: field")


def _with_ids(given: list[Json], name: str) -> list[Json]:
    rules = [any_case(rule) if isinstance(rule, Mapping) else {"text": rule} for rule in given]
    last = last_rule_number([Rule(id=str(rule.get("id")), text="") for rule in rules])
    taken: set[str] = set()
    for number, rule in enumerate(rules, 1):
        for key in sorted(rule.keys() - Rule.__annotations__):
            log.warning('%s: "%s" is no part of a rule, and is ignored in rule %d.', name, key, number)
        if (pattern := rule.pop("pattern", None)) is not None:
            try:
                parsed = parse(str(pattern))
            except ValueError as problem:
                raise InputError(f"{name}: the pattern of rule {number} is not valid: {problem}.") from None
            rule |= {"pattern": str(parsed), "text": rule.get("text") or in_words(parsed, str(rule.get("label") or ""))}
        if not isinstance(rule.get("text"), str) or not rule["text"].strip():
            raise InputError(f'{name}: rule {number} has no "text"; write the rule or remove it.')
        if example := rule.pop("example", None):
            if flaw := example_problem(example):
                raise InputError(f"{name}: rule {number} is not valid: {flaw}.")
            rule["example"] = example
        if not rule.get("id") or str(rule["id"]) in taken:
            last += 1
            rule["id"] = f"r{last}"
        rule["id"] = str(rule["id"])
        if builtin.is_as_built_in(rule):  # as an exported list has it
            rule |= builtin.identifier_rules([rule["pattern"]])[0] | rule
        rule.setdefault("provenance", {"proposed_by": "person"})
        taken.add(rule["id"])
    return rules
