"""The native record: {"id", "text", "spans": [{"start", "end", "label"}]}, one to a line or in a JSON list."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from macgraph.state.errors import InputError
from macgraph.state.example import Example, Json, Span, document_of

SHAPE = '{"text": "...", "spans": [{"start": 0, "end": 4}]}'
_LINE_BREAK = re.compile(r"\r\n|\r|\n")  # not splitlines(), which also cuts at characters that JSON strings may hold
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def is_json_list(content: str) -> bool:
    return content.lstrip().startswith("[")


def records(content: str, path: Path) -> Iterator[tuple[str, Json]]:
    """Each record, with the words that tell a user where it is."""
    if is_json_list(content):
        for number, record in enumerate(_parse(content, path, 1), 1):
            yield f"{path}, record {number}", record
        return
    for number, line in enumerate(_LINE_BREAK.split(content), 1):
        # Files that were joined end to end keep a BOM at each joint.
        if line := line.lstrip("\ufeff").strip():
            yield f"{path}, line {number}", _parse(line, path, number)


def _parse(text: str, path: Path, first_line: int) -> Json:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        cause = getattr(error, "msg", "nested too deeply or a number too long")
        raise InputError(f"{path}, line {line}: not valid JSON ({cause}); each line should be like {SHAPE}.") from None


def to_example(record: Json, where: str, number: int, labelled: bool) -> Example:
    if not isinstance(record, Mapping):
        raise InputError(f"{where}: a record must be an object like {SHAPE}.")
    fields = _any_case(record)
    text = fields.get("text")
    if not isinstance(text, str):
        raise InputError(f'{where}: "text" is missing or is not a string; give each record its text.')
    spans = _spans(fields.get("spans"), text, where) if labelled else ()

    given_id = _name(fields.get("id"))
    if "document" in fields:
        document = _name(fields["document"])
    else:
        document = _name(fields.get("doc_id")) or (given_id and document_of(given_id))
    # Half an emoji cannot be sent to a model; its stand-in has the same length, so offsets hold.
    return Example(given_id or str(number), _LONE_SURROGATE.sub("\ufffd", text), spans, document, dict(record))


def _any_case(record: Mapping[Json, Json]) -> dict[str, Json]:
    return {str(key).strip().lower(): value for key, value in record.items()} | dict(record)


def _name(value: Json) -> str | None:
    return None if value is None or value == "" else _LONE_SURROGATE.sub("\ufffd", str(value))


def _spans(given: Json, text: str, where: str) -> tuple[Span, ...]:
    if not isinstance(given, list | tuple):
        raise InputError(f'{where}: "spans" is missing or is not a list; write "spans": [] for a text with none.')
    return tuple(sorted({_span(span, text, where) for span in given}))


def _span(given: Json, text: str, where: str) -> Span:
    fields = _any_case(given) if isinstance(given, Mapping) else {}
    start, end = _offset(fields.get("start")), _offset(fields.get("end"))
    if start is None or end is None:
        raise InputError(f'{where}: a span lacks a whole-number "start" or "end"; write it like {SHAPE}.')
    if not 0 <= start < end <= len(text):
        raise InputError(
            f"{where}: span {start}-{end} is empty or outside the text of {len(text)} characters; "
            "count offsets in characters from 0, with the end exclusive."
        )
    marked = text[start:end]
    if marked.isspace():
        raise InputError(f"{where}: span {start}-{end} holds only spaces; mend its offsets or remove it.")
    if isinstance(quoted := fields.get("text"), str) and quoted.split() != marked.split():
        raise InputError(f'{where}: the offsets {start}-{end} do not hold that span\'s own "text"; mend the offsets.')
    return Span(start, end, (_name(fields.get("label")) or "").strip())


def _offset(value: Json) -> int | None:
    """Spreadsheets and data frames write 4 as 4.0 or "4"."""
    return int(float(value)) if re.fullmatch(r"-?[0-9]{1,15}(\.0*)?", str(value).strip()) else None
