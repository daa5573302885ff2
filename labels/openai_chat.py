"""Conversations: OpenAI's fine-tuning form, {"messages", "tools"}, and LangChain's messages."""

from collections.abc import Iterator

from macgraph.documents.records import keys
from macgraph.documents.records.json_files import parse_nested
from macgraph.documents.records.record import Fields, ReadContext, Record, fold_keys, is_blank, normalise_key
from macgraph.labels.layout import Layout
from macgraph.labels.ratings import is_rated, pick_feedback
from macgraph.state.errors import InputError
from macgraph.state.example import Json

_ROLES = {"human": "user", "ai": "assistant"}
_OF_TOOLS = ("tool_calls", "tool_call_id", "function_call", "name")


def read_messages(given: Json, where: str) -> list[Fields]:
    """Messages in OpenAI's form, with the text alone as their content."""
    if not isinstance(given, list | tuple) or not all("role" in fold_keys(message) for message in given):
        from langchain_core.messages import convert_to_openai_messages

        try:
            given = convert_to_openai_messages([given] if isinstance(given, str | dict) else given)
        except (ValueError, TypeError, KeyError, NotImplementedError):
            raise InputError(f'{where}: "messages" is not a list like [{{"role", "content"}}]; mend it.') from None
    return [
        {"role": _ROLES.get(role := normalise_key(message["role"]), role), "content": _text_of(message.get("content"))}
        | {key: message[key] for key in _OF_TOOLS if message.get(key)}
        for message in map(fold_keys, given)
    ]


def count_request_turns(messages: list[Fields]) -> int:
    """How many messages there are up to the user's last."""
    return max((at for at, message in enumerate(messages, 1) if message["role"] == "user"), default=0)


def request_text(messages: list[Fields]) -> str:
    """The text of a request: a lone message as it is, and several as a transcript."""
    if len(messages) == 1:
        return str(messages[0]["content"])
    return "\n\n".join(f"{message['role']}: {message['content']}" for message in messages)


def _text_of(given: Json) -> str:
    parts = [fold_keys(part).get("text", part) for part in given] if isinstance(given, list) else [given]
    return "\n".join(part for part in parts if isinstance(part, str))


def _read_conversation(record: Record) -> list[Fields]:
    messages = read_messages(parse_nested(record.fields.get("messages"), record.where), record.where)
    if not count_request_turns(messages):
        raise InputError(f'{record.where}: no message has the "role" "user"; add the request.')
    return messages


def _read_request(record: Record, reading: ReadContext) -> Record:
    messages = _read_conversation(record)
    turns = messages[: count_request_turns(messages)]
    return record.with_fields(text=request_text(turns), turns=turns, **_tools(record))


def _to_native(records: list[Record], reading: ReadContext) -> Iterator[Record]:
    with_tools = reading.task == "tools" if reading.task else any(map(_tools, records))
    for record in records:
        messages, feedback = _read_conversation(record), pick_feedback(record.fields)
        feedback.pop("label", None)  # beside a reply, it would be taken for the answer
        calling = (at for at, message in enumerate(messages) if with_tools and _calls(message))
        at = end = next(calling, count_request_turns(messages))
        # After the user's turn, the answer stands beside the conversation, if there is one.
        answer = {key: value for key, value in record.fields.items() if key in keys.KNOWN and key not in keys.TEXT}
        is_unanswered = at == len(messages) and all(is_blank(answer[key]) for key in answer.keys() - set(keys.NAMES))
        if is_unanswered and is_rated(feedback):  # then the rating is about the last reply
            at = end = max((n for n, each in enumerate(messages) if each["role"] == "assistant" and n), default=at)
        if at < len(messages):
            while not with_tools and end + 1 < len(messages) and (_calls(messages[end]) or _is_result(messages[end])):
                end += 1  # past an agent's use of its tools, to what it then said
            reading.note("message(s) after the reply were left out", record, len(messages) - end - 1)
            answer = {"calls": _calls(messages[at])} if with_tools else {"output": messages[end]["content"]}
        elif is_unanswered and reading.task != "text":
            reading.note("conversation(s) have no reply and were left out; --task text keeps them", record)
            continue
        request = {"text": request_text(messages[:at]), "turns": messages[:at], "tools": []} | _tools(record)
        yield record.with_fields(**feedback | request | answer)


def _tools(record: Record) -> Fields:
    tools = record.fields.get("tools", record.fields.get("functions"))
    return {} if tools is None else {"tools": tools}


def _calls(message: Fields) -> Json:
    return message.get("tool_calls") or ([message["function_call"]] if message.get("function_call") else [])


def _is_result(message: Fields) -> bool:
    return message["role"] in ("tool", "function")


LAYOUT = Layout(
    "openai",
    lambda fields: isinstance(fields.get("messages"), list) and "text" not in fields,
    _to_native,
    nested_text=("messages", _read_request),
)
