"""Invented notes, and a simulated model for them in a process of its own. It serves for timing only.

A note holds codes such as K07-48213. The annotator finds those whose kind the rules name, as kind07. Every second rule
that is written is useless.
"""

import json
import random
import re
import subprocess
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from macgraph.evals.local_server import serve_locally
from macgraph.state.example import Json

KINDS = 40  # more than a constitution has room for, so that learning never runs out of errors

_CODE, _NAMED = re.compile(r"K(\d\d)-\d+"), re.compile(r"kind(\d\d)")

Call = tuple[str, str]  # what it could have been sent together with; the whole request


def invent_notes(count: int, first: int = 0) -> list[dict[str, Json]]:
    return [invent_note(number) for number in range(first, first + count)]


def invent_note(number: int) -> dict[str, Json]:
    draw = random.Random(number)
    codes = [f"K{draw.randrange(KINDS):02}-{draw.randrange(10**5):05}" for _ in range(3)]
    text = "The office filed {} under {}, and sent a copy with {} to the branch.".format(*codes)
    spans = [{"start": found.start(), "end": found.end(), "label": found[1]} for found in _CODE.finditer(text)]
    return {"id": f"note-{number}", "text": text, "spans": spans}


@dataclass
class SimulatedModel:
    url: str
    calls: list[Call] = field(default_factory=list)  # in order of arrival, once it has stopped


@contextmanager
def serve_simulated_model(delay: float, keep_alive: bool = True) -> Iterator[SimulatedModel]:
    command = [sys.executable, "-P", "-m", __name__, json.dumps([delay, keep_alive])]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        yield (server := SimulatedModel(process.stdout.readline().strip()))
        server.calls = [(group, request) for group, request in json.loads(process.communicate()[0])]


def _simulate_reply(body: Json, request: str) -> tuple[str, str]:
    """The reply, and the call's group."""
    prompt, asked = "\n".join(message["content"] for message in body["messages"]), body["messages"][-1]["content"]
    named, form = sorted(set(_NAMED.findall(prompt))), body.get("response_format", {}).get("json_schema", {})
    if "annotator" in (body["model"], form.get("name")):
        phrases = [code[0] for code in _CODE.finditer(asked) if code[1] in named]
        return json.dumps({"phrases": phrases}), _CODE.sub("", prompt)
    crc = zlib.crc32(request.encode())
    missed = [kind for kind in _CODE.findall(prompt) if kind not in named]
    rule = f"Mark kind{missed[crc // 2 % len(missed)]} codes." if missed and crc % 2 else f"Heed point{crc}."
    if not form and body["model"] != "agents":  # GEPA rewrites its whole instruction
        return " ".join([*(f"Mark kind{kind} codes." for kind in named), rule]), request
    actions = form.get("schema", {}).get("properties", {}).get("action", {}).get("enum", ["add"])
    decision = {"reasoning": "Codes are missed.", "action": actions[0], "rule_number": 1, "rule_index": -1}
    return json.dumps(decision | {"rule": rule, "rule_text": rule}), request


def _serve(delay: float, keep_alive: bool) -> None:
    calls: list[Call] = []

    def answer(body: Json) -> str:
        due, request = time.monotonic() + delay, re.sub(r"# created: [-:.T\d]+", "", json.dumps(body, sort_keys=True))
        reply, group = _simulate_reply(body, request)
        calls.append((group, request))
        time.sleep(max(0.0, due - time.monotonic()))
        return reply

    with serve_locally(answer, keep_alive) as url:
        print(url, flush=True)
        sys.stdin.read()
    json.dump(calls, sys.stdout)


if __name__ == "__main__":
    _serve(*json.loads(sys.argv[1]))
