"""Tables within a text: drawn with bars, delimited, or in HTML. They may be cut short, or stand in prose."""

import re
from collections.abc import Iterator
from itertools import combinations

from macgraph.documents.field_names import is_bare_label, read_label
from macgraph.documents.headings import Headings
from macgraph.documents.text_literals import find_literal_cells
from macgraph.documents.wrapping import CARD_OR_CALENDAR
from macgraph.state.example import Cell, Range

_BAR, _GAP = "[|│┃║]", r"(?<=\S)  +(?=\S)"
_NEXT_LINE = re.compile(r"\n(?<!\n\n)(?!\n)")
_RULE = re.compile(r"[ |+:]*+[\-=─-╿][ |+:\-=─-╿]*+\r?(?:\n|\Z)")
_STRING_START = re.compile(r"""[^\n]*["']: ?["']""")
_STRING_END = re.compile(r"""["'](?:\s*+[}\]]|,\s*+["']\w+["']:)|\Z""")
_COPY = re.compile(r"COPY [^\n(]+\(([^\n]+)\) FROM stdin;")  # as pg_dump writes a table
_VCARD_PHONE = re.compile(r"(?i)TEL;[^:\n]{1,100}:([^\r\n]+)")
_HTML_CELL = re.compile(r"(?i)<[td]d\b")
# One column, as psql draws it or as a list of numbers
_COLUMN = re.compile(r"(?m) ?(\w[\w ]{1,40}+)\r?\n(?:-++\r?\n(?: \S.*+\n?)++|(?:\d[\d\- ]*+\r?$\n?)++)")
_ROW = re.compile(r"[^\s\-].*")
_TWO_LINES = re.compile(
    r"\n(?=[ \t#]*+(?P<label>[^\W\d](?:[\w\-'’()./]| (?=\w|\()){1,40}+)[ \t*]*+(?:[ \t]*+\r?\n){1,3}"
    r"[ \t]*+(?P<value>\S++(?: \S++){0,7}+)[ \t\r]*+(?![^\n]))"
)
# Another label, a sentence, a remark, a rule, code, or a button.
_NO_ANSWER = re.compile(
    r"""(?x):(?:[ ]|$) | [ ].*[.?,;]$ | ^[(\[<{\-=*#•].*[ )\]>}]|^\W+$ | [ ]=[ ] | ^(?:FROM|WHERE)\b
    | ^(?=[A-Z])(?i:submit|(?:sign|log)[ ]?(?:in|up|on|out)|forgot|remember|keep[ ]me|show|hide|cancel|continue|next
        |back|save|ok|reset|change|confirm|enter|choose|click|please|you|your)\b
    | ^(?i:must|should|at[ ]least|required|optional|is|was)\b"""
)
_SHORT_NAME = re.compile(r"(?:[\w#/\-]+(?: [\w#/\-]+)?)?")
_CELL = r' *+(?:"(?P<quoted>(?:[^"]|""){0,2000})" *?|(?P<bare>(?:\\\||.)*?))'
_CELLS = {each: re.compile(rf"{_CELL}(?:(?P<more>{each})|\r?(?m:$))") for each in (_BAR, "\t", ";", ",", _GAP)}


def find_cells(text: str) -> list[Cell]:
    """Lines are to end in a line feed."""
    cells = [*_read_tables(text)] if text.count("\n") > 2 * text.count("\n\n") else []
    cells += find_literal_cells(text)
    if "<" in text and _HTML_CELL.search(text):
        from macgraph.documents.html_labels import find_markup_cells

        cells += find_markup_cells(text)
    if "TEL;" in text or CARD_OR_CALENDAR.search(text):
        cells += (Cell(*phone.span(1), ("TEL",)) for phone in _VCARD_PHONE.finditer(text))
    return cells


def find_answers(text: str, cells: list[Cell]) -> list[Cell]:
    """The lines below a label that stands alone, as in a form. A table's header, or one of its cells, is neither."""
    pairs = [pair for pair in _TWO_LINES.finditer(f"\n\n{text}") if is_bare_label(pair["label"])]
    if not pairs:
        return []
    starts, ends = {cell.start for cell in cells}, {cell.end for cell in cells}
    names, found = {name for cell in cells for name in cell.headings}, []
    for pair in pairs:
        value, (start, end) = pair["value"], (at - 2 for at in pair.span("value"))
        is_a_label = value[0].isupper() and _is_name(value) and all(_is_name(w) for w in value.split() if len(w) > 3)
        is_explained = start in starts or pair.end("label") - 2 in ends or value in names
        words = pair["label"].split()
        is_explained |= sum(" ".join(words[a:b]) in names for a, b in combinations(range(len(words) + 1), 2)) > 1
        is_wrapped = pair["label"].islower() and text[max(0, pair.start() - 3) : pair.start() - 2].strip()
        if not (is_explained or is_wrapped or is_a_label or _NO_ANSWER.search(value)):
            found.append(Cell(start, end, (pair["label"],)))
    return found


def _is_name(text: str) -> bool:
    return bool((label := read_label(text)) and label.is_name)


def _read_tables(text: str) -> Iterator[Cell]:
    at = string_end = 0
    while following := _NEXT_LINE.search(text, at):
        start, at = text.rfind("\n", 0, following.start()) + 1, following.end()
        if string := _STRING_START.match(text, start):  # a table in a JSON string ends with it
            start = string.end()
            string_end = string_end if start < string_end else next(_STRING_END.finditer(text, start)).start()
        stop = string_end if start < string_end else len(text)
        column = _COLUMN.match(text, start, stop)
        if column and (name := read_label(column[1])) and name.is_specific and not name.is_amount:
            yield from (Cell(*row.span(), (name.text,)) for row in _ROW.finditer(text, at, column.end()))
            at = column.end() - 1
            continue
        headings, width = Headings(), 0
        if copy := _COPY.match(text, start):
            headings.of_row(copy[1].split(", "))
        delimiter, start = ("\t", at) if copy else _find_header(text, start, at)
        while delimiter and start < stop:
            if rule := _RULE.match(text, start, stop):
                start, at = rule.end(), max(at, rule.end())
                continue
            after_gap = text.startswith(("\n", "\r\n"), start) and delimiter in ",;\t"
            places, end = _split_row(text, text.index("\n", start) + 1 if after_gap else start, stop, delimiter)
            signs_of_prose = after_gap, len(places) != width, text.startswith((", ", "; "), places[0][1])
            if len(places) < 2 or (width and sum(signs_of_prose) > 1):
                break
            if len(places) == width + 1 and delimiter == _GAP:  # a data frame's index has no name
                del places[0]
            for place, own in zip(places, headings.of_row([text[slice(*each)] for each in places]), strict=True):
                yield from [Cell(*place, tuple(own))] if own and place[0] < place[1] else ()
            start, at, width = end, max(at, end), width or len(places)


def _find_header(text: str, start: int, below: int) -> tuple[str, int]:
    """A table's delimiter and where its header starts, if this line is one. Prose and code have commas too."""
    line, is_ruled = text[start:below], _RULE.match(text, below)
    for delimiter in (each for each in _CELLS if re.search(each, line)):
        if delimiter == _BAR and (is_ruled or re.match(_BAR, line.lstrip())):
            return delimiter, start
        for first in dict.fromkeys((start + line.rfind(": ") + 2 if ": " in line else start, start)):
            texts = [each.strip(' "\r\n') for each in re.split(delimiter, text[first:below])]
            names = [label for label in map(read_label, texts) if label and label.is_name]
            if sum(map(bool, texts)) < 2 or not any(label.is_specific for label in names):
                continue
            is_plain = all(map(_SHORT_NAME.fullmatch, texts))
            if f"{delimiter} " not in text[first:below] and (is_plain or 2 * len(names) > len(texts)):
                return delimiter, first
            is_alike = len(_split_row(text, below, len(text), delimiter)[0]) == len(texts) and all(texts)
            if is_plain and is_alike and 2 * len(names) > len(texts) and not line.lower().startswith("select "):
                return delimiter, first
    return "", start


def _split_row(text: str, at: int, stop: int, delimiter: str) -> tuple[list[Range], int]:
    """The ranges of a row's cells, and where the next line starts."""
    places = []
    while found := _CELLS[delimiter].match(text, at, stop):
        part, at = "bare" if found["quoted"] is None else "quoted", found.end()
        places.append((found.start(part), found.start(part) + len(found[part].rstrip())))
        if not found["more"]:
            break
    return places, text.find("\n", at, stop) + 1 or stop
