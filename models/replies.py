"""Read the JSON out of a reply, from a server that held it to the schema or from one that could not."""

import json
import re
from contextlib import suppress

from langchain_core.messages import BaseMessage

from macgraph.state.example import Json
from macgraph.store.calls import Reply

_DECODER = json.JSONDecoder(strict=False)
_OPENING = re.compile(r'\{\s*"')
_THINKING = re.compile(r"\A.*</think>", re.DOTALL)
_FENCED = re.compile(r"```[a-zA-Z]*\s*(.*?)```", re.DOTALL)
_TRAILING_COMMA = re.compile(r',(\s*[\]}](?!"))')
UNFINISHED = {
    "length": "the reply was cut off",
    "too_long": "the prompt is too long for the model's context",
    "refused": "the model refused to answer",
    "aborted": "the server ended the reply for an unknown reason",
}
# An allow-list of servers' words for it. Some models, and most programs, give no reason at all.
_FINISHES = {
    **dict.fromkeys(("stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete", "completed", ""), "stop"),
    **dict.fromkeys(("tool_calls", "tool_call", "tool_use", "function_call"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_length"), "length"),
    **dict.fromkeys(("content_filter", "refusal", "safety"), "refused"),
}


def finish_of(message: BaseMessage) -> str:
    given = map(message.response_metadata.get, ("finish_reason", "stop_reason", "stopReason", "done_reason", "status"))
    ending = str(next(filter(None, given), "")).lower()
    return "refused" if message.additional_kwargs.get("refusal") else _FINISHES.get(ending, "aborted")


def object_schema(**properties: Json) -> Json:
    """Of an object that has these keys and no others."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def json_of(reply: Reply) -> Json:
    """Raises ValueError. Nothing unfinished is completed by guesswork: half a list would pass for a whole one."""
    if reply.finish in UNFINISHED:
        raise ValueError(UNFINISHED[reply.finish])
    thought_out = _THINKING.sub("", reply.text)
    answers = _whole([reply.text]) or _whole([thought_out])
    if not answers and "<think>" not in thought_out:
        answers = _objects_among_prose(thought_out) or _whole(_FENCED.findall(thought_out))
    if not answers:
        raise ValueError("the reply is not JSON")
    if any(answer != answers[0] for answer in answers):
        raise ValueError("the reply holds several answers")
    return answers[0]


def _whole(texts: list[str]) -> list[Json]:
    try:
        return [_DECODER.decode(text.strip()) for text in texts]
    except (ValueError, RecursionError):
        return []


def _objects_among_prose(text: str) -> list[Json]:
    """Only objects count: "[sic]" or "[1]" is no answer. One that is broken may be the real one, so none is taken."""
    for attempt in (text, _TRAILING_COMMA.sub(r"\1", text)):
        found, end = [], 0
        with suppress(ValueError, RecursionError):
            while opening := _OPENING.search(attempt, end):
                value, end = _DECODER.raw_decode(attempt, opening.start())
                found.append(value)
            return found
    return []
