"""Parse model replies: their finish reason, and their JSON even when it is fenced or among prose."""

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
# An allow-list of providers' finish reasons. Some models, and most programs, give no reason at all.
_FINISH_REASONS = {
    **dict.fromkeys(("stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete", "completed", ""), "stop"),
    **dict.fromkeys(("tool_calls", "tool_call", "tool_use", "function_call"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_length"), "length"),
    **dict.fromkeys(("content_filter", "refusal", "safety"), "refused"),
}


def get_finish_reason(message: BaseMessage) -> str:
    given = map(message.response_metadata.get, ("finish_reason", "stop_reason", "stopReason", "done_reason", "status"))
    reason = str(next(filter(None, given), "")).lower()
    return "refused" if message.additional_kwargs.get("refusal") else _FINISH_REASONS.get(reason, "aborted")


def object_schema(**properties: Json) -> Json:
    """Build the JSON schema of an object with exactly these keys."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def parse_json(reply: Reply) -> Json:
    """Parse a reply's JSON, or raise ValueError. Truncated JSON is never repaired: half a list would look whole."""
    if reply.finish in UNFINISHED:
        raise ValueError(UNFINISHED[reply.finish])
    visible = _THINKING.sub("", reply.text)
    answers = _parse_all([reply.text]) or _parse_all([visible])
    if not answers and "<think>" not in visible:
        answers = _find_objects(visible) or _parse_all(_FENCED.findall(visible))
    if not answers:
        raise ValueError("the reply is not JSON")
    if any(answer != answers[0] for answer in answers):
        raise ValueError("the reply holds several answers")
    return answers[0]


def _parse_all(texts: list[str]) -> list[Json]:
    try:
        return [_DECODER.decode(text.strip()) for text in texts]
    except (ValueError, RecursionError):
        return []


def _find_objects(text: str) -> list[Json]:
    """Find the JSON objects in prose, or none if any is malformed. Arrays are skipped: "[1]" is no answer."""
    for attempt in (text, _TRAILING_COMMA.sub(r"\1", text)):
        found, end = [], 0
        with suppress(ValueError, RecursionError):
            while opening := _OPENING.search(attempt, end):
                value, end = _DECODER.raw_decode(attempt, opening.start())
                found.append(value)
            return found
    return []
