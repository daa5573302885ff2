"""JSON Lines, which are streamed, and JSON files, which are parsed whole."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import length_hint

from macgraph.documents import limits
from macgraph.documents.records.record import ReadContext, Record, Records, build_record, fold_keys
from macgraph.documents.text_stream import TextStream
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.state.numbers import parse_number

_DECODER = json.JSONDecoder(strict=False)
_EXACT_DECODER = json.JSONDecoder(strict=False, parse_float=parse_number)
_START = re.compile(
    r'\s*(\{\s*("[^"\n]*"\s*:|\})|\[\s*(\{\s*["}]|\]\s*$|\[?\s*"(?:[^"\\]|\\.)*+"\s*,\s*\{\s*"(?:entities|cats)))'
)
_NOT_ONE_A_LINE = re.compile(r"\s*(\[|\{[^\r\n]*(?<=[{\[,])[ \t]*[\r\n])")
_GAP = re.compile(r"[\s\ufeff]*")
_LONGEST_LITERAL = 1_000_000  # Python's parser takes hundreds of bytes for each character
WRAPPERS = ("data", "examples", "records", "rows", "items", "documents")


def looks_like_json(head: str) -> bool:
    return bool(_START.match(head))


def read_json_records(text: TextStream, reading: ReadContext | None = None) -> Records:
    """Read JSON or JSON Lines. Unlabelled documents keep their numbers as written, for `apply` to write again."""
    decoder = _EXACT_DECODER if reading and not reading.labelled else _DECODER
    whole, is_one_line = bool(reading and reading.whole), "\n" not in text.head.strip()
    if not _NOT_ONE_A_LINE.match(text.head) and not (is_one_line and text.name.lower().endswith(".json")):
        return Records("jsonl", _read_lines(text, decoder, whole), share_read=text.share_read)
    content = text.whole(limits.LONGEST_JSON, "save it as JSON Lines, one record to a line")
    values = list(iter_values(content, text.name, decoder))
    is_alone = len(values) == 1 and not text.name.lower().endswith(".jsonl")
    records = [record for value in values for record in _unwrap(value, whole, is_alone)]
    forms = {"object": values, "chat": [{"messages": value} for value in values]}
    form = next((form for form, one in forms.items() if len(one) == 1 and one == records), "json")
    is_wrapped = whole and form == "json" and is_alone and isinstance(values[0], dict)
    return replace(listed(form, records, text.name, whole=whole), wrapper=next(iter(values[0])) if is_wrapped else "")


def listed(form: str, values: Iterable[Json], name: str, unit: str = "record", whole: bool = False) -> Records:
    """Wrap Python values as a stream of records."""
    total, done = length_hint(values), 0

    def stream() -> Iterator[Record]:
        nonlocal done
        for done, value in enumerate(values, 1):
            limits.check_nesting(value, f"{name}, {unit} {done}")
            yield build_record(_from_pair(value), name, f"{unit} {done}", done, whole)

    return Records(form, stream(), share_read=lambda: done / total if total else None)


def parse_nested(cell: Json, where: str) -> Json:
    """The list or object that a string spells out as JSON, or as data frames write it. Anything else, unchanged."""
    if not isinstance(cell, str) or not cell.lstrip().startswith(("[", "{")):
        return cell
    for parse in (_DECODER.decode, _parse_literal) if len(cell) <= _LONGEST_LITERAL else (_DECODER.decode,):
        try:
            value = parse(cell.strip())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        limits.check_nesting(value, where)
        return value
    return cell


def _parse_literal(text: str) -> Json:
    with warnings.catch_warnings(action="ignore"):
        return json.loads(json.dumps(ast.literal_eval(text)))


def _read_lines(text: TextStream, decoder: json.JSONDecoder, whole: bool) -> Iterator[Record]:
    number, may_be_bare = 0, whole
    for line_number, line in enumerate(text.lines(), 1):
        # Files that were joined end to end keep a BOM at each joint.
        if not (line := line.lstrip("\ufeff").strip()):
            continue
        place = f"line {line_number}"
        try:
            value = decoder.decode(line)
        except (ValueError, RecursionError) as error:
            raise _syntax_error(error, text.name, line_number) from None
        if line.count("[") + line.count("{") > limits.DEEPEST_NESTING:
            limits.check_nesting(value, f"{text.name}, {place}")
        for source in _unwrap(value, whole, False) if number == 0 or isinstance(value, list) else (value,):
            number += 1
            yield (record := build_record(_from_pair(source), text.name, place, number, may_be_bare))
            may_be_bare = record.is_bare  # after objects, any other value is a damaged line


def iter_values(content: str, name: str, decoder: json.JSONDecoder = _EXACT_DECODER) -> Iterator[Json]:
    """Yield each top-level value: tools such as jq print one indented value after another."""
    position = 0
    while (gap := _GAP.match(content, position)) and gap.end() < len(content):
        try:
            value, position = decoder.raw_decode(content, gap.end())
        except (ValueError, RecursionError) as error:
            raise _syntax_error(error, name, getattr(error, "lineno", 1)) from None
        yield value


def _unwrap(value: Json, whole: bool, is_alone: bool) -> list[Json]:
    """The records in a value. For redaction, a chat is one, and so is an object with fields beside its list."""
    if _from_pair(value) is not value:
        return [value]
    if isinstance(value, list):
        if whole and _is_chat(value):
            return [{"messages": value}]
        return value if is_alone or not whole or all(isinstance(_from_pair(v), dict) for v in value) else [value]
    fields = fold_keys(value)
    pairs = [each for each in fields["annotations"] if each] if isinstance(fields.get("annotations"), list) else []
    if "classes" in fields and pairs and _from_pair(pairs[0]) is not pairs[0] and not whole:
        return pairs
    lists = [inner for key in WRAPPERS if isinstance(inner := fields.get(key), list) and inner]
    holds_records = len(lists) == 1 and "text" not in fields and "text" in fold_keys(lists[0][0])
    return lists[0] if holds_records and not (whole and (len(value) > 1 or not is_alone)) else [value]


def _from_pair(value: Json) -> Json:
    """spaCy's training pair, as in ("Ida rang.", {"entities": [...]}), as a record. Anything else, unchanged."""
    is_pair = isinstance(value, list | tuple) and len(value) == 2 and isinstance(value[0], str)
    if not (is_pair and isinstance(value[1], dict) and value[1].keys() & {"entities", "cats", "spans"}):
        return value
    return {"text": value[0], **{"ents" if key == "entities" else key: inner for key, inner in value[1].items()}}


def _is_chat(turns: list[Json]) -> bool:
    return bool(turns) and all(isinstance(turn, dict) and "role" in turn and "id" not in turn for turn in turns)


def _syntax_error(error: Exception, name: str, line: int) -> InputError:
    cause = getattr(error, "msg", "nested too deeply or a number too long").removesuffix(" at")
    return InputError(f'{name}, line {line}: not valid JSON ({cause}); each record should be like {{"text": "..."}}.')
