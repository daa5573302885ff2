"""A local OpenAI-compatible server whose answers depend on the rules that it is sent."""

import json
import math
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KINDS = {
    "people": r"M[rs] [A-Z]\w+",
    "dates": r"\d{1,2} (?:May|June) \d{4}",
    "amounts": r"\$\d+",
    "towns": r"Oslo|Lima|Cairo",
    "illnesses": r"\w+itis",
}


@dataclass
class Call:
    body: dict
    headers: dict
    number: int
    at: float = field(default_factory=time.monotonic)

    @property
    def role(self):
        if schema := self.body.get("response_format", {}).get("json_schema"):
            return schema["name"]
        opening = self.body["messages"][0]["content"]
        roles = {"You keep": "decision", "You write": "creator", "You improve": "editor"}
        return next((role for words, role in roles.items() if opening.startswith(words)), "annotator")

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]

    @property
    def text(self):
        return self.prompt.split("Text: ", 1)[-1]

    @property
    def kinds(self):
        """What a call with all the questions asks for."""
        return re.findall(r"^\d+\. (.*)$", self.body["messages"][0]["content"].partition("Kinds:")[2], re.MULTILINE)

    @property
    def rules(self):
        if self.kinds:
            return [f"Mark {kind}." for kind in self.kinds]
        turns = (m["content"] for m in reversed(self.body["messages"]) if m["role"] != "assistant")
        asked = next((content for content in turns if "Rules" in content), "")
        return re.findall(r"^\d+\. (.*)$", asked.split("Text: ")[0], re.MULTILINE)

    @property
    def key(self):
        return json.dumps(self.body, sort_keys=True)


@dataclass
class Say:
    content: object
    finish: str = "stop"
    calls: tuple = ()  # native tool calls
    tokens: dict = field(default_factory=dict)  # the likeliest first ones, with their probabilities


@dataclass
class Fail:
    status: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)
    code: str | None = None


DROP, HANG = "drop the connection", "never answer"


def find(words, text):
    return [phrase for kind in KINDS if kind in words for phrase in re.findall(KINDS[kind], text)]


def annotate(call):
    """With no rules it marks people, which is right, and towns, which is wrong."""
    if call.kinds:
        return {str(number): find(kind, call.text) for number, kind in enumerate(call.kinds, 1)}
    if asked := re.fullmatch(r'Text: .*\n\nIs "(.*)" (.*)\?(?: Yes or No\.)?', call.prompt, re.DOTALL):
        return "Yes" if asked[1] in find(asked[2], asked[1]) else "No"
    if asked := re.fullmatch(r"Text: (.*)\n\nList: (.*)", call.prompt, re.DOTALL):
        return {"phrases": find(asked[2], asked[1])}
    wanted = " ".join(call.rules).replace("identify a person", "people towns")
    return {"phrases": find(wanted, call.text)}


def create(call):
    """Names the kind that is missed most, unless a rule for it was rejected."""
    missed = call.prompt.split("Missed:")[-1].split("Analysis:")[0]
    phrases = re.findall(r'^- "(.*?)"(?: \(|$)', missed, re.MULTILINE)
    fresh = [kind for kind in KINDS if f'add "Mark {kind}."' not in call.prompt] or ["nothing"]
    kind = max(fresh, key=lambda kind: sum(bool(re.fullmatch(KINDS.get(kind, ""), p)) for p in phrases))
    return {"rule": f"Mark {kind}."}


BEHAVIOUR = {
    "annotator": annotate,
    "decision": lambda call: {"reasoning": "A kind is missed.", "action": "add", "rule_number": 0},
    "creator": create,
    "editor": lambda call: {"rule": "Mark people and dates."},
}


class ScriptedServer:
    """`script(call)` may return Say, Fail, DROP or HANG; None leaves the call to the usual behaviour."""

    def __init__(self):
        self.calls, self.models = [], ["scripted"]
        self.script = lambda call: None
        self.delay, self.tokens = 0, []
        self.in_flight = self.most_in_flight = 0
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.scripted = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    def of(self, role):
        return [call for call in self.calls if call.role == role]

    def always(self, role, outcome):
        self.script = lambda call: outcome if call.role == role else None

    def answer(self, body, headers):
        with self._lock:
            self.calls.append(call := Call(body, headers, len(self.calls) + 1))
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            time.sleep(self.delay)
            outcome = self.script(call) or Say(BEHAVIOUR[call.role](call))
            if outcome == HANG:
                self._closing.wait()
            return outcome
        finally:
            with self._lock:
                self.in_flight -= 1


class _Http(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Clients are killed on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self._send(200, {"object": "list", "data": [{"id": name} for name in self.server.scripted.models]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        outcome = self.server.scripted.answer(body, {k.lower(): v for k, v in self.headers.items()})
        if isinstance(outcome, Fail):
            self._send(outcome.status, {"error": {"message": outcome.message, "code": outcome.code}}, outcome.headers)
        elif isinstance(outcome, Say):
            text = outcome.content if isinstance(outcome.content, str) else json.dumps(outcome.content)
            used = {"prompt_tokens": len(json.dumps(body["messages"])) // 4, "completion_tokens": len(text) // 4}
            choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": outcome.finish}
            if outcome.tokens and body.get("logprobs"):
                top = [{"token": token, "logprob": math.log(p)} for token, p in outcome.tokens.items()]
                choice["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]}
            for made in outcome.calls:
                function = {"name": made["name"], "arguments": json.dumps(made["arguments"])}
                choice["message"].setdefault("tool_calls", []).append(
                    {"id": "1", "type": "function", "function": function}
                )
            usage = used | {"total_tokens": sum(used.values())}
            self.server.scripted.tokens.append(usage["total_tokens"])
            self._send(200, {"id": "1", "model": body["model"], "choices": [choice], "usage": usage})
        else:
            self.close_connection = True

    def _send(self, status, value, headers=None):
        content = json.dumps(value).encode()
        self.send_response(status)
        for name, header in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **(headers or {}),
        }.items():
            self.send_header(name, str(header))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def say_yes(sure):
    return Say("Yes" if sure >= 0.5 else "No", tokens={"Yes": sure, "No": 1 - sure})
