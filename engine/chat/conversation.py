"""LangChain messages on their way to a model that is not to see private values, and its reply on the way back."""

import hashlib
import json
import re
import threading
from collections import OrderedDict
from collections.abc import Sequence
from typing import TypeVar

from langchain_core.messages import AIMessage, BaseMessage

from macgraph.documents.records.fields import Fields, RecordDocument
from macgraph.engine.record_marks import group_marks, rewrite_segments
from macgraph.engine.redactor import Redactor
from macgraph.engine.treatments.rewriting import Mark
from macgraph.engine.vault.vault import Vault
from macgraph.state.errors import InputError
from macgraph.state.example import Json

Reply = TypeVar("Reply", bound=AIMessage)

RESTORED = "macgraph_restored"  # in a reply's metadata: the values that were put into it, with their labels
ANSWERS_REMEMBERED = 4096

_TEXT_BLOCKS = ("text", "input_text", "output_text", "text-plain")
_CALL_BLOCKS = ("tool_use", "tool_call", "tool_call_chunk", "function_call", "input_json_delta")
_THINKING_BLOCKS = ("thinking", "reasoning", "redacted_thinking")
_SPOKEN_EXTRAS = ("reasoning_content", "refusal")
_COPIES = ("tool_calls", "function_call", "parsed")  # of the calls and the content, in a provider's own form


class MessageRedactor:
    """It remembers where the marks of recent messages are, since every call brings the whole history again."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor, self._lock = redactor, threading.Lock()
        self._answers: OrderedDict[bytes, Json] = OrderedDict()

    def redact(self, messages: Sequence[BaseMessage], vault: Vault) -> list[BaseMessage]:
        documents = [RecordDocument(_extract(message), Fields(()), ["text"]) for message in messages]
        texts = [document.text for document in documents]
        restored = [message.response_metadata.get(RESTORED) or {} for message in messages]
        redaction = self._redactor.choose_redaction("placeholder", vault)
        known = {value: label for own in restored for value, label in own.items()}
        marks = self._redactor.list_marks(texts, self._find(texts), redaction, vault, known)
        redacted = []
        for message, document, own, values in zip(messages, documents, marks, restored, strict=True):
            by_segment = group_marks(document, sorted([*own, *_mark_values(document.text, values)]))
            changed = rewrite_segments(document, by_segment, redaction)
            redacted.append(_rebuild(message, document.rewritten(changed, document.renamed(changed))))
        return redacted

    def _find(self, texts: list[str]) -> list[Json]:
        keys = [hashlib.sha256(text.encode(errors="surrogatepass")).digest() for text in texts]
        with self._lock:
            found = {key: self._answers[key] for key in keys if key in self._answers}
        missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in found}
        found |= zip(missing, self._redactor.find(list(missing.values())), strict=True)
        with self._lock:
            for key, answer in found.items():
                self._answers[key] = answer
                self._answers.move_to_end(key)
            while len(self._answers) > ANSWERS_REMEMBERED:
                self._answers.popitem(last=False)
        return [found[key] for key in keys]


def restore_message(message: Reply, vault: Vault) -> Reply:
    """Thinking stays as it came: providers sign it, and want it back unchanged."""
    content = (
        vault.restore(message.content)
        if isinstance(message.content, str)
        else [
            block if _type_of(block) in _THINKING_BLOCKS else _restore_block(block, vault) for block in message.content
        ]
    )
    calls = [call | {"args": restore_value(call["args"], vault)} for call in message.tool_calls]
    metadata = message.response_metadata | {RESTORED: list_restored(message, vault)}
    extras = drop_copies(message.additional_kwargs)
    return message.model_copy(
        update={"content": content, "tool_calls": calls, "additional_kwargs": extras, "response_metadata": metadata}
    )


def restore_value(value: Json, vault: Vault) -> Json:
    if isinstance(value, dict):
        return {vault.restore(key) if "[" in key else key: restore_value(inner, vault) for key, inner in value.items()}
    if isinstance(value, list):
        return [restore_value(inner, vault) for inner in value]
    return vault.restore(value) if isinstance(value, str) else value


def list_restored(message: AIMessage, vault: Vault) -> dict[str, str]:
    labels, texts = (
        vault.list_labelled(),
        [str(message.text), RecordDocument({"data": [call["args"] for call in message.tool_calls]}, Fields(())).text],
    )
    values = (value for text in texts for _, _, value in vault.plan_restoring(text, in_json=False))
    return {value: labels[value] for value in values if value in labels}


def drop_copies(extras: dict[str, Json]) -> dict[str, Json]:
    return {key: value for key, value in extras.items() if key not in _COPIES}


def is_call_block(block: Json) -> bool:
    return _type_of(block) in _CALL_BLOCKS


def _type_of(block: Json) -> str:
    return "text" if isinstance(block, str) else str(block.get("type"))


def _restore_block(block: Json, vault: Vault) -> Json:
    if isinstance(block, str):
        return vault.restore(block)
    return block | {
        key: restore_value(block[key], vault) for key in ("text", "input", "args", "arguments") if key in block
    }


def _extract(message: BaseMessage) -> dict[str, Json]:
    """All of a message that may be private, under keys that say nothing to the rules."""
    blocks = [message.content] if isinstance(message.content, str) else message.content
    known = (*_TEXT_BLOCKS, *((*_CALL_BLOCKS, *_THINKING_BLOCKS) if isinstance(message, AIMessage) else ()))
    for block in blocks:
        if _type_of(block) not in known or (
            _type_of(block) in _TEXT_BLOCKS and not isinstance(block, str) and "text" not in block
        ):
            raise InputError(f'Rules cannot read a message\'s "{_type_of(block)}" block; take it out.')
    texts = [block if isinstance(block, str) else block["text"] for block in blocks if _type_of(block) in _TEXT_BLOCKS]
    calls = [*message.tool_calls, *message.invalid_tool_calls] if isinstance(message, AIMessage) else []
    extras = [message.additional_kwargs.get(key) for key in _SPOKEN_EXTRAS]
    return {"content": texts, "data": [call["args"] for call in calls], "id": message.name, "messages": extras}


def _rebuild(message: BaseMessage, redacted: dict[str, Json]) -> BaseMessage:
    texts, is_ours = iter(redacted["content"]), RESTORED in message.response_metadata
    # A provider's own copies of calls are made again from `tool_calls`. Another model's thinking saw real values.
    content = (
        next(texts)
        if isinstance(message.content, str)
        else [
            _rebuild_text(block, next(texts)) if _type_of(block) in _TEXT_BLOCKS else block
            for block in message.content
            if _type_of(block) in _TEXT_BLOCKS or (is_ours and _type_of(block) in _THINKING_BLOCKS)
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
    return {key: block[key] for key in ("type", "id", "cache_control", "mime_type") if key in block} | {"text": text}


def _mark_values(text: str, labels: dict[str, str]) -> list[Mark]:
    """Where values stand that were put into a reply, however little they look like private ones there."""
    forms = {
        form: label for value, label in labels.items() for form in (value, json.dumps(value, ensure_ascii=False)[1:-1])
    }
    places = (
        (re.finditer(rf"(?<![A-Za-z0-9]){re.escape(form)}(?![A-Za-z0-9])", text), label)
        for form, label in forms.items()
    )
    return [(*found.span(), label) for own, label in places for found in own]
