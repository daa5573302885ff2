"""What counts as a program's answer, and when a program counts as the same one."""

import sys
from functools import partial
from pathlib import Path
from typing import TypedDict

import pytest
from answer_samples import LESSON, route, teach_labels, tickets
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

import macgraph

ROUTING = {"task": "label", "labels": ["billing", "shipping"], "rules": []}


class Question(TypedDict):
    text: str
    rules: str
    answer: str


class Deaf(TypedDict):
    text: str
    label: str


def graph_of(state, node):
    return StateGraph(state).add_node("work", node).add_edge(START, "work").compile()


async def leave(state):
    sys.exit(2)


@pytest.fixture
def learn_tickets(server, run):
    teach_labels(server)
    usual = {"out": run.path, "base_url": server.url, "val": tickets(4, 100), "epochs": 1, "preset": "paper"}
    return lambda **settings: macgraph.learn(tickets(4), **usual | settings)


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        (graph_of(MessagesState, lambda state: interrupt("May I?")), "stopped at an interrupt"),
        (graph_of(MessagesState, lambda state: {}), "ended on a human message"),
        (graph_of(Question, lambda state: {"answer": "billing"}), 'put the answer under "label"'),
        (graph_of(Deaf, lambda state: {"label": "billing"}), "never get the rules"),
        (lambda text, rules: {"desk": "billing"}, "check what the program returns"),
        (lambda text, rules: sys.exit(2), r"sys.exit\(2\)"),
        (graph_of(Question, leave), r"sys.exit\(2\)"),
    ],
)
def test_what_is_no_answer_is_not_scored(program, cause):
    with pytest.raises(macgraph.MacgraphError, match=cause):
        macgraph.load(ROUTING, program=program).evaluate(tickets(1))


def test_an_answer_is_unwrapped_once():
    assert macgraph.load(ROUTING, program=lambda *_: AIMessage('{"label": "billing"}')).invoke("x") == "billing"
    rules, distance = {"task": "text", "output_schema": {"type": "object"}, "rules": []}, {"output": "5", "unit": "km"}
    assert macgraph.load(rules, program=lambda *_: distance).invoke("x") == distance
    assert macgraph.load(rules, program=lambda *_: {"output": distance}).invoke("x") == distance


def test_programs_that_look_alike_share_no_answers():
    Path("desks.py").write_text("old, new = (lambda *_: 'billing'), (lambda *_: 'shipping')")
    partials = [partial(lambda label, *_: label, label) for label in ROUTING["labels"]]
    for pair in (["desks.py:old", "desks:new"], partials):
        assert [macgraph.load(ROUTING, program=one, cache="replies").invoke("x") for one in pair] == ROUTING["labels"]


def test_an_object_is_the_same_for_a_resume_and_not_for_a_fork(learn_tickets, run):
    asked = []

    def counted(text, rules):
        asked.append((text, rules))
        return route(text, rules)

    with pytest.raises(macgraph.Paused):
        learn_tickets(program=partial(counted), review=True)
    learned = macgraph.resume(run.path, program=partial(counted), reviewer=lambda question: {"decision": "approve"})
    assert (learned.rules, len(asked)) == ([LESSON], len(set(asked)))
    other = partial(lambda text, rules: route(text, "" if rules else "refund"))
    assert macgraph.fork(run.path, out="forked", program=other, review=False).rules == []


def test_rules_are_validated_again_after_the_programs_file_is_edited(learn_tickets, run):
    Path("desk.py").write_text("from answer_samples import route")
    with pytest.raises(macgraph.Paused) as pause:
        learn_tickets(program="desk.py:route", reviewer=lambda q: None if "lacks" in q else {"decision": "approve"})
    assert pause.value.question["version"]["rules"]
    Path("desk.py").write_text("def route(text, rules): return 'billing' if 'refund' in text + rules else 'shipping'")
    assert macgraph.fork(run.path, out="forked", review=False).rules == []
    with pytest.raises(macgraph.Paused) as pause:  # the approval was for scores that no longer hold
        macgraph.resume(run.path, answer={"decision": "approve"})
    assert pause.value.question["version"]["rules"] == []


def test_a_failure_says_that_an_edit_repeats_the_programs_runs(learn_tickets):
    with pytest.raises(macgraph.MacgraphError, match="its runs are repeated"):
        learn_tickets(program=route, metric=lambda example, answer: 1 / 0)
