"""Formulas. Rules read their constants, and their references follow the sheets and ranges that are renamed."""

import re
from collections.abc import Collection
from functools import cache

from macgraph.documents.document import Document, Piece
from macgraph.documents.office.numbers import Source
from macgraph.documents.tree_text import Element

_TOKEN = re.compile(
    r""""(?P<string>(?:[^"]|"")*+)"|'(?P<quoted>(?:[^']|'')++)'!|(?P<sheet>[\w.]++)!
    |\[(?!\d+\])(?P<column>[^\[\]\#]++)\]|DATE\((?P<date>\d{4},\ ?\d\d?,\ ?\d\d?)\)
    |[\w.]++\(|\$?[A-Z]{1,3}\$?\d++(?![\w.])|\$?\d++:\$?\d++|(?i:true|false)\b  # functions, cells and rows
    |(?P<word>[\w.]++)""",
    re.VERBOSE,
)
_SHORTEST_WORD = 4  # a smaller number is a factor or a length, and a shorter word a column
_LONGEST_STRING = 255
_FACTOR = re.compile(r"(?<=[*/^])|[\d.]++[*/^%]")
_COMPARED = re.compile(r"(?<![^=])|(?<=<>)")


class Formulas:
    def __init__(self, document: Document) -> None:
        self.sheets: dict[str, Element] = {}  # by their old names
        self.redacted: dict[str, str] = {}  # once the cells are marked: the new text of each, by what it showed
        self.styles: Collection[Source] = ()
        self._names: dict[str, tuple[int, Piece]] = {}
        self._add = cache(document.add_text)  # so that a constant is the same piece when it is read and written

    def define(self, name: str) -> None:
        is_built_in = name.startswith(("_xl", "Z_"))
        self._names.setdefault(name.lower(), (len(self._names), Piece(name) if is_built_in else self._add(name)))

    def find_redacted(self, number: str) -> str | None:
        """The new text of a cell that held this number. Rules cannot tell 26056 for a date, or 417 for a room."""
        shown = (style.show(number) for style in self.styles) if self.redacted and number[:1].isdecimal() else ()
        return next((self.redacted[each] for each in shown if each in self.redacted), None)

    def rewrite(self, formula: str, source: Source, is_list: bool = False) -> tuple[str, bool]:
        """The formula as it now is, and whether a constant in it was marked. The first call reads it."""
        marked: set[str | None] = set()

        def rewrite_token(token: re.Match[str]) -> str:
            kind, text = token.lastgroup, token[token.lastgroup or 0]
            if kind in ("quoted", "sheet") and (old := text.replace("''", "'")) in self.sheets:
                new = self.sheets[old].get("name", "")
                return token[0] if new == old else "'{}'!".format(new.replace("'", "''"))
            if kind == "word" and text.lower() in self._names:
                number, name = self._names[text.lower()]
                return re.sub(r"\W+", "_", f"_{name.new}_{number}") if name.replacements else text
            if kind in ("word", "string") and _may_be_a_copy(token) and (copy := self.find_redacted(text)):
                marked.add("value")
                return _quote(copy)
            if not kind or (kind == "word" and len(text) < _SHORTEST_WORD):
                return token[0]
            if kind == "date":
                text = "{}-{:02}-{:02}".format(*map(int, text.split(",")))
            is_value = kind in ("string", "date") or text[0].isdecimal()
            shown = source.show(text) if kind == "word" else text.replace('""', '"')
            pieces = [self._add(item, source.headings * is_value) for item in shown.split(",", -is_list)]
            if not any(piece.replacements for piece in pieces):
                return token[0]
            marked.add("value" if is_value else "reference")
            return _quote(",".join(piece.new for piece in pieces))

        new = _TOKEN.sub(rewrite_token, formula)
        return "#REF!" if "reference" in marked else new, bool(marked)


def _may_be_a_copy(token: re.Match[str]) -> bool:
    """Whether a number may stand for a cell's. The 12 of =A1*12 or =LEFT(A1,12) is no room, but that of A1=12 is."""
    if len(token[0]) < 3 or token[0].endswith("00"):  # among many cells, some will equal any limit
        return len(token[0]) > 1 and bool(_COMPARED.match(token.string, token.start()))
    return not _FACTOR.match(token.string, token.start())


def _quote(text: str) -> str:
    return '"{}"'.format(text[:_LONGEST_STRING].replace('"', '""'))
