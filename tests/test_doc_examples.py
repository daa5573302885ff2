"""Every command and Python block of the manual, run in a folder that has the files it names."""

import ast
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

import macgraph
from macgraph.models import roles as parts
from macgraph.models.backends import ServerBackend
from macgraph.state.constitution import ModelInfo
from macgraph.state.settings import DEFAULT_MODEL

BLOCKS = {
    page.stem: blocks
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := re.findall(r"```(sh|python)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
}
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
}
SET_UP = ("make ", "pip ", "source ")
SMALL_PROBE = {"explored": 12, "unseen": 2, "depth": 2, "steps": 1, "seeds": 1, "epochs": 1}
AGENT = 'def graph(text, rules):\n    return "refunds" if "money" in text else "repairs"\n'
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
        return probing(call)

    server.script = answer
    for name in ("notes", "new", "labelled", "labels", "misses"):
        write_lines(Path(f"{name}.jsonl"), letters(24))
    write_lines(Path("texts.jsonl"), [{"text": letter["text"]} for letter in letters(24)])
    write_lines(Path("questions.jsonl"), [{"text": question} for question in QUESTIONS])
    tickets = "".join(f"I want my money for order {n},refunds\nLamp {n} is broken,repairs\n" for n in range(12))
    Path("letters").mkdir()
    for name, content in {
        "helpdesk.csv": f"Subject,Queue\n{tickets}",
        "tickets.csv": f"text,label\n{tickets}",
        "more.csv": f"text,label\n{tickets}",
        "notes.csv": "text\nMs Roe paid $40.\n",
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


def run_command(line, cli, monkeypatch):
    words = shlex.split(line, comments=True)
    assert words[0] == "macgraph"
    redirection, file = words[-2:]
    words = words[:-2] if redirection in ("<", ">") else words
    make_what_is_named(line, re.findall(r"--out (runs/\S+)", line))
    if words[1] == "probe":
        words += [word for name, size in SMALL_PROBE.items() for word in ("--set", f"{name}={size}")]
    with Path(file if redirection == "<" else os.devnull).open(encoding="utf-8") as given:
        monkeypatch.setattr("sys.stdin", given)
        result = cli(*words[1:])
    assert result.status in ((0, 3) if "review" in line else (0, 1) if "--max-leak" in line else (0,)), (
        f"{line}\n{result.err}"
    )
    if redirection == ">":
        Path(file).write_text(result.out, encoding="utf-8")


def run_python(code, names):
    make_what_is_named(code, re.findall(r'out="(runs/.*?)"', code))
    for statement in ast.parse(code.replace(", ...]", ", *questions]")).body:
        with pytest.raises(macgraph.Paused) if "macgraph.Paused" in code else nullcontext():
            exec(ast.unparse(statement), names)


@pytest.mark.parametrize("page", BLOCKS)
def test_the_examples_run(page, files, server, cli, monkeypatch):
    model = ChatOpenAI(model="scripted", base_url=server.url, api_key="none")
    names = {"macgraph": macgraph, "Path": Path, "model": model, "texts": ["Ms Roe paid."], "questions": QUESTIONS}
    for language, block in BLOCKS[page]:
        for example in block.splitlines() if language == "sh" else [block]:
            if example.startswith(SET_UP) or any(mark in example for mark in ELSEWHERE):
                continue
            if language == "sh":
                run_command(example, cli, monkeypatch)
            else:
                run_python(example, names)
