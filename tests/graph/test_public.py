"""The graphs as a LangGraph developer uses them in plain Python."""

import asyncio
import subprocess
import sys
from dataclasses import dataclass
from typing import TypedDict

import pytest
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from langchain_core.tracers.langchain import wait_for_all_tracers
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from langsmith import Client, tracing_context
from langsmith_stand_in import LangSmithStandIn
from samples import ALL_RULES, ROOT, letters, read_json
from scripted import Say
from scripted_probe import QUESTIONS, script

import macgraph

CONFIG = {"configurable": {"thread_id": "1"}}
APPROVE = Command(resume={"decision": "approve"})


def texts(state):
    return {rule["text"] for rule in state["rules"]}


@pytest.mark.quick
def test_it_learns_what_learn_does_and_its_state_is_what_ships(context, given, learn_prose, run):
    state = macgraph.learning_graph().invoke(given, context=context)
    assert (state["phase"], state["run"]) == ("done", str(run.path))
    assert state["rules"] == read_json(run.constitution_file)["rules"]
    assert macgraph.Run(run.path).status == "done"
    learn_prose(out="other")
    assert macgraph.Run("other").steps == macgraph.Run(run.path).steps


def test_it_takes_paths_and_makes_a_folder_under_batch(context, data):
    states = macgraph.learning_graph(**context).batch([{"data": str(data)}, {"data": data}])
    assert [texts(state) for state in states] == [ALL_RULES] * 2
    assert states[0]["run"] != states[1]["run"]


def test_another_graph_object_resumes_from_sqlite_with_no_context(context, given):
    with SqliteSaver.from_conn_string("threads.sqlite") as saver:
        state = macgraph.learning_graph(saver).invoke(given, CONFIG, context=context | {"review": True})
    while "__interrupt__" in state:
        with SqliteSaver.from_conn_string("threads.sqlite") as saver:
            state = macgraph.learning_graph(saver).invoke(APPROVE, CONFIG)
    assert texts(state) == ALL_RULES
    assert all(rule["provenance"]["approved_by"] for rule in state["rules"])


def test_it_runs_async(context, given):
    async def learn():
        async with AsyncSqliteSaver.from_conn_string("threads.sqlite") as saver:
            graph = macgraph.learning_graph(saver, review=True, **context)
            state = await graph.ainvoke(given, CONFIG)
            while "__interrupt__" in state:
                state = await graph.ainvoke(APPROVE, CONFIG)
            return state

    assert texts(asyncio.run(learn())) == ALL_RULES


class Parent(TypedDict, total=False):
    data: list
    val: list
    ticket: str
    rules: list


def build_parent(child, context_schema=None):
    builder = StateGraph(Parent, context_schema).add_node("learn", child).add_edge(START, "learn")
    return builder.compile(InMemorySaver())


def test_as_a_subgraph_it_pauses_its_parent_and_can_be_edited(context, given):
    parent, context = build_parent(macgraph.learning_graph()), context | {"review": True, "user": "theirs"}
    state = parent.invoke({"data": given["data"], "val": given["val"], "ticket": "7"}, CONFIG, context=context)
    assert state["__interrupt__"][0].value["edit"]["new"] == "Mark people."
    inner = parent.get_state(CONFIG, subgraphs=True).tasks[0].state
    parent.update_state(inner.config, {"rules": [*inner.values["rules"], {"text": "Mark illnesses."}]})
    state = parent.invoke(None, CONFIG, context=context)
    while "__interrupt__" in state:
        state = parent.invoke(APPROVE, CONFIG, context=context)
    assert (texts(state), state["ticket"]) == (ALL_RULES | {"Mark illnesses."}, "7")


def test_an_answer_through_a_parent_goes_to_the_question_that_it_names(context, given):
    parent = build_parent(macgraph.learning_graph(review=True, **context))
    [first] = parent.invoke(given, CONFIG)["__interrupt__"]
    [second] = parent.invoke(Command(resume={"decision": "refuse", "reason": "No."}), CONFIG)["__interrupt__"]
    [still] = parent.invoke(Command(resume={first.id: {"decision": "approve"}}), CONFIG)["__interrupt__"]
    assert still.value == second.value != first.value


@pytest.mark.parametrize("is_async", [False, True])
def test_a_parents_answer_is_never_given_to_a_later_question(context, given, is_async):
    parent = build_parent(macgraph.learning_graph(review=True, **context))

    def ask(given):
        state = asyncio.run(parent.ainvoke(given, CONFIG)) if is_async else parent.invoke(given, CONFIG)
        return state["__interrupt__"][0].value["edit"]["new"]

    assert [ask(each) for each in (given, APPROVE, None, None)] == ["Mark people.", *["Mark dates."] * 3]
    inner = parent.get_state(CONFIG, subgraphs=True).tasks[0].state
    parent.update_state(inner.config, {"proposal": inner.values["proposal"] | {"new": "Mark towns."}})
    assert ask(APPROVE) == "Mark towns."  # that approval was for the wording that is gone
    assert ask(APPROVE) != "Mark towns."
    approved = [
        made["edit"]["new"] for made in macgraph.Run(inner.values["run"]).decisions if made["decision"] == "approve"
    ]
    assert approved == ["Mark people.", "Mark towns."]


def test_an_answer_at_a_checkpoint_that_the_parent_has_left_is_refused_until_it_goes_back(context, given):
    def finish(state):
        while "__interrupt__" in state:
            state = parent.invoke(APPROVE, CONFIG)
        return state

    parent = build_parent(macgraph.learning_graph(review=True, **context))
    state, refusal = parent.invoke(given, CONFIG), Command(resume={"decision": "refuse", "reason": "No."})
    paused = parent.get_state(CONFIG, subgraphs=True)
    finish(state)
    for config in (paused.config, paused.tasks[0].state.config):
        with pytest.raises(macgraph.InputError, match="has moved on"):
            parent.invoke(refusal, config)
    assert parent.invoke(None, paused.tasks[0].state.config)["__interrupt__"][0].value["edit"]["new"] == "Mark people."
    assert texts(finish(parent.invoke(refusal, CONFIG))) == ALL_RULES - {"Mark people."}


def test_a_subgraph_reads_its_parents_typed_context_and_needs_its_data(server, context, given):
    @dataclass
    class Theirs:
        base_url: str
        user: str = "theirs"

    parent = build_parent(macgraph.learning_graph(**context | {"base_url": None}), Theirs)
    assert texts(parent.invoke(given, CONFIG, context=Theirs(server.url))) == ALL_RULES
    with pytest.raises(macgraph.InputError, match='got no "data"'):
        parent.invoke({"ticket": "8"}, {"configurable": {"thread_id": "2"}}, context=Theirs(server.url))


@pytest.mark.quick
@pytest.mark.parametrize(
    ("more", "settings", "says"),
    [
        ({"vall": "x"}, {}, '"vall" is not an input'),
        ({"epochs": 2}, {}, "give it in `context`"),
        ({}, {"epoks": 2}, '"epoks" is not valid'),
        ({}, {"epochs": 0}, '"epochs" is not valid'),
        ({}, {"creator": "gpt"}, "`creator` cannot be called"),
    ],
)
def test_what_it_does_not_know_is_an_error(context, given, run, more, settings, says):
    with pytest.raises(macgraph.InputError, match=says):
        macgraph.learning_graph().invoke(given | more, context=context | settings)
    assert not run.path.exists()


def test_an_answer_to_an_unknown_thread_starts_no_run(thread):
    with pytest.raises(macgraph.InputError, match="check the thread's id"):
        thread.answer("approve")


def test_on_a_resume_the_context_may_change_a_budget_and_nothing_else(thread):
    thread.start()
    thread.context["max_calls"] = 5000
    assert thread.answer("approve")["settings"]["max_calls"] == 5000
    thread.context["review"] = False
    with pytest.raises(macgraph.InputError, match='"review" cannot change within a run'):
        thread.answer("approve")


def test_the_state_shows_the_batch_its_errors_and_what_each_agent_was_told_and_said(thread, server):
    state = thread.start()
    assert {excerpt["text"] for excerpt in state["batch"]} < {record["text"] for record in letters(16)}
    assert {error["kind"] for error in state["errors"]} == {"missed", "false_alarm"}
    assert [exchange["agent"] for exchange in state["exchanges"]] == ["annotator", "decision", "creator"]
    assert state["exchanges"][2]["told"] == server.of("creator")[0].body["messages"]
    assert state["exchanges"][2]["said"] == ['{"rule": "Mark people."}']
    assert "data" not in thread.graph.get_state(thread.config).values


def test_the_state_keeps_every_rejection(thread, server):
    server.script = lambda call: Say({"rule": f"Mark towns, take {call.number}."}) if call.role == "creator" else None
    thread.context |= {"review": False, "preset": "paper"}
    rejected = [rejection["edit"]["new"] for rejection in thread.start()["rejections"]]
    assert rejected == [f"Mark towns, take {call.number}." for call in server.of("creator")]
    assert len(rejected) == 12


@pytest.mark.quick
@pytest.mark.parametrize("build", [macgraph.learning_graph, macgraph.probing_graph])
def test_every_field_of_the_input_and_the_state_is_described(build):
    for schema in (build().get_input_jsonschema(), build().get_output_jsonschema()):
        assert [name for name, field in schema["properties"].items() if not field.get("description")] == []
    assert "max_calls" in build().get_context_jsonschema()["properties"]


def name_what_is_missed(briefing):
    return next((f"Mark {kind}." for kind in ("people", "dates", "amounts") if kind not in briefing["rules"]), "")


def test_any_agent_can_be_a_runnable(thread, server):
    prompt = ChatPromptTemplate([("user", "Rules: {rules}\nErrors: {errors}")])
    decider = prompt | FakeListChatModel(responses=['{"action": "add", "reasoning": "Mine."}']) | StrOutputParser()
    thread.context |= {"creator": RunnableLambda(name_what_is_missed), "decision": decider}
    thread.start()
    assert thread.question["edit"]["reasoning"] == "Mine."
    assert texts(thread.approve_until()) == ALL_RULES
    assert {call.role for call in server.calls} == {"annotator"}
    assert thread.state["summary"]["usage"]["by_role"]["creator"]["calls"] == 3


def test_a_chain_that_starts_with_a_chat_model_gets_messages_and_the_annotator_can_be_a_function(context, given):
    def annotator(text, rules):
        return [text[:8]] * ("people" in rules)

    creator = FakeListChatModel(responses=["Mark people."]) | StrOutputParser()
    state = macgraph.learning_graph(creator=creator, annotator=annotator, **context).invoke(given)
    assert texts(state) == {"Mark people."}


def test_an_own_agent_may_be_async(context, given):
    async def creator(briefing):
        return name_what_is_missed(briefing)

    assert texts(macgraph.learning_graph(creator=creator, **context).invoke(given)) == ALL_RULES


def test_a_resume_that_lacks_an_own_agent_says_so(thread):
    thread.context["creator"] = name_what_is_missed
    thread.start()
    del thread.context["creator"]
    with pytest.raises(macgraph.InputError, match="pass it as `creator`"):
        thread.answer("approve")


def test_a_reviewer_that_interrupts_is_refused_before_any_answer_can_be_replayed(learn_prose, run):
    parent = build_parent(lambda state: {"rules": learn_prose(reviewer=interrupt).rules})
    with pytest.raises(macgraph.InputError, match="learning_graph"):
        parent.invoke({"ticket": "7"}, CONFIG)
    assert (macgraph.Run(run.path).status, run.audit_log()) == ("paused", [])


def test_a_traced_parent_gets_no_trace_of_the_nodes(context, given, monkeypatch):
    langsmith = LangSmithStandIn()
    for name, value in langsmith.environment.items():
        monkeypatch.setenv(name, value)
    graph, client = macgraph.learning_graph(**context), Client()
    parent = build_parent(lambda state: {"rules": graph.invoke(given)["rules"]})
    with tracing_context(enabled=True, client=client):
        parent.invoke({"ticket": "7"}, CONFIG)
    wait_for_all_tracers()
    client.flush()
    langsmith.close()
    assert b"Mark people." in langsmith.received
    assert b"Zqa" not in langsmith.received


def test_a_probe_is_reviewed_on_a_thread_and_a_branch_keeps_its_own_result(server, run):
    server.script = script()
    graph = macgraph.probing_graph(InMemorySaver(), base_url=server.url, depth=1, steps=1, epochs=1, review=True)

    def finish(state):
        while "__interrupt__" in state:
            state = graph.invoke(APPROVE, CONFIG)
        return state

    state = graph.invoke({"data": QUESTIONS, "out": str(run.path)}, CONFIG)
    paused, first = graph.get_state(CONFIG).config, finish(state)
    second = finish(graph.invoke(Command(resume={"decision": "refuse", "reason": "Vague."}), paused))
    assert len(second["strategies"]) == len(first["strategies"]) - 1
    assert [macgraph.Run(state["run"]).summary for state in (first, second)] == [first["summary"], second["summary"]]


def test_the_example_embeds_the_graph_and_ships_a_rule_that_it_adds_by_hand(server, data):
    command = [sys.executable, ROOT / "examples/embedded_graph.py", data, server.url]
    printed = subprocess.check_output(command, text=True)
    assert "wrote from" in printed
    assert "Roe" not in printed
    assert "Oslo" not in printed
