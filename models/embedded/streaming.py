"""Read a reply from llama.cpp as it is written. Hanging up makes the server stop writing."""

import json
from collections.abc import AsyncIterator

from macgraph.models.request import EarlyEnd
from macgraph.state.example import Json

STREAMED = {"stream": True, "timings_per_token": True}  # so each piece says what the reply has cost


class _FailedMidwayError(Exception):
    """It has the fields by which a refusal is sorted."""

    def __init__(self, body: dict[str, Json]) -> None:
        super().__init__(body.get("message"))
        self.body, self.status_code = body, body.get("code")


async def completion_from(received: AsyncIterator[bytes], early_end: EarlyEnd) -> dict[str, Json]:
    """In the form of a reply that was not streamed."""
    text = ""
    async for piece in _pieces(received):
        if "error" in piece:
            raise _FailedMidwayError(piece["error"])
        [choice] = piece["choices"]
        text += choice["delta"].get("content") or ""
        if choice["finish_reason"]:
            return _completion(text, choice["finish_reason"], piece["timings"])
        if "timings" in piece and (closed := early_end(text)):
            return _completion(closed, "stop", piece["timings"])
    raise ConnectionError("the reply broke off")


async def _pieces(received: AsyncIterator[bytes]) -> AsyncIterator[Json]:
    """Split as bytes: the HTTP client's own lines would also end at a U+2028 in the reply."""
    rest = b""
    async for more in received:
        *lines, rest = (rest + more).split(b"\n")
        for line in lines:
            if line.startswith(b"data: {"):
                yield json.loads(line.removeprefix(b"data: "))


def _completion(text: str, finish: str, timings: dict[str, int]) -> dict[str, Json]:
    return {
        "choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": timings["cache_n"] + timings["prompt_n"],
            "completion_tokens": timings["predicted_n"],
        },
    }
