"""Replies that are read as they arrive."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from samples import wait_for

from macgraph.models import loop
from macgraph.models.request import TransientError
from macgraph.models.servers.chat import make_chat_model
from macgraph.models.servers.failures import handle_error

pytestmark = pytest.mark.quick

COST = {"cache_n": 30, "prompt_n": 5, "predicted_n": 9}


def read(*chunks, early_end=lambda _: None, hung_up=None):
    """Stream `chunks` a byte at a time. With `hung_up`, the server then waits for the client to disconnect."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
            for byte in "".join(f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n" for chunk in chunks).encode():
                self.wfile.write(bytes([byte]))
            if hung_up and not self.rfile.read(1):
                hung_up.set()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        chat = make_chat_model(f"http://127.0.0.1:{server.server_port}/v1", "scripted", "")
        try:
            return loop.run(chat.ainvoke("Hello.", parameters={}, early_end=early_end))
        except Exception as error:
            return handle_error(error, "The server")


STARTED = {"choices": [{"delta": {"content": '{"phrases": ['}, "finish_reason": None}], "timings": COST}


@pytest.mark.parametrize("rest", [[], [{"error": {"code": 500, "message": "out of memory"}}]])
def test_a_reply_that_breaks_off_is_asked_for_again(rest):
    with pytest.raises(TransientError):
        read(STARTED, *rest)


def test_a_reply_may_hold_any_character():
    text = "Zoë\u2028Roe\x85\n李"
    message = read({"choices": [{"delta": {"content": text}, "finish_reason": "stop"}], "timings": COST})
    assert message.content == text
    assert (message.usage_metadata["input_tokens"], message.usage_metadata["output_tokens"]) == (35, 9)


def test_ending_a_reply_early_hangs_up():
    hung_up = threading.Event()
    assert read(STARTED, early_end=lambda text: text + "]}", hung_up=hung_up).content == '{"phrases": []}'
    wait_for(hung_up.is_set)


def test_a_reply_that_outgrows_the_context_is_too_long():
    assert read(STARTED, {"error": {"code": 500, "message": "Context size has been exceeded."}}).finish == "too_long"
