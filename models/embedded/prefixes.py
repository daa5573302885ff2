"""Have llama.cpp read the start that prompts share once, and copy it to its other slots.

Each slot would read it for itself, which is most of the time of a trial, since every edit changes the rules.
"""

import json
import threading
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile

import httpx

from macgraph.models.request import Message, to_openai_messages

FEWEST_CHARS = 600  # a shorter one is read sooner than it is copied


def find_shared_prefix(prompts: Sequence[list[Message]]) -> list[Message]:
    """The whole lines with which several prompts begin, as a prompt. Empty if they are few."""
    if len(prompts) < 2:
        return []
    shared: list[Message] = []
    for turns in zip(*prompts, strict=False):
        if any(turn != turns[0] for turn in turns):
            lines = zip(*(content.splitlines(keepends=True) for _, content in turns), strict=False)
            shared.append(("user", "".join(own[0] for own in takewhile(lambda own: len(set(own)) == 1, lines)) or "?"))
            break
        shared.append(turns[0])
    return shared if sum(len(content) for _, content in shared) >= FEWEST_CHARS else []


class PrefixCopier:
    def __init__(self, address: str, key: str, slots: int, file: str) -> None:
        """`file` names one in the server's memory, so that no prompt is left on a disk."""
        self._address, self._key, self._slots, self._file = address, key, slots, file
        self._lock = threading.Lock()
        self._last: list[Message] = []

    def share(self, prefix: list[Message], timeout: float) -> None:
        with self._lock:  # the other calls wait, or their slots would begin to read it
            if prefix != self._last:
                self._last = prefix
                with suppress(httpx.HTTPError):  # the calls themselves will meet the fault, and name it
                    self._copy(prefix, timeout)

    def _copy(self, prefix: list[Message], timeout: float) -> None:
        headers = {"Authorization": f"Bearer {self._key}"}
        with httpx.Client(base_url=self._address, headers=headers, timeout=timeout, trust_env=False) as client:
            body = {"messages": to_openai_messages(prefix), "max_tokens": 1, "verbose": True}
            reply = client.post("/v1/chat/completions", content=json.dumps(body)).raise_for_status()
            source = reply.json()["__verbose"]["id_slot"]
            for slot in sorted(range(self._slots), key=lambda slot: slot != source):
                action = {"action": "save" if slot == source else "restore"}
                client.post(f"/slots/{slot}", params=action, json={"filename": self._file}).raise_for_status()
