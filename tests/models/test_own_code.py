"""The user's own metric and program."""

import asyncio
import csv
import json
import subprocess
import sys
from typing import TypedDict

import pytest
from answer_samples import LESSON, TOOL, calls_for, requests, route, teach, teach_labels, tickets
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from samples import ROOT, letters, write_lines
from scripted import Say

import macgraph


@pytest.fixture
def learn_tickets(server, run):
    teach_labels(server)
    usual = {"out": run.path, "base_url": server.url, "val": tickets(8, 100), "epochs": 1, "kinds": "prose"}
    return lambda **settings: macgraph.learn(tickets(16), **usual | settings)


def scores(learned):
    return [learned.summary["validation"][side]["score"] for side in ("before", "after")]


def is_brief(example, answer):
    return len(answer.split()) <= 3, "too long"


async def is_brief_later(example, answer):
    await asyncio.sleep(0)
    return {"score": len(answer.split()) <= 3, "feedback": "too long"}


@pytest.mark.parametrize("metric", [is_brief, is_brief_later])
def test_a_metric_needs_no_labels_and_its_feedback_reaches_the_writer(server, run, metric):
    teach(server, lambda call: Say({"output": "Yes." if call.rules else "Well, it all depends."}), "Be brief.")
    questions = [{"text": f"Is {n} odd?"} for n in range(30)]
    learned = macgraph.learn(questions, task="text", metric=metric, out=run.path, base_url=server.url, epochs=1)
    assert (learned.rules, scores(learned)) == (["Be brief."], [0, 100])
    assert "answered Well, it all depends.; too long" in server.of("creator")[0].prompt
    assert learned.evaluate(questions)["metric"] == metric.__name__
    with pytest.raises(macgraph.InputError, match="metric of your own"):
        macgraph.load(run.path, base_url=server.url).evaluate(questions)


def test_a_corpus_metric_is_not_the_mean_of_its_examples(learn_tickets, server):
    def worst_recall(examples, answers):
        pairs = [(example["label"], answer) for example, answer in zip(examples, answers, strict=True)]
        labels = [wanted for wanted, _ in pairs]
        return min(pairs.count((label, label)) / labels.count(label) for label in labels)

    learned = learn_tickets(corpus_metric=worst_recall)
    assert scores(learned) == [0, 100]
    assert learned.summary["validation"]["before"]["accuracy"] == 50
    assert "should be billing" in server.of("creator")[0].prompt


def test_a_metric_scores_spans_too(server, run):
    def finds_three(example, answer):
        return min(1, sum(span["text"][0] in "M$0123456789" for span in answer) / 3)

    settings = {"out": run.path, "base_url": server.url, "epochs": 1, "kinds": "pattern,prose"}
    learned = macgraph.learn(letters(30), metric=finds_three, **settings)
    assert scores(learned) == [0, 100]


def test_an_exception_in_a_metric_is_an_error_and_the_run_resumes(learn_tickets, server, run):
    mended = []

    def judge(example, answer):
        return (example["label"] == answer) / (len(mended) or len(server.of("creator")) == 0)

    with pytest.raises(macgraph.MacgraphError, match=r"judge failed on example \d+ \(ZeroDivisionError") as failure:
        learn_tickets(metric=judge)
    assert isinstance(failure.value.__cause__, ZeroDivisionError)
    with pytest.raises(macgraph.InputError, match="pass it as `metric`"):
        macgraph.resume(run.path)
    mended.append(True)
    assert macgraph.resume(run.path, metric=judge).rules == [LESSON]
    assert len({call.key for call in server.calls}) == len(server.calls)


@pytest.mark.parametrize("result", [None, "1", 87, -1, float("nan")])
def test_a_metric_that_gives_no_share_is_refused(learn_tickets, result):
    with pytest.raises(macgraph.MacgraphError, match="from 0 to 1"):
        learn_tickets(metric=lambda example, answer: result)


class Ticket(TypedDict):
    text: str
    rules: str
    label: str


def graph_of(state, node, **options):
    return StateGraph(state).add_node("work", node).add_edge(START, "work").compile(**options)


async def route_later(text, rules):
    return route(text, rules)


async def async_node(state):
    return {"label": route(state["text"], state["rules"])}


def chat_node(state):
    *rules, text = (message.text for message in state["messages"])
    assert len(rules) <= 1, "it remembers no other example"
    return {"messages": [AIMessage(route(text, " ".join(rules)))]}


@pytest.mark.parametrize(
    "program",
    [
        route,
        route_later,
        RunnableLambda(lambda given: AIMessage(route(**given))),
        graph_of(Ticket, async_node),
        graph_of(MessagesState, chat_node, checkpointer=InMemorySaver()),
    ],
    ids=["function", "async", "runnable", "async graph", "chat graph"],
)
def test_rules_are_learned_for_a_program(learn_tickets, server, run, program):
    learned = learn_tickets(program=program)
    assert (learned.rules, scores(learned)) == ([LESSON], [50, 100])
    assert server.of("annotator") == []
    assert learned.invoke("My refund?") == macgraph.load(run.path, program=program).invoke("My refund?") == "billing"
    with pytest.raises(macgraph.InputError, match="name it with --program"):
        macgraph.load(run.path).invoke("My refund?")


def test_a_graph_does_not_write_to_the_runs_checkpoints(learn_tickets):
    seen = []

    def node(state, config):
        seen.append(config["configurable"].get("__pregel_checkpointer"))
        return {"label": "billing"}

    learn_tickets(program=graph_of(Ticket, node))
    assert set(seen) == {None}


def test_an_agents_tool_calls_are_its_answer():
    def node(state):
        made = calls_for(int(state["messages"][-1].text.split()[-1]), ["den", "hall"])
        calls = [AIMessage("", tool_calls=[{"name": TOOL["name"], "args": c["arguments"], "id": "1"}]) for c in made]
        return {"messages": [*calls, AIMessage("Done.")]}

    rules = macgraph.load({"task": "tools", "rules": []}, program=graph_of(MessagesState, node))
    assert rules.evaluate(requests(3))["score"] == 100


def test_a_program_that_fails_is_not_scored(learn_tickets):
    with pytest.raises(macgraph.ModelError, match="failed with KeyError") as failure:
        learn_tickets(program=lambda text, rules: {}[text])
    assert isinstance(failure.value.__cause__, KeyError)


def test_code_is_named_at_the_command_line_and_a_constitution_never_names_it(cli, server, run, tmp_path, monkeypatch):
    teach_labels(server)
    code = tmp_path / "mine.py"
    code.write_text("from answer_samples import route\ndef right(example, answer): return example['label'] == answer")
    data = write_lines(tmp_path / "t.jsonl", tickets(40))
    own = ["--program", "mine.py:route", "--metric", "mine.py:right"]
    assert cli("learn", data, "--out", run.path, "--base-url", server.url, "--review", *own).status == 3
    monkeypatch.chdir(run.path)
    assert [cli("review", run.path, "--approve").status for _ in range(2)] == [3, 0]
    monkeypatch.chdir(tmp_path)
    assert "mine.py" not in run.constitution_file.read_text()
    evaluate = ["eval", run.path, data, "--json", "--cache", "replies", *own]
    assert json.loads(cli(*evaluate).out)["score"] == 100
    code.write_text(code.read_text() + "\ndef route(text, rules): return 'billing'")
    assert json.loads(cli(*evaluate).out)["score"] == 50
    assert "no function or Runnable named lost" in cli(*evaluate, "--program", "mine.py:lost").err


def test_the_example_agent_learns_a_rule(server):
    desks = dict(csv.reader((ROOT / "examples/triage.csv").read_text().splitlines()))

    def script(call):
        if call.role == "Desk":
            has_rules = "1. Choose" in call.body["messages"][0]["content"]
            return Say({"label": desks.get(call.prompt, "accounts") if has_rules else "loans"})
        return Say({"rule": "Choose accounts for lost items."}) if call.role == "creator" else None

    server.script = script
    command = [sys.executable, ROOT / "examples/triage_agent.py", server.url, "scripted"]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert "1. Choose accounts for lost items." in printed
    assert "Our accounts desk" in printed
