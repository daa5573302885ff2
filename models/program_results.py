"""Extract the answer from what the user's program returned."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from macgraph.state.example import Json

EARLIER = "earlier-turn-"  # starts the id of a message that came before the request


class NoAnswer(Exception):
    """The result holds no answer. The message completes a sentence that starts with the program's name."""


def extract_reply(result: Any, field: str, schema: Json, is_state: bool, trace: Json) -> str:
    """Return the answer as a model's JSON reply to `schema`. `is_state` says that `result` is a graph's state."""
    answer = to_jsonable_python(_extract_answer(result, field, schema["properties"][field], is_state))
    if isinstance(answer, str):
        if field in ("phrases", "calls"):  # text in place of a list is a model's raw reply, and is parsed as one
            return answer
        with suppress(ValueError, RecursionError):
            parsed = json.loads(answer.strip().removeprefix("```json").strip("`"))
            if isinstance(parsed, dict) and field in parsed and (field == "label" or len(parsed) == 1):
                answer = _extract_answer(parsed, field, schema["properties"][field], False)
    return json.dumps({field: answer} | ({"trace": trace} if trace else {}), default=str)


def get_messages(result: Any) -> list[BaseMessage]:
    """The result's messages, but for those of an earlier conversation that the program was given."""
    found = result.get("messages") if isinstance(result, Mapping) else [result]
    messages = found if isinstance(found, list) else []
    return [each for each in messages if isinstance(each, BaseMessage) and not str(each.id).startswith(EARLIER)]


def _extract_answer(result: Any, field: str, field_schema: Json, is_state: bool) -> Any:
    if isinstance(result, BaseModel) and not isinstance(result, BaseMessage):
        result = dict(result)
    if isinstance(result, Mapping):
        if result.get("__interrupt__"):
            raise NoAnswer("stopped at an interrupt, which nobody can answer here; pass a graph that runs to its end")
        if not is_state and _is_answer_object(result, field_schema):
            return result
        for key in (field, "output", "structured_response"):
            if result.get(key) is not None:
                return result[key] if key == field else _extract_answer(result[key], field, field_schema, False)
    if messages := get_messages(result):
        return _extract_from_messages(messages, field)
    if is_state and (result is None or isinstance(result, Mapping)):
        keys = ", ".join(map(str, result or ())) or "nothing"
        raise NoAnswer(f'ended with no answer in its state (it has {keys}); put the answer under "{field}"')
    return result


def _is_answer_object(result: Mapping[str, Any], field_schema: Json) -> bool:
    """Tell an answer with an "output" field, like {"output": "5", "unit": "km"}, from a wrapper around one."""
    if field_schema.get("type") != "object" or "output" not in result or "rules" in result or "messages" in result:
        return False
    is_a_field = len(result) > 1 or "output" in field_schema.get("properties", ())
    return is_a_field and not isinstance(result["output"], Mapping | BaseModel)


def _extract_from_messages(messages: list[BaseMessage], field: str) -> Any:
    ai_messages = [message for message in messages if isinstance(message, AIMessage)]
    if field == "calls" and ai_messages:
        return [call for message in ai_messages for call in message.tool_calls]
    if not isinstance(last := messages[-1], AIMessage):
        raise NoAnswer(f'ended on a {last.type} message; end on an AI message, or put the answer under "{field}"')
    if last.tool_calls and not last.text:
        raise NoAnswer(f'ended on a tool call; end on an AI message with text, or put the answer under "{field}"')
    return str(last.text)
