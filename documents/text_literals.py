"""Objects and rows within a text, as JSON, Python, JavaScript and SQL write them. They may be cut short."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from macgraph.documents.field_names import COLUMNS_KEY, ROW_KEY, is_naming_key, is_value_key
from macgraph.documents.headings import Headings
from macgraph.state.example import Cell, Range

DEEPEST_PATH = 8

_Row = list[list[Range]]  # the strings and numbers in each of its items

# The view has resolved escapes, so only a quote before a separator ends a string. One that holds JSON is looked into.
_STRING = (
    r"""(?P<quote>["'])(?![{\[]++\s*+(?:["'{]|\w+:))"""
    r"(?:(?P<string>(?:''|(?!(?P=quote)\s*+(?:[,:)}\]]|$)).)*+)(?P=quote)|.*+)"
)
_NUMBER = r"(?<![\w$.])(?P<number>[+\-]?\d[\d.]*+)(?!\w)"
_KEY = r"(?<!\w)(?P<word>[A-Za-z_]\w*+)(?=:)"
_CODE = r'(?P<code>\w(?<!Decimal)(?<!np\.int64)(?<!np\.str_)[(\[]|f(?="))'  # but not how a value prints itself
_JSON = re.compile(rf"(?:{_STRING}|{_KEY})(?P<colon>\s*+:)?|{_NUMBER}(?!:)|{_CODE}|[{{}}]|\n\n", re.DOTALL)
_JSON_START = re.compile(r"""\{\s*+(?:["']|\w+:)""")
_VALUES = re.compile(r"\)\s*+(?:VALUES?|[Vv]alues?)\s*+(?=\()")
_IN_A_ROW = re.compile(rf"{_STRING}|{_NUMBER}|(?P<opening>[(\[{{])|(?P<closing>[)\]}}])|[,;]", re.DOTALL)
_NEXT_ROW = re.compile(r"(?:\s*+,\s*+|\r?\n)(?=[(\[])")
_NAMES = re.compile(r"""[(\[]\s*+["'{]""")  # with which any header starts
_FIRST_ROW = re.compile(r"""(?:\[\s*+(?=[(\[])|(?<![^\n"'])(?=\[))(?=.\s*+(?:["'\d]|None|null))""")
_ONLY_ROW = re.compile(rf"""\b(?:{ROW_KEY.pattern})["']?: ?(?=[(\[]\s*+["'\d])""")
_COLUMNS = re.compile(rf"""\b(?:{COLUMNS_KEY.pattern})["']? ?[:=] ?[(\[]([^\[\]]{{1,20000}}?)(?:\]|(?<=["',])\))""")
_COLUMN_NAME = re.compile(r"""(?:^|,|\{[^{}]*?\b(?i:name)["']?:)\s*+(["'])(.*?)\1(?:[^{}]*+\}|(?=\s*+(?:,|$)))""")


def find_literal_cells(text: str) -> list[Cell]:
    cells = [*_read_json(text)] if "{" in text else []
    if "[" in text and _NAMES.search(text) and (in_rows := dict(_read_arrays(text))):
        paths = {(start, end): path for start, end, path in cells}
        cells = [Cell(*place, in_rows.get(place, ()) + paths.get(place, ())) for place in paths | in_rows]
    return [*cells, *_read_inserts(text)] if ")" in text else cells


@dataclass
class _Object:
    path: tuple[str, ...]
    key: str = ""
    names: list[str] = field(default_factory=list)  # the "ssn" of {"name": "ssn", "value": ...}
    values: list[Cell] = field(default_factory=list)


def _read_json(text: str) -> Iterator[Cell]:
    """Also as Python and JavaScript print it, and within a string of other JSON."""
    at = 0
    while start := _JSON_START.search(text, at):
        stack, at = [_Object(())], len(text)
        for token in _JSON.finditer(text, start.start()):
            inner, part = stack[-1], "string" if token["quote"] else "number"
            path = (inner.key, *inner.path)[:DEEPEST_PATH] if inner.key else inner.path
            if token["colon"] or token["code"]:
                inner.key = token["word"] or token["string"] or ""
            elif token[0] == "{":
                stack.append(_Object(path))
            elif token[0] == "}":
                yield from _close(stack.pop())
            elif token[part] and is_naming_key(inner.key) and len(token[part]) < 200:
                inner.names.append(token[part])
                yield from [Cell(*token.span(part), path)] if path else ()
            elif token[part] and path:
                inner.values.append(Cell(*token.span(part), path))
            if len(stack) == 1 or token[0] == "\n\n":
                at = token.end()
                break
        yield from (cell for unclosed in stack for cell in _close(unclosed))


def _close(closed: _Object) -> Iterator[Cell]:
    for start, end, (key, *path) in closed.values:
        yield Cell(start, end, (*closed.names[:3] * bool(is_value_key(key)), key, *path))


def _read_arrays(text: str) -> Iterator[tuple[Range, tuple[str, ...]]]:
    """The header is the first row, or else the last list of columns that is as wide. That may also follow."""
    listed = [(each.start(), [name for _, name in _COLUMN_NAME.findall(each[1])]) for each in _COLUMNS.finditer(text)]
    headers, at = {len(names): names for _, names in reversed(listed)}, 0
    starts = [*_FIRST_ROW.finditer(text), *(_ONLY_ROW.finditer(text) if listed else ())]
    for start, names in sorted([*listed, *((each.end(), []) for each in starts)]):
        if names:
            headers[len(names)] = names
        elif start >= at and text[start] in "([":
            (rows, at), headings = _split_rows(text, start), Headings()
            headings.of_row(headers.get(len(rows[0]), []))
            for row in rows:
                found = headings.of_row([text[slice(*item[0])] if item else "" for item in row])
                yield from ((place, tuple(own)) for item, own in zip(row, found, strict=True) for place in item if own)


def _read_inserts(text: str) -> Iterator[Cell]:
    at = 0
    while values := _VALUES.search(text, at):
        columns = text[max(at, text.rfind("(", at, values.start())) : values.start()].split(",")
        rows, at = _split_rows(text, values.end())
        for row in rows:
            for item, column in zip(row, columns, strict=False):
                yield from (Cell(*place, (column.strip(' \t\r\n(`"[]'),)) for place in item)


def _split_rows(text: str, at: int) -> tuple[list[_Row], int]:
    """The arrays or tuples that follow each other from an opening bracket, and where they end."""
    rows: list[_Row] = []
    depth = 0
    for token in _IN_A_ROW.finditer(text, at):
        if token["opening"] and not depth:
            rows.append([[]])
        elif token[0] == "," and depth == 1:
            rows[-1].append([])
        elif token[part := "string" if token["quote"] else "number"]:
            rows[-1][-1].append(token.span(part))
        at, depth = token.end(), depth + bool(token["opening"]) - bool(token["closing"])
        if token[0] == ";" or (token["closing"] and not depth and not _NEXT_ROW.match(text, at)):
            break
    return rows, at
