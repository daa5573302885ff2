"""LangChain messages on their way to a model that is not to see private values, and its reply on the way back."""

import hashlib
import json
import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence

from langchain_core.messages import AIMessage, BaseMessage

from macgraph.documents.document import Document, UnreadableError
from macgraph.documents.records.fields import read_value
from macgraph.engine.analysing import add_known, analyse, check_redacts
from macgraph.engine.engine import Engine
from macgraph.engine.redacting import Treatment, redact
from macgraph.engine.vault.json_strings import escape
from macgraph.engine.vault.vault import Vault
from macgraph.state.errors import InputError
from macgraph.state.example import Json, Span

RESTORED = "macgraph_restored"  # in a reply's metadata: the values that were put into it, with their labels
ANSWERS_REMEMBERED = 4096

_TEXT_BLOCKS = ("text", "input_text", "output_text", "text-plain")
_TEXT_SETTINGS = ("type", "id", "phase", "cache_control", "mime_type")
_CALL_BLOCKS = ("tool_use", "tool_call", "tool_call_chunk", "invalid_tool_call", "function_call", "input_json_delta")
_MEDIA_BLOCKS = re.compile("(?:input_|output_)?(?:image|image_url|audio|video|file|document|media|text-plain)")
_ALPHANUMERIC = re.compile("[A-Za-z0-9]")
_SPOKEN_EXTRAS = ("reasoning_content", "refusal", "name", "reasoning", "tool_outputs")
_COPIES = ("tool_calls", "function_call", "parsed")  # of the calls and the content, in a provider's own form


class MessageRedactor:
    """It remembers the spans of recent messages, since every call brings the whole history again."""

    def __init__(self, engine: Engine) -> None:
        check_redacts(engine)
        self._engine, self._lock = engine, threading.Lock()
        self._spans: OrderedDict[bytes, list[Span]] = OrderedDict()

    def redact(self, messages: Sequence[BaseMessage], vault: Vault) -> list[BaseMessage]:
        restored = [message.response_metadata.get(RESTORED) or {} for message in messages]
        return [*map(_rebuild, messages, self._redact_values([*map(_extract, messages)], restored, vault))]

    def redact_options(self, options: dict[str, Json], vault: Vault) -> dict[str, Json]:
        return dict(self._redact_values([options], [{}], vault)[0])

    def _redact_values(self, values: list[Json], restored: list[dict[str, str]], vault: Vault) -> list[Json]:
        documents = [_read(value) for value in values]
        known = vault.list_labelled() | {value: label for own in restored for value, label in own.items()}
        found = add_known(self._engine, [each.text for each in documents], self._analyse(documents), known)
        treatment = Treatment(self._engine, vault=vault)
        return [
            redact(document, [*spans, *_mark_values(document.text, own)], treatment)
            for document, spans, own in zip(documents, found, restored, strict=True)
        ]

    def _analyse(self, documents: list[Document]) -> list[list[Span]]:
        keys = [hashlib.sha256(json.dumps([each.text, each.cells]).encode()).digest() for each in documents]
        with self._lock:
            found = {key: self._spans[key] for key in keys if key in self._spans}
        missing = {key: document for key, document in zip(keys, documents, strict=True) if key not in found}
        found |= zip(missing, analyse(self._engine, list(missing.values())), strict=True)
        with self._lock:
            for key, spans in found.items():
                self._spans[key] = spans
                self._spans.move_to_end(key)
            while len(self._spans) > max(ANSWERS_REMEMBERED, len(found)):
                self._spans.popitem(last=False)
        return [found[key] for key in keys]


def _read(value: Json) -> Document:
    try:
        document = Document()
        document.save = read_value(value, document)
    except UnreadableError as cause:
        raise InputError(f"A message cannot be redacted: {cause}.") from None
    return document


def restore_message(message: AIMessage, vault: Vault) -> AIMessage:
    """Thinking, searches and the like stay as they came: providers sign them, and want them back unchanged."""
    labels: dict[str, str] = {}

    def restore(text: str) -> str:
        labels.update(vault.list_labelled(text))
        return vault.restore(text)

    blocks = message.content
    return message.model_copy(
        update={
            "content": restore(blocks) if isinstance(blocks, str) else [_restore_block(b, restore) for b in blocks],
            "tool_calls": [call | {"args": _restore_value(call["args"], restore)} for call in message.tool_calls],
            "additional_kwargs": drop_copies(message.additional_kwargs),
            "response_metadata": message.response_metadata | {RESTORED: labels},
        }
    )


def drop_copies(extras: dict[str, Json]) -> dict[str, Json]:
    return {key: value for key, value in extras.items() if key not in _COPIES}


def is_text_block(block: Json) -> bool:
    return isinstance(block, str) or (_type_of(block) in _TEXT_BLOCKS and "text" in block)


def is_call_block(block: Json) -> bool:
    return _type_of(block) in _CALL_BLOCKS


def _type_of(block: Json) -> str:
    return "text" if isinstance(block, str) else str(block.get("type"))


def _restore_value(value: Json, restore: Callable[[str], str]) -> Json:
    if isinstance(value, dict):
        return {restore(key) if "[" in key else key: _restore_value(inner, restore) for key, inner in value.items()}
    if isinstance(value, list):
        return [_restore_value(inner, restore) for inner in value]
    return restore(value) if isinstance(value, str) else value


def _restore_block(block: Json, restore: Callable[[str], str]) -> Json:
    if isinstance(block, str):
        return restore(block)
    keys = ("text",) if is_text_block(block) else ("input", "args", "arguments") if is_call_block(block) else ()
    return block | {key: _restore_value(block[key], restore) for key in keys if key in block}


def _extract(message: BaseMessage) -> dict[str, Json]:
    """All of a message that may be private, under keys that say nothing to the rules."""
    blocks = [message.content] if isinstance(message.content, str) else message.content
    is_ours = RESTORED in message.response_metadata
    for kind in (_type_of(block) for block in blocks if not is_ours and not is_text_block(block)):
        if not isinstance(message, AIMessage) or _MEDIA_BLOCKS.fullmatch(kind):
            raise InputError(f'Rules cannot read a message\'s "{kind}" block; take it out.')
    texts = [block if isinstance(block, str) else block["text"] for block in blocks if is_text_block(block)]
    calls = [*message.tool_calls, *message.invalid_tool_calls] if isinstance(message, AIMessage) else []
    extras = [None if is_ours else message.additional_kwargs.get(key) for key in _SPOKEN_EXTRAS]
    return {"content": texts, "data": [call["args"] for call in calls], "id": message.name, "messages": extras}


def _rebuild(message: BaseMessage, redacted: dict[str, Json]) -> BaseMessage:
    texts, is_ours = iter(redacted["content"]), RESTORED in message.response_metadata
    # A provider's own copies of calls are made again from `tool_calls`. Another model's own blocks saw real values.
    content = (
        next(texts)
        if isinstance(message.content, str)
        else [
            _rebuild_text(block, next(texts)) if is_text_block(block) else block
            for block in message.content
            if is_text_block(block) or (is_ours and not is_call_block(block))
        ]
    )
    spoken = {key: text for key, text in zip(_SPOKEN_EXTRAS, redacted["messages"], strict=True) if text}
    update = {
        "content": content,
        "name": redacted["id"] if redacted["id"] == message.name else re.sub(r"[^\w\-]", "", redacted["id"]),
        "additional_kwargs": drop_copies(message.additional_kwargs) | spoken,
        "response_metadata": {key: value for key, value in message.response_metadata.items() if key != RESTORED},
    }
    if isinstance(message, AIMessage):
        arguments = iter(redacted["data"])
        update["tool_calls"] = [call | {"args": next(arguments)} for call in message.tool_calls]
        update["invalid_tool_calls"] = [
            call | {"args": next(arguments), "error": None} for call in message.invalid_tool_calls
        ]
    if hasattr(message, "tool_call_chunks"):
        update["tool_call_chunks"] = []
    return message.model_copy(update=update | ({"artifact": None} if hasattr(message, "artifact") else {}))


def _rebuild_text(block: Json, text: str) -> Json:
    """Without citations and titles, which quote."""
    if isinstance(block, str):
        return text
    return {key: block[key] for key in _TEXT_SETTINGS if key in block} | {"text": text}


def _mark_values(text: str, labels: dict[str, str]) -> list[Span]:
    """Where values stand that were put into a reply, however little they look like private ones there."""
    spans = []
    for form, label in {form: label for value, label in labels.items() for form in (value, escape(value))}.items():
        end = 0
        while (start := text.find(form, end)) >= 0 and form:
            end = start + len(form)
            if not _ALPHANUMERIC.search(text[start - 1 : start] + text[end : end + 1]):
                spans.append(Span(start, end, label))
    return spans
