"""An OpenAI endpoint on loopback that gives the replies of a script in turn, and keeps what it was sent."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from langchain_openai import ChatOpenAI


class _Handler(BaseHTTPRequestHandler):
    """A reply is a status, a text, a tool's name with its arguments, or a list of items for the Responses API."""

    def do_POST(self):
        self.server.sent.append(body := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.headers = self.headers
        reply = self.server.script.pop(0) if self.server.script else "Noted."
        if isinstance(reply, int):
            return self._send(json.dumps({"error": {"message": "Down."}}), status=reply)
        answer = _respond if self.path.endswith("/responses") else _complete
        whole, events = answer(reply, body)
        if body.get("stream"):
            return self._send("".join(f"data: {json.dumps(event)}\n\n" for event in events), "text/event-stream")
        return self._send(json.dumps(whole))

    def _send(self, text, kind="application/json", status=200):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _cut(text):
    return [text[at : at + 4] for at in range(0, len(text), 4)]


def _complete(reply, body):
    if isinstance(reply, str):
        parts, whole = [{"content": part} for part in _cut(reply)], {"content": reply}
    else:
        function = {"name": reply[0], "arguments": json.dumps(reply[1])}
        parts = [whole := {"tool_calls": [{"index": 0, "id": "c1", "type": "function", "function": function}]}]
    head, role = {"id": "r1", "model": "m", "object": "chat.completion.chunk"}, {"role": "assistant"}
    choices = [{"index": n, "message": role | whole, "finish_reason": "stop"} for n in range(body.get("n", 1))]
    deltas = [{"index": 0, "delta": part, "finish_reason": None if part else "stop"} for part in [role, *parts, {}]]
    return head | {"choices": choices}, [head | {"choices": [delta]} for delta in deltas]


def _respond(reply, body):
    *own, text = reply if isinstance(reply, list) else [reply]
    said = {"type": "output_text", "text": text, "annotations": []}
    message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [said]}
    whole = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    whole["output"] = [*own, message]
    events = [
        {"type": f"response.output_item.{stage}", "output_index": at, "item": item}
        for at, item in enumerate(own)
        for stage in ("added", "done")
    ]
    place = {"type": "response.output_text.delta", "output_index": len(own), "content_index": 0, "item_id": "msg_1"}
    events += [place | {"delta": part} for part in _cut(text)]
    return whole, [*events, {"type": "response.completed", "response": whole}]


@contextmanager
def serve_script():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.sent, server.script, url = [], [], f"http://127.0.0.1:{server.server_port}/v1"
        server.chat = lambda **options: ChatOpenAI(model="m", base_url=url, api_key="none", max_retries=0, **options)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
