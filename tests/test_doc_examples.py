"""Every command and Python block of the manual, run in a folder that has the files it names.

A value in a comment must be that of its statement, and a `text` block right after an example must be in its output.
"""

import ast
import json
import os
import re
import shlex
import shutil
from contextlib import nullcontext
from pathlib import Path

import pytest
from langchain_openai import ChatOpenAI
from made_files import docx, paragraph
from samples import ROOT, letters, write_lines
from scripted import Say
from scripted_probe import QUESTIONS, script
from shown_values import NOTHING, is_as_shown, parse_shown, read_comments
from written_files import check_marked, check_redacted, checking_written_files, read_text

import macgraph
from macgraph.models import roles as parts
from macgraph.models.backends import ServerBackend
from macgraph.state.constitution import ModelInfo
from macgraph.state.settings import DEFAULT_MODEL

PAGES = {page.stem: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
BLOCK = re.compile(r"```(sh|python)\n(.*?)```(?:\s*```text\n(.*?)```)?", re.DOTALL)
BLOCKS = {name: blocks for name, page in PAGES.items() if (blocks := BLOCK.findall(page))}
del BLOCKS["benchmarks"]  # its commands need the public data
# These need a server or a student of their own, which the named tests start. test_docs.py checks their flags.
ELSEWHERE = {
    "runs/plus": "distill/test_training.py",
    "--scheduler": "jobs/test_cluster.py",
    "--langsmith": "evals/test_langsmith.py",
    "runs/weak-spots": "probing/test_raters.py",
    "harder.jsonl": "probing/test_raters.py",
    "--rater images": "probing/test_raters.py",
    "client.runs": "graph/test_studio.py",
    "AnalyzerEngine": "api/test_presidio.py",
    "macgraph serve": "web/test_service.py",
    "macgraph ui": "web/test_in_browser.py",
    "def ask(": "engine/test_export.py",
    "personal.teaching": "rules/concept/test_personal.py",
}
# What these show depends on the reader's data and model, so only its keys and types are compared.
ILLUSTRATIONS = ("constitution.rules", "summary['strategies']")
SET_UP = ("make ", "pip ", "source ")
SMALL_PROBE = {"explored": 12, "unseen": 2, "depth": 2, "steps": 1, "seeds": 1, "epochs": 1}
AGENT = 'def graph(text, rules):\n    return "refunds" if rules and "money" in text else "repairs"\n'
SCORING = 'def judge(example, answer):\n    return float(answer == example["label"])\n'


@pytest.fixture
def files(server, monkeypatch):
    """Whatever model or address an example names, the scripted server answers."""

    def scripted(*_):
        backend = ServerBackend(server.url, DEFAULT_MODEL, "")
        backend.model = ModelInfo(name=DEFAULT_MODEL, kind="embedded")
        return backend

    monkeypatch.setattr(parts, "connect", scripted)
    probing = script()

    def answer(call):
        fields = call.body.get("response_format", {}).get("json_schema", {}).get("schema", {}).get("properties", {})
        if fields.keys() & {"label", "output", "1"}:  # a class, an answer, or the labels of spans
            return Say({name: field.get("enum", ["Use glue."])[0] for name, field in fields.items()})
        if "asks" in fields:  # a sentence of a policy
            return Say({"asks": "remove", "rule": "Mark people and dates."})
        return None if "logprobs" in call.body else probing(call)  # a question is plain text, as a probe's prompt is

    server.script = answer
    write_lines(Path("notes.jsonl"), letters(14))  # so few that concepts are taught quickly
    for name in ("new", "labelled", "labels", "misses"):
        write_lines(Path(f"{name}.jsonl"), letters(24))
    write_lines(Path("texts.jsonl"), [{"text": letter["text"]} for letter in letters(24)])
    write_lines(Path("questions.jsonl"), [{"text": question} for question in QUESTIONS])
    tickets = "".join(f"I want my money for order {n},refunds\nLamp {n} is broken,repairs\n" for n in range(12))
    Path("letters").mkdir()
    for name, content in {
        "helpdesk.csv": f"Subject,Queue\n{tickets}",
        "tickets.csv": f"text,label\n{tickets}",
        "more.csv": f"text,label\n{tickets}",
        "notes.csv": "id,text\n7,Ms Roe paid $40.\n8,Write to kim@example.org today.\n",
        "letter.txt": "Ms Roe paid $40.",
        "letters/one.txt": "Ms Roe paid $40.",
        "export.json": '[{"text": "Ms Roe paid.", "label": [[0, 6, "PERSON"]]}]',
        "questions.txt": "\n".join(QUESTIONS),
        "annotation-guide.md": "Dates are private.",
        "edited.md": "- Mark people.",
        "agent.py": AGENT,
        "scoring.py": SCORING,
    }.items():
        Path(name).write_text(content, encoding="utf-8")
    Path("letter.docx").write_bytes(docx(paragraph("Ms Roe paid $40.")))
    shutil.copytree(ROOT / "examples", "examples")


def make_what_is_named(example, written):
    """Each example stands alone: a run that it writes is not there yet, and one that it reads is."""
    shutil.rmtree("clean", ignore_errors=True)
    for run in written:
        shutil.rmtree(run, ignore_errors=True)
    if example.startswith("macgraph review"):
        shutil.rmtree("runs/first", ignore_errors=True)
        with pytest.raises(macgraph.Paused):
            macgraph.learn("notes.jsonl", out="runs/first", patterns=False, review=True)
    elif "runs/first" in example and "runs/first" not in written and not Path("runs/first/summary.json").exists():
        shutil.rmtree("runs/first", ignore_errors=True)
        macgraph.learn("notes.jsonl", out="runs/first", patterns=False)
    if "runs/rude-other-model" in example:
        macgraph.probe(QUESTIONS, out="runs/rude-other-model", **SMALL_PROBE)


def check_applied(rules, given, out, is_redacted):
    if is_redacted:
        check_redacted(read_text(Path(given)), read_text(Path(out)), rules)
    else:
        check_marked(Path(given), Path(out))


def run_command(line, page, cli, monkeypatch):
    """Returns what it printed."""
    words = shlex.split(line, comments=True)
    assert words[0] == "macgraph"
    redirection, file = words[-2:]
    words = words[:-2] if redirection in ("<", ">") else words
    make_what_is_named(line, re.findall(r"--out (runs/\S+)", line))
    if words[1] == "probe":
        words += [word for name, size in SMALL_PROBE.items() for word in ("--set", f"{name}={size}")]
    with Path(file if redirection == "<" else os.devnull).open(encoding="utf-8") as given, checking_written_files():
        monkeypatch.setattr("sys.stdin", given)
        result = cli(*words[1:])
        if redirection == ">":
            Path(file).write_text(result.out, encoding="utf-8")
    assert result.status in ((0, 3) if "review" in line else (0, 1) if "--max-leak" in line else (0,)), (
        f"{line}\n{result.err}"
    )
    out = words[words.index("--out") + 1] if "--out" in words else "-"
    assert result.out.strip() if out == "-" else Path(out).exists(), f"{line} gave nothing"
    assert all(Path(named).is_file() for named in re.findall(r"# writes (\S+)", line))
    if "--json" in words:
        assert json.loads(result.out)
    if words[1] == "apply" and words[3].startswith("examples/") and out == "-":  # the reader gets the very same
        assert result.out.strip() in page
    elif words[1] == "apply" and out == "-":
        check_redacted(read_text(Path(file if redirection == "<" else words[3])), result.out, words[2])
    elif words[1] == "apply":
        check_applied(*words[2:4], out, any(word.startswith(("--redact", "--vault")) for word in words))
    elif words[1] == "restore":
        [original] = re.findall(rf"apply \S+ (\S+) .*--out {words[2]}", page)
        assert read_text(Path(out)) == read_text(Path(original))
    return result.out


def run_python(code, names, capsys):
    """Returns what it printed."""
    make_what_is_named(code, re.findall(r'out="(runs/.*?)"', code))
    code, printed = code.replace('?", ...]', '?", *questions]'), ""
    comments = read_comments(code)
    for statement in ast.parse(code).body:
        comment, source = comments.get(statement.end_lineno, ""), ast.unparse(statement)
        shown, is_expression = parse_shown(comment), isinstance(statement, ast.Expr)
        pausing = pytest.raises(macgraph.Paused) if "macgraph.Paused" in comment else nullcontext()
        with checking_written_files(), pausing:
            value = eval(source, names) if is_expression else exec(source, names)
        printed += (output := capsys.readouterr().out)
        if shown is not NOTHING and source.startswith("print("):
            assert is_as_shown(output.strip(), shown if isinstance(shown, str) else comment), f"{source}: {output}"
        elif shown is not NOTHING:
            value = value if is_expression else eval(ast.unparse(statement.targets[0]), names)
            assert is_as_shown(value, shown, exactly=source not in ILLUSTRATIONS), f"{source} gives {value!r}"
        if applied := re.search(r"macgraph\.apply\('(.*?)', '(.*?)', out='(.*?)'", source):
            check_applied(*applied.groups(), "redact=" in source or "vault=" in source)
    return printed


@pytest.mark.parametrize("page", BLOCKS)
def test_the_examples_give_what_the_page_says(page, real_personal, files, server, cli, monkeypatch, capsys):
    model = ChatOpenAI(model="scripted", base_url=server.url, api_key="none")
    names = {"macgraph": macgraph, "Path": Path, "model": model, "texts": ["Ms Roe paid."], "questions": QUESTIONS}
    for language, block, shown in BLOCKS[page]:
        printed = []
        for example in block.splitlines() if language == "sh" else [block]:
            if example.startswith(SET_UP) or any(mark in example for mark in ELSEWHERE):
                continue
            if language == "sh":
                printed.append(run_command(example, PAGES[page], cli, monkeypatch))
            else:
                printed.append(run_python(example, names, capsys))
        if printed:
            assert is_as_shown(" ".join(" ".join(printed).split()), f"...{' '.join(shown.split())}..."), printed


@pytest.mark.quick
@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("1 + 1  # 2", "1 + 1  # 3"),
        ('word = "#" + "b"  # "#b"', 'word = "#" + "b"  # "#"'),
        ("[1, 2]  # [1, ...]", "[1, 2]  # [1]"),
        ('dict(a="bcd")  # {"a": "b..."}', 'dict(a="bcd", e=1)  # {"a": "b..."}'),
        ("print([1])  # [1]", "print([1])  # [2]"),
        ("[1]  # a list", "[1]  # [1, and more]"),
        ('Path("a.csv").write_text("a,b\\n1,2")', 'Path("b.csv").write_text("a,b\\n1")'),
        ('Path("a.txt").write_text("a")', 'Path("b.txt").touch()'),
    ],
)
def test_an_example_that_gives_something_else_fails(right, wrong, capsys):
    run_python(right, {"Path": Path}, capsys)
    with pytest.raises(AssertionError):
        run_python(wrong, {"Path": Path}, capsys)
