"""`apply` with the user's own program, for each task."""

import json
from pathlib import Path

import pytest
from samples import read_lines, write_lines

import macgraph

PROGRAM = """
print("Loading")


def find(text, rules):
    print(text)
    return {"Ms Roe rang.": ["Ms Roe"]}[text]
"""
TOOLS = [{"name": "bell.ring", "parameters": {"type": "object", "properties": {}}}]


@pytest.fixture
def redact(cli):
    Path("agent.py").write_text(PROGRAM)
    Path("rules.md").write_text("- Mark people.")
    write_lines(Path("in.jsonl"), [{"text": "Mr Poe rang."}, {"text": "Ms Roe rang."}])
    return lambda *more: cli("apply", "rules.md", "in.jsonl", "--program", "agent.py:find", "--redact", *more)


def test_neither_what_a_program_prints_nor_what_it_fails_on_reaches_the_output(redact):
    result = redact("--out", "-")
    assert (result.status, json.loads(result.out)) == (1, {"id": "2", "text": "[REDACTED] rang."})
    assert "Withheld 1: The program find failed with KeyError" in result.err


def test_a_program_that_patterns_leave_idle_is_named(redact):
    Path("rules.md").write_text("- Pattern: `email`")
    assert "the program is not called" in redact("--out", "out.jsonl").err


@pytest.mark.parametrize(
    ("task", "field", "answer"),
    [
        ("label", "label", "call"),
        ("tools", "calls", [{"name": "bell.ring", "arguments": {}}]),
        ("text", "output", "Hi"),
    ],
)
def test_each_task_s_answer_has_its_field(task, field, answer):
    rules, record = (
        {"task": task, "labels": ["call"], "rules": ["Be brief."]},
        {"id": "a", "text": "Ring", "tools": TOOLS},
    )
    result = macgraph.apply(rules, [record], out="out.jsonl", program=lambda text, rules: answer)
    assert (read_lines(Path("out.jsonl")), result["warnings"]) == ([record | {field: answer}], [])


def test_an_unknown_class_and_a_replaced_field_are_counted():
    rules, records = {"task": "label", "labels": ["call"], "rules": ["Be brief."]}, [{"text": "Ring", "Label": "call"}]
    unknown, replaced = macgraph.apply(rules, records, out="out.jsonl", program=lambda text, rules: "fax")["warnings"]
    assert unknown.startswith("1 answer(s) are not among the classes")
    assert replaced.startswith('1 record(s) had "Label" replaced')
