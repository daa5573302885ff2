"""The applying graph, as a LangGraph developer uses it."""

import asyncio
from dataclasses import dataclass
from typing import Any

import pytest
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from pydantic import TypeAdapter
from samples import letters
from typing_extensions import TypedDict

import macgraph
from macgraph.graph.apply import ApplyState, applying_graph

THREAD = {"configurable": {"thread_id": "1"}}
GIVEN = {"constitution": ["Mark dates."], "text": "On 3 May 2001."}
REDACTED = "On [REDACTED]."


def test_it_runs_sync_and_async_with_any_checkpointer(server):
    context = {"base_url": server.url}

    async def run_async():
        async with AsyncSqliteSaver.from_conn_string("b.sqlite") as saver:
            return await applying_graph(saver).ainvoke(GIVEN, THREAD, context=context)

    with SqliteSaver.from_conn_string("a.sqlite") as saver:
        states = [applying_graph(each).invoke(GIVEN, THREAD, context=context) for each in (None, saver)]
    assert [state["redacted"] for state in (*states, asyncio.run(run_async()))] == [REDACTED] * 3


def test_it_takes_a_run_its_rules_or_a_built_in_name():
    rules = macgraph.learn(letters(16), no_model=True, out="run").engine.stored.rules
    for constitution in ("run", rules, "builtin:identifiers"):
        state = applying_graph().invoke({"constitution": constitution, "text": "To oda@example.org"})
        assert state["redacted"] == "To [REDACTED]"


def test_as_a_subgraph_it_leaves_its_parents_own_state_and_context_alone(server):
    class State(TypedDict, total=False):
        constitution: Any
        text: str
        redacted: str
        documents: list[str]
        output: str

    @dataclass
    class Context:
        base_url: str
        tenant: str

    parent = StateGraph(State, Context).add_node("redact", applying_graph()).add_edge(START, "redact")
    graph, given = parent.compile(InMemorySaver()), GIVEN | {"documents": ["a"], "output": "b"}
    context, expected = Context(server.url, "x"), given | {"redacted": REDACTED}
    assert graph.invoke(given, THREAD, context=context) == expected
    assert asyncio.run(graph.ainvoke(given, THREAD, context=context)) == expected


def test_a_resume_keeps_its_endpoint_and_the_next_text_does_not(server):
    graph = applying_graph(InMemorySaver())
    graph.invoke(GIVEN | {"base_url": server.url, "model": "first"}, THREAD, interrupt_before=["annotate"])
    assert graph.invoke(None, THREAD)["redacted"] == REDACTED
    state = graph.invoke({"text": "By 4 May 2001."}, THREAD, context={"base_url": server.url, "model": "second"})
    assert (state["redacted"], [call.body["model"] for call in server.calls]) == ("By [REDACTED].", ["first", "second"])


def test_a_chat_model_and_its_key_stay_out_of_the_checkpoints(server):
    graph = applying_graph(saver := InMemorySaver())
    context = {"model": ChatOpenAI(model="m", base_url=server.url, api_key="tulip-key")}
    graph.invoke(GIVEN, THREAD, context=context, interrupt_before=["annotate"])
    with pytest.raises(macgraph.InputError, match="pass it as `model`"):
        graph.invoke(None, THREAD)
    assert graph.invoke(None, THREAD, context=context)["redacted"] == REDACTED
    assert "tulip" not in str([saver.blobs, saver.storage, saver.writes])


def test_a_text_that_is_changed_midway_is_not_redacted_by_the_old_ones_marks():
    graph = applying_graph(InMemorySaver())
    graph.invoke({"constitution": "builtin:identifiers", "text": "Hello"}, THREAD, interrupt_before=["ground"])
    graph.update_state(THREAD, {"text": "oda@example.org"})
    with pytest.raises(macgraph.InputError, match="was changed"):
        graph.invoke(None, THREAD)


@pytest.mark.parametrize(
    ("given", "context", "cause"),
    [
        (GIVEN | {"txet": "a"}, None, '"txet" is not an input'),
        (GIVEN, {"base_uri": "a"}, '"base_uri" is not valid'),
        (GIVEN, {"shots": -1}, '"shots" is not valid'),
        ({"text": "a"}, None, "a path or a list of rules"),
        (GIVEN | {"text": 3}, None, "give a string"),
    ],
)
def test_bad_input_is_named(given, context, cause):
    with pytest.raises(macgraph.InputError, match=cause):
        applying_graph().invoke(given, context=context)


def test_each_field_is_described():
    fields = TypeAdapter(ApplyState).json_schema()["properties"]
    assert [name for name, field in fields.items() if not field.get("description")] == []
    assert {"model", "base_url", "examples"} <= applying_graph().get_context_jsonschema()["properties"].keys()
