"""Parse model replies: their finish reason, and their JSON even when it is fenced or among prose."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import TYPE_CHECKING

from macgraph.models.probability import write_answer
from macgraph.models.request import Request
from macgraph.state.example import Json
from macgraph.store.calls import Reply

if TYPE_CHECKING:
    from langchain_core.messages import AIMessage, BaseMessage, UsageMetadata

_DECODER = json.JSONDecoder(strict=False)
_OPENING = re.compile(r'\{\s*"')
_THINKING = re.compile(r"\A.*</think>", re.DOTALL)
_FENCED = re.compile(r"```[a-zA-Z]*\s*(.*?)```", re.DOTALL)
_TRAILING_COMMA = re.compile(r',(\s*[\]}](?!"))')
UNFINISHED = {
    "length": "the reply was cut off",
    "too_long": "the prompt is too long for the model's context; enlarge that (in Ollama, with OLLAMA_CONTEXT_LENGTH)",
    "refused": "the model refused to answer",
    "aborted": "the server ended the reply for an unknown reason",
}
# An allow-list of providers' finish reasons. Some models, and most programs, give no reason at all.
_FINISH_REASONS = {
    **dict.fromkeys(("stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete", "completed", ""), "stop"),
    **dict.fromkeys(("tool_calls", "tool_call", "tool_use", "function_call"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_length"), "length"),
    **dict.fromkeys(("content_filter", "refusal", "safety", "prohibited_content", "blocklist", "spii"), "refused"),
}


def get_finish_reason(message: BaseMessage) -> str:
    metadata = message.response_metadata | (message.response_metadata.get("incomplete_details") or {})
    given = map(metadata.get, ("reason", "finish_reason", "stop_reason", "stopReason", "done_reason", "status"))
    reason = str(next(filter(None, given), "")).lower().partition(":")[0]  # Gemini adds the cause
    return "refused" if message.additional_kwargs.get("refusal") else _FINISH_REASONS.get(reason, "aborted")


def make_reply(message: AIMessage, request: Request) -> Reply:
    said = str(message.text)
    text = _dump_tool_calls(message) if request.tools else said
    if usage := message.usage_metadata:
        prompt, written = usage["input_tokens"], count_reply_tokens(usage)
        thought = max(written - usage["output_tokens"], usage.get("output_token_details", {}).get("reasoning", 0))
    else:  # a model that reports no usage still counts against a budget of tokens
        prompt, written, thought = estimate_prompt_tokens(request), len(text) // 4, 0
    finish, answer = get_finish_reason(message), _THINKING.sub("", said).partition("<think>")[0]
    if request.wants_probability and (yes_or_no := write_answer(answer, message.response_metadata.get("logprobs"))):
        text, finish = yes_or_no, "stop" if finish == "length" else finish  # one token was all that it needed
    elif request.wants_probability and answer and finish == "stop":
        finish = "length"  # an unlikely "No" is only the start of something else
    if finish == "length" and not (answer or message.tool_calls or message.invalid_tool_calls):
        thought = request.max_tokens
        written = written if usage else thought
    return Reply(text, finish, prompt, written, thought or written * (len(said) - len(answer)) // (len(said) or 1))


def count_reply_tokens(usage: UsageMetadata) -> int:
    """Gemini counts thinking only in the total."""
    return max(usage["output_tokens"], usage["total_tokens"] - usage["input_tokens"])


def estimate_prompt_tokens(request: Request) -> int:
    return sum(len(content) for _, content in request.messages) // 4


def _dump_tool_calls(message: AIMessage) -> str:
    """Serialise tool calls. Malformed arguments stay as they are, so that the task rejects the reply."""
    calls = [*message.tool_calls, *message.invalid_tool_calls]
    return json.dumps({"calls": [{"name": call["name"], "arguments": call["args"]} for call in calls]})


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


def parse_object(reply: Reply) -> dict[str, Json]:
    if not isinstance(answer := parse_json(reply), dict):
        raise ValueError("the reply is not a JSON object")
    return answer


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
