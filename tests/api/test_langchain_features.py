"""LangChain's options, retries, fallbacks and structured outputs work through redaction, and send no private value."""

import asyncio
import json
import operator
from functools import reduce

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, ModelFallbackMiddleware, ModelRetryMiddleware, wrap_model_call
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.language_models import FakeListLLM, GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import ConfigurableField, RunnableBranch, RunnableLambda
from pydantic import BaseModel, Field
from scripted_chat import serve_script

import macgraph
from macgraph.langchain import RedactingChatModel, RedactionMiddleware

RULES = macgraph.load("builtin:identifiers")
VALUE = "oda@example.org"
ASKED = f"Who is {VALUE}?"
GIVEN = {"messages": [("user", ASKED)]}
AS_JSON, AS_CALL = '{"email": "[EMAIL_1]"}', ("Guest", {"email": "[EMAIL_1]"})
AT_ONCE = {"wait_exponential_jitter": False}


class Guest(BaseModel):
    email: str = Field(pattern="@")  # which no stand-in has


@pytest.fixture
def hosted():
    with serve_script() as server:
        yield server
    assert "oda" not in json.dumps(server.sent)


def private(model):
    return RedactingChatModel(model, RULES)


def collect(chunks):
    async def gather():
        return [chunk async for chunk in chunks]

    return asyncio.run(gather()) if hasattr(chunks, "__aiter__") else list(chunks)


@pytest.fixture(params=["invoke", "ainvoke", "stream", "astream"])
def ask(request):
    """Each way to get a model's reply."""

    def call(model, /, **options):
        result = getattr(model, request.param)(ASKED, **options)
        if request.param.endswith("stream"):
            return reduce(operator.add, collect(result))
        return asyncio.run(result) if request.param == "ainvoke" else result

    return call


@pytest.fixture(params=["invoke", "ainvoke", "stream", "astream"])
def run(request):
    """Each way to get an agent's last state. What it streams on the way has no stand-in."""

    def call(agent, given=GIVEN):
        if not request.param.endswith("stream"):
            return agent.invoke(given) if request.param == "invoke" else asyncio.run(agent.ainvoke(given))
        events = collect(getattr(agent, request.param)(given, stream_mode=["messages", "values"]))
        assert "EMAIL" not in "".join(event[0].text for mode, event in events if mode == "messages")
        return events[-1][1]

    return call


@pytest.mark.parametrize(
    "options",
    [
        {"prediction": {"type": "content", "content": f"To {VALUE}"}},
        {"user": VALUE, "prompt_cache_key": VALUE, "stop": [VALUE]},
        {"extra_body": {"documents": [{"text": VALUE}], "metadata": {"for": VALUE}}},
    ],
)
def test_options_go_out_redacted_wherever_they_were_given(hosted, ask, options):
    kept = {"seed": 4155552671, "model": "m-2024-08-06"}
    ask(private(hosted.chat()), **options, **kept)
    ask(private(hosted.chat()).bind(**options, **kept))
    ask(private(hosted.chat().bind(**options, **kept).with_retry()))
    ask(private(hosted.chat()).bind_tools([], **options, **kept))
    expected = json.loads(json.dumps(options.get("extra_body", options)).replace(VALUE, "[EMAIL_1]")) | kept
    assert [{name: body[name] for name in expected} for body in hosted.sent] == [expected] * 4


def test_headers_go_out_redacted_but_for_credentials(hosted):
    key = "Bearer " + "q7Zr" * 8
    private(hosted.chat()).invoke(ASKED, extra_headers={"X-User": VALUE, "Authorization": key})
    assert (hosted.headers["X-User"], hosted.headers["Authorization"]) == ("[EMAIL_1]", key)


def test_a_stream_of_several_blocks_keeps_its_order():
    said = [{"type": "text", "text": text, "index": at} for at, text in enumerate(["Ask EMAIL_1", " or me"])]
    model = private(GenericFakeChatModel(messages=iter([AIMessage(said)]), disable_streaming=True))
    assert "".join(chunk.text for chunk in model.stream(ASKED)) == f"Ask {VALUE} or me"


def test_options_of_the_model_itself_and_of_an_agent_go_out_redacted(hosted, run):
    model = hosted.chat(model_kwargs={"user": VALUE}, extra_body={"note": VALUE})
    settings = {"prediction": {"type": "content", "content": VALUE}}

    class Predict(AgentMiddleware):
        def wrap_model_call(self, request, handler):
            return handler(request.override(model_settings=settings))

        async def awrap_model_call(self, request, handler):
            return await self.wrap_model_call(request, handler)

    run(create_agent(model, [], middleware=[Predict(), RedactionMiddleware(RULES)]))
    [body] = hosted.sent
    assert body["user"] == body["note"] == body["prediction"]["content"] == "[EMAIL_1]"
    assert model.model_kwargs == {"user": VALUE}


@pytest.mark.parametrize(
    "build",
    [
        lambda chat: private(chat().with_retry(**AT_ONCE)),
        lambda chat: private(chat()).with_retry(**AT_ONCE),
        lambda chat: private(chat().with_fallbacks([chat()])),
        lambda chat: private(chat()).with_fallbacks([chat()]),
        lambda chat: private(chat()).bind(seed=1).with_fallbacks([private(chat())]),
    ],
)
def test_retries_and_fallbacks_work_on_either_side(hosted, ask, build):
    hosted.script += [500, "It is [EMAIL_1].", 500, AS_CALL]
    assert ask(build(hosted.chat)).text == f"It is {VALUE}."
    assert ask(build(hosted.chat).bind_tools([Guest])).tool_calls[0]["args"] == {"email": VALUE}
    assert ["tools" in body for body in hosted.sent] == [False, False, True, True]


@pytest.mark.parametrize("options", [{}, {"method": "json_schema"}])
def test_a_fallback_for_structured_output_is_redacted_too(hosted, options):
    hosted.script += [400, 400, AS_JSON]
    others = [hosted.chat(), hosted.chat().with_structured_output(Guest)]
    model = private(hosted.chat()).with_structured_output(Guest, **options).with_fallbacks(others)
    assert model.invoke(ASKED) == Guest(email=VALUE)


PROMPT = ChatPromptTemplate([("user", "{asked}")])


@pytest.mark.parametrize(
    "derive",
    [
        lambda model: model.with_structured_output(Guest, method="json_schema").with_retry(stop_after_attempt=1),
        lambda model: model.with_structured_output(Guest, method="json_mode", include_raw=True).pick("parsed"),
        lambda model: model.with_config(tags=["a"]).with_types(input_type=str).with_listeners() | StrOutputParser(),
        lambda model: PROMPT | model.bind(seed=1) | StrOutputParser(),
        lambda model: PROMPT | {"reply": model.configurable_alternatives(ConfigurableField("llm")) | StrOutputParser()},
        lambda model: RunnableBranch((bool, model), lambda _: "") | StrOutputParser(),
        lambda model: RunnableLambda(lambda text: [text]) | (model | StrOutputParser()).map(),
    ],
)
def test_the_fallback_of_any_chain_with_a_wrapped_model_is_redacted(hosted, derive):
    hosted.script += [400, AS_JSON] * 2
    bare = derive(hosted.chat())
    chain = derive(private(hosted.chat())).with_fallbacks([bare])
    assert VALUE in str(chain.invoke(ASKED))
    assert VALUE in str(asyncio.run(chain.ainvoke(ASKED)))
    assert bare.with_fallbacks([bare]).fallbacks[0] is bare


def test_a_fallback_whose_model_cannot_be_wrapped_is_refused(hosted):
    bare, model = hosted.chat(), private(hosted.chat())

    def ask_bare(text):
        return bare.invoke(text)

    for fallback in (RunnableLambda(print), model | ask_bare, FakeListLLM(responses=["a"])):
        with pytest.raises(macgraph.InputError, match="would get real values"):
            model.with_fallbacks([fallback])
    hosted.script.append(400)
    canned = private(RunnableLambda(lambda _: AIMessage("Try later.")))
    assert model.with_fallbacks([canned]).invoke(ASKED).text == "Try later."


def test_a_wrapped_model_with_retries_serves_an_agent(hosted, run):
    hosted.script += [500, AS_CALL]
    agent = create_agent(private(hosted.chat().with_retry(**AT_ONCE)), [], response_format=ToolStrategy(Guest))
    assert run(agent)["structured_response"] == Guest(email=VALUE)


def test_tools_that_are_bound_later_replace_the_earlier(hosted):
    def ring(number: str):
        """Ring a number."""

    private(hosted.chat().bind(seed=1)).bind_tools([Guest]).with_retry().bind_tools([ring]).invoke(ASKED)
    assert ([tool["function"]["name"] for tool in hosted.sent[0]["tools"]], hosted.sent[0]["seed"]) == (["ring"], 1)


@pytest.mark.parametrize(
    ("strategy", "reply"),
    [(None, "It is [EMAIL_1]."), (ToolStrategy(Guest), AS_CALL), (ProviderStrategy(Guest), AS_JSON)],
)
@pytest.mark.parametrize("is_ours_first", [True, False])
def test_fallback_middleware_gives_real_values(hosted, run, strategy, reply, is_ours_first):
    hosted.script += [400, reply]
    middleware = [RedactionMiddleware(RULES), ModelFallbackMiddleware(hosted.chat())][:: 1 if is_ours_first else -1]
    state = run(create_agent(hosted.chat(), [], middleware=middleware, response_format=strategy))
    assert state["structured_response"] == Guest(email=VALUE) if strategy else VALUE in state["messages"][-1].text
    assert "EMAIL_1" not in "".join(message.text for message in state["messages"])


def test_later_middleware_that_binds_the_model_or_retries_restores_once(hosted):
    hosted.script += [500, "[TEXT_1] is [EMAIL_1]"]
    bind = wrap_model_call(lambda request, handler: handler(request.override(model=request.model.bind(user=VALUE))))
    middleware = [RedactionMiddleware(RULES), ModelRetryMiddleware(initial_delay=0), bind]
    state = create_agent(hosted.chat(), [], middleware=middleware).invoke({"messages": [f"Is [EMAIL_1] {VALUE}?"]})
    assert (state["messages"][-1].text, hosted.sent[-1]["user"]) == (f"[EMAIL_1] is {VALUE}", "[EMAIL_1]")


OWN_BLOCKS = [
    {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Find [EMAIL_1]"}]},
    {
        "type": "web_search_call",
        "id": "ws_1",
        "status": "completed",
        "action": {"type": "search", "query": "[EMAIL_1]"},
    },
    {"type": "mcp_call", "id": "mcp_1", "name": "find", "server_label": "crm", "arguments": '{"q": "[EMAIL_1]"}'},
]


@pytest.mark.parametrize("version", ["responses/v1", "v1"])
def test_a_models_own_blocks_go_back_as_they_came(hosted, run, version):
    hosted.script.append([*OWN_BLOCKS, "[EMAIL_1] is a guest."])
    model = hosted.chat(use_responses_api=True, output_version=version)
    agent = create_agent(model, [], middleware=[RedactionMiddleware(RULES)])
    history = run(agent)["messages"]
    assert history[-1].text == f"{VALUE} is a guest."
    assert run(agent, {"messages": [*history, ("user", "Thanks.")]})["messages"][-1].text == "Noted."
    assert [item["id"] for item in hosted.sent[1]["input"][1:4]] == ["rs_1", "ws_1", "mcp_1"]
    assert "TEXT_1" not in json.dumps(hosted.sent)


def test_the_own_blocks_of_a_model_that_saw_real_values_are_left_out(hosted):
    search = {"type": "web_search_call", "id": "ws_1", "action": {"type": "search", "query": VALUE}}
    history = [AIMessage([search, {"type": "text", "text": VALUE}]), HumanMessage("Thanks.")]
    private(hosted.chat(use_responses_api=True)).invoke(history)
    assert [item["type"] for item in hosted.sent[0]["input"]] == ["message", "message"]


def test_every_one_of_several_replies_comes_back(hosted):
    hosted.script += ["It is [EMAIL_1]."] * 2
    given = [[HumanMessage(ASKED)]]
    results = (
        private(hosted.chat(n=2)).generate(given),
        asyncio.run(private(hosted.chat().with_retry()).agenerate(given, n=2)),
    )
    assert [each.text for result in results for each in result.generations[0]] == [f"It is {VALUE}."] * 4


@pytest.mark.parametrize(
    ("method", "reply", "sent", "options"),
    [
        ("json_schema", AS_JSON, "response_format", {}),
        ("json_schema", AS_JSON, "text", {"use_responses_api": True}),
        ("json_mode", AS_JSON, "response_format", {}),
        ("function_calling", AS_CALL, "tools", {}),
    ],
)
def test_structured_output_goes_by_its_method_and_validates_real_values(hosted, method, reply, sent, options):
    hosted.script += [500, *[reply] * 5]
    model = private(hosted.chat(**options).with_retry(**AT_ONCE))
    structured = model.with_structured_output(Guest, method=method)
    answers = [structured.invoke(ASKED), asyncio.run(structured.ainvoke(ASKED))]
    answers += [collect(chunks)[-1] for chunks in (structured.stream(ASKED), structured.astream(ASKED))]
    both = model.with_structured_output(Guest, method=method, include_raw=True).invoke(ASKED)
    assert [*answers, both["parsed"]] == [Guest(email=VALUE)] * 5
    assert VALUE in str(both["raw"].tool_calls or both["raw"].text)
    assert all(sent in body for body in hosted.sent)
