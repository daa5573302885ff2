"""OpenAI's fine-tuning form: {"messages", "tools"}."""

from collections.abc import Iterator

from macgraph.documents.records.record import (
    Fields,
    ReadContext,
    Record,
    fold_keys,
    normalise_key,
    require_objects,
)
from macgraph.labels.layout import Layout
from macgraph.state.errors import InputError
from macgraph.state.example import Json


def request_text(messages: list[Fields]) -> str:
    """The text of a request: a lone message as it is, and several as a transcript."""
    if len(messages) == 1:
        return _text_of(messages[0].get("content"))
    return "\n\n".join(f"{message.get('role')}: {_text_of(message.get('content'))}" for message in messages)


def _text_of(given: Json) -> str:
    parts = [fold_keys(part).get("text") for part in given] if isinstance(given, list) else [given]
    return "\n".join(part for part in parts if isinstance(part, str))


def _read_messages(record: Record) -> list[Fields]:
    given = require_objects(record.fields.get("messages"), "messages", record)
    messages = [message | {"role": normalise_key(message.get("role"))} for message in given]
    if not any(message["role"] == "user" for message in messages):
        raise InputError(f'{record.where}: no message has the "role" "user"; add the request.')
    return messages


def _read_request(record: Record, reading: ReadContext) -> Record:
    messages = _read_messages(record)
    return record.with_fields(text=request_text(messages[: _reply_index(messages)]), **_tools(record))


def _to_native(records: list[Record], reading: ReadContext) -> Iterator[Record]:
    with_tools = reading.task == "tools" if reading.task else any(map(_tools, records))
    for record in records:
        messages = _read_messages(record)
        calling = (at for at, message in enumerate(messages) if with_tools and _calls(message))
        at = next(calling, _reply_index(messages))
        if at == len(messages):
            reading.note("record(s) have no reply from the assistant and were left out", record)
            continue
        reading.note("message(s) after the reply were left out", record, len(messages) - at - 1)
        reply = {"calls": _calls(messages[at])} if with_tools else {"output": _text_of(messages[at].get("content"))}
        yield record.with_fields(text=request_text(messages[:at]), **{"tools": []} | _tools(record), **reply)


def _reply_index(messages: list[Fields]) -> int:
    return max(at for at, message in enumerate(messages, 1) if message["role"] == "user")


def _tools(record: Record) -> Fields:
    tools = record.fields.get("tools", record.fields.get("functions"))
    return {} if tools is None else {"tools": tools}


def _calls(message: Fields) -> Json:
    return message.get("tool_calls") or ([message["function_call"]] if message.get("function_call") else [])


LAYOUT = Layout(
    "openai",
    lambda fields: isinstance(fields.get("messages"), list) and "text" not in fields,
    _to_native,
    nested_text=("messages", _read_request),
)
