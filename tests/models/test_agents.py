"""Rules in a `create_agent` agent's system prompt, and what the rule writers see of that agent."""

import asyncio

import pytest
from answer_samples import LESSON, route, tickets
from langchain.agents import create_agent
from langchain.agents.middleware import dynamic_prompt
from langchain_core.messages import SystemMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from scripted import Say

import macgraph
from macgraph.langchain import RulesMiddleware
from macgraph.models.loop import run as run_async
from macgraph.models.program import ProgramBackend, program_request
from macgraph.state.example import Passage

PROMPT = "You sort the post of a $5 shop."
WITH_RULE = f"{PROMPT}\n\nFollow these rules:\n1. {LESSON}"
ROUTING = {"task": "label", "labels": ["billing", "shipping"], "rules": [LESSON]}


@tool
def find_order(words: str) -> str:
    """Look an order up."""
    return "on its way"


def systems(call):
    return [message["content"] for message in call.body["messages"] if message["role"] == "system"]


@pytest.fixture
def chat(server):
    def script(call):
        if "response_format" in call.body:  # a rule writer
            return Say({"rule": LESSON}) if call.role == "creator" else None
        text = next(message["content"] for message in reversed(call.body["messages"]) if message["role"] == "user")
        if call.body.get("tools") and call.body["messages"][-1]["role"] == "user":
            return Say("", "tool_calls", [{"name": "find_order", "arguments": {"words": text}}])
        return Say(route(text, str(systems(call))))

    server.script = script
    return ChatOpenAI(base_url=server.url, model="scripted", api_key="none")


@pytest.fixture
def learn_for(server, run):
    usual = {"out": run.path, "base_url": server.url, "val": tickets(4, 100), "epochs": 1}
    return lambda program, **settings: macgraph.learn(tickets(8), program=program, **usual | settings)


CACHED = {"type": "text", "text": PROMPT, "cache_control": {"type": "ephemeral"}}


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("prompt", "sent"),
    [
        (PROMPT, WITH_RULE),
        (None, f"Follow these rules:\n1. {LESSON}"),
        (SystemMessage([CACHED]), [CACHED, {"type": "text", "text": WITH_RULE.removeprefix(PROMPT)}]),
    ],
)
def test_the_middleware_appends_to_the_one_system_message(server, chat, prompt, sent, is_async):
    agent = create_agent(chat, [find_order], system_prompt=prompt, middleware=[RulesMiddleware([LESSON])])
    state = (
        asyncio.run(agent.ainvoke({"messages": "A refund?"})) if is_async else agent.invoke({"messages": "A refund?"})
    )
    assert [systems(call) for call in server.calls] == [[sent], [sent]]
    assert [message.type for message in state["messages"]] == ["human", "ai", "tool", "ai"]


def test_no_rules_change_nothing_and_patterns_are_refused(server, chat):
    create_agent(chat, middleware=[RulesMiddleware()]).invoke({"messages": "Hello"})
    assert systems(server.calls[0]) == []
    with pytest.raises(macgraph.InputError, match="Only prose rules"):
        RulesMiddleware("builtin:identifiers")


def nest(agent):
    return StateGraph(MessagesState).add_node("agent", agent).add_edge(START, "agent").compile()


@dynamic_prompt
async def prompt_later(request):
    return PROMPT


@pytest.mark.parametrize(
    "build",
    [
        lambda chat: create_agent(chat, system_prompt=PROMPT),
        lambda chat: create_agent(chat, system_prompt=PROMPT).with_retry(),
        lambda chat: create_agent(chat, middleware=[dynamic_prompt(lambda request: PROMPT)]),
        lambda chat: create_agent(chat, middleware=[prompt_later]),
        lambda chat: create_agent(chat, system_prompt=PROMPT, middleware=[RulesMiddleware(["Refuse a refund."])]),
        lambda chat: nest(create_agent(chat, system_prompt=PROMPT, middleware=[RulesMiddleware()])),
    ],
    ids=["plain", "retried", "dynamic prompt", "async", "earlier rules", "subgraph"],
)
def test_what_was_scored_is_what_runs(server, run, chat, learn_for, build):
    learned = learn_for(build(chat))
    assert (learned.rules, learned.summary["validation"]["before"]["score"]) == ([LESSON], 50)
    scored = {system for call in server.of("annotator") for system in [tuple(systems(call))]}
    for rules in (learned, run.path):
        create_agent(chat, system_prompt=PROMPT, middleware=[RulesMiddleware(rules)]).invoke({"messages": "Hello"})
        [deployed] = systems(server.calls[-1])
        assert deployed.startswith(WITH_RULE)
        assert scored == {(PROMPT,), (deployed,)}


def test_the_users_agent_is_left_as_it_was(server, chat):
    agent = create_agent(chat, system_prompt=PROMPT)
    assert macgraph.load(ROUTING, program=agent).invoke("A refund?") == "billing"
    assert agent.invoke({"messages": "A refund?"})["messages"][-1].text == "shipping"


@pytest.mark.parametrize("metric", [None, lambda example, answer: (example["label"] == answer, "wrong desk")])
def test_the_rule_writers_see_the_system_prompt_and_the_tool_calls(server, chat, learn_for, metric):
    learned = learn_for(create_agent(chat, [find_order], system_prompt=PROMPT), metric=metric)
    assert learned.rules == [LESSON]
    for role in ("decision", "creator"):
        assert f"system prompt: {PROMPT})" in server.of(role)[0].prompt
        assert 'tool calls: find_order({"words": "I want a refund for order 2."})' in server.of(role)[0].prompt


def test_they_see_what_a_function_does_through_langchain_but_not_its_rules_twice(server, chat, learn_for):
    def program(text, rules):
        find_order.invoke({"words": "any"})
        return chat.invoke([("system", f"{PROMPT}\n{rules}"), ("user", text)])

    learn_for(program, start_from=["Be kind."])
    seen = f'tool calls: find_order({{"words": "any"}})\n  The annotator\'s own system prompt: {PROMPT})'
    assert seen in server.of("creator")[0].prompt


def test_an_agent_gets_a_conversation_as_its_turns_and_only_its_new_calls_count(server, chat):
    call = {"id": "7", "type": "function", "function": {"name": "greet", "arguments": "{}"}}
    turns = [
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": "done", "tool_call_id": "7"},
        {"role": "user", "content": "A refund?"},
    ]
    backend = ProgramBackend(create_agent(chat, [find_order], system_prompt=PROMPT), "calls", "")
    request = program_request("", Passage(0, "a transcript", None, turns), {"properties": {"calls": {}}}, 0)
    reply = run_async(backend.send(request, 0))
    assert [each["role"] for each in server.calls[0].body["messages"]] == [
        "system",
        "user",
        "assistant",
        "tool",
        "user",
    ]
    assert ("find_order" in reply.text, "greet" in reply.text) == (True, False)


def test_an_agent_may_have_only_async_tools(chat):
    @tool("find_order")
    async def find_later(words: str) -> str:
        """Look an order up."""
        return "on its way"

    assert macgraph.load(ROUTING, program=create_agent(chat, [find_later])).invoke("A refund?") == "billing"
