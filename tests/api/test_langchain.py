import asyncio
import json
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.messages import AIMessage, HumanMessage
from langchain_openai import ChatOpenAI
from pydantic import BaseModel
from samples import ROOT

import macgraph
from macgraph.langchain import RedactingChatModel, RedactionMiddleware

QUESTION = {"messages": [("user", "Which phone has kim@example.org?")]}
ANSWER = "kim@example.org has +44 20 7946 0958"
PRIVATE = re.compile("kim|example|7946|4111|boss")


class Hosted(BaseHTTPRequestHandler):
    """Calls a tool with the first stand-in if there is one to call, and then repeats the stand-ins that it saw."""

    def do_POST(self):
        self.server.received.append(raw := self.rfile.read(int(self.headers["Content-Length"])).decode())
        body = json.loads(raw)
        seen = re.findall(
            r"\[(?:EMAIL|PHONE|ROOM)_\d]", json.dumps([m for m in body["messages"] if m["role"] != "system"])
        )
        calls = body.get("tools") and body["messages"][-1]["role"] != "tool"
        text = json.dumps({"email": seen[0]}) if calls else f"{seen[0].lower()} has {seen[-1]}"
        call = {"index": 0, "id": "c1", "type": "function"}
        named = {"name": body["tools"][0]["function"]["name"]} if calls else {}
        parts = [text[at : at + 3] for at in range(0, len(text), 3)] if body.get("stream") else [text]
        messages = [
            {"role": "assistant"}
            | (
                {
                    "tool_calls": [
                        (call if not at else {"index": 0}) | {"function": {"arguments": part} | ({} if at else named)}
                    ]
                }
                if calls
                else {"content": part}
            )
            for at, part in enumerate(parts)
        ]
        replies = [json.dumps({"id": "r", "choices": [{"index": 0, "delta": m, "message": m}]}) for m in messages]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if body.get("stream") else "application/json")
        self.end_headers()
        self.wfile.write(
            ("".join(f"data: {r}\n\n" for r in [*replies, "[DONE]"]) if body.get("stream") else replies[0]).encode()
        )

    def log_message(self, *_):
        pass


@pytest.fixture
def hosted():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hosted) as server:
        server.received, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        server.model = ChatOpenAI(model="hosted", base_url=server.url, api_key="none")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
    assert not PRIVATE.search("".join(server.received))


def look_up(email: str) -> str:
    """An account."""
    return {"kim@example.org": "Phone +44 20 7946 0958"}[email]


def build_agent(hosted, *later):
    middleware = [RedactionMiddleware("builtin:identifiers"), *later]
    return create_agent(hosted.model, [look_up], system_prompt="Copy in boss@example.org.", middleware=middleware)


def test_the_example_agent_makes_the_round_trip(hosted, real_personal):
    printed = subprocess.check_output([sys.executable, ROOT / "examples/private_agent.py", hosted.url, "m"], text=True)
    assert (printed.strip(), len(hosted.received)) == (ANSWER, 2)


def test_history_goes_out_redacted_again(hosted):
    agent = build_agent(hosted)
    history = asyncio.run(agent.ainvoke(QUESTION))["messages"]
    assert history[1].tool_calls[0]["args"] == {"email": "kim@example.org"}
    assert agent.invoke({"messages": [*history, ("user", "Again?")]})["messages"][-1].text == ANSWER
    assert len(hosted.received) == 4


def test_a_streaming_agent_shows_real_values_once(hosted):
    chunks = [
        m
        for m, about in build_agent(hosted).stream(QUESTION, stream_mode="messages")
        if about["langgraph_node"] == "model"
    ]
    assert "".join(chunk.text for chunk in chunks) == ANSWER
    assert sum(bool(chunk.text) for chunk in chunks) > 2


def test_later_middleware_that_swaps_the_model_leaks_nothing(hosted):
    swap = wrap_model_call(lambda request, handler: handler(request.override(model=hosted.model)))
    assert build_agent(hosted, swap).invoke(QUESTION)["messages"][-1].text == ANSWER


def test_any_chat_model_can_be_wrapped(hosted):
    class Account(BaseModel):
        email: str

    async def stream():
        return "".join([chunk.text async for chunk in model.astream(prompt)])

    model, prompt = RedactingChatModel(hosted.model, "builtin:identifiers"), "kim@example.org, +44 20 7946 0958"
    assert model.invoke(prompt).text == asyncio.run(stream()) == ANSWER
    assert model.with_structured_output(Account).invoke(prompt) == Account(email="kim@example.org")


def test_a_restored_value_that_rules_would_not_know_again_is_redacted_again(hosted):
    model = RedactingChatModel(hosted.model, [{"text": "Mark rooms.", "pattern": '"room" [number]', "label": "ROOM"}])
    reply = model.invoke("I am in room 12.")
    assert reply.text == "12 has 12"
    model.invoke([reply, HumanMessage("Thanks.")])
    assert "12" not in hosted.received[-1]


def test_another_models_copies_and_thinking_do_not_go_out(hosted):
    call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": '{"to": "kim@example.org"}'}}
    blocks = [{"type": "reasoning", "reasoning": "kim@example.org"}, {"type": "text", "text": "kim@example.org"}]
    history = [AIMessage(blocks, additional_kwargs={"tool_calls": [call]}), HumanMessage("Go.", name="kim@example.org")]
    RedactingChatModel(hosted.model, "builtin:identifiers").invoke(history)
    assert hosted.received[0].count("EMAIL_1") == 3


def test_a_picture_is_refused_before_anything_is_sent(hosted):
    picture = HumanMessage([{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}])
    with pytest.raises(macgraph.InputError, match="image_url"):
        RedactingChatModel(hosted.model, "builtin:identifiers").invoke([picture])
    assert hosted.received == []
