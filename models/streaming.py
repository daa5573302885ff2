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


async def completion_from(lines: AsyncIterator[str], early_end: EarlyEnd) -> dict[str, Json]:
    """In the form of a reply that was not streamed."""
    text = ""
    async for line in lines:
        if not line.startswith("data: {"):
            continue
        piece = json.loads(line.removeprefix("data: "))
        if "error" in piece:
            raise _FailedMidwayError(piece["error"])
        [choice] = piece["choices"]
        text += choice["delta"].get("content") or ""
        if choice["finish_reason"]:
            return _completion(text, choice["finish_reason"], piece["timings"])
        if "timings" in piece and (closed := early_end(text)):
            return _completion(closed, "stop", piece["timings"])
    raise ConnectionError("the reply broke off")


def _completion(text: str, finish: str, timings: dict[str, int]) -> dict[str, Json]:
    return {
        "choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": timings["cache_n"] + timings["prompt_n"],
            "completion_tokens": timings["predicted_n"],
        },
    }
