"""Formulas. Rules read their constants, and their references follow the sheets and ranges that are renamed."""

import re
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


class Formulas:
    def __init__(self, document: Document) -> None:
        self.sheets: dict[str, Element] = {}  # by their old names
        self._names: dict[str, tuple[int, Piece]] = {}
        self._add = cache(document.add_text)  # so that a constant is the same piece when it is read and written

    def define(self, name: str) -> None:
        is_built_in = name.startswith(("_xl", "Z_"))
        self._names.setdefault(name.lower(), (len(self._names), Piece(name) if is_built_in else self._add(name)))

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
            return '"{}"'.format(",".join(piece.new for piece in pieces)[:_LONGEST_STRING].replace('"', '""'))

        new = _TOKEN.sub(rewrite_token, formula)
        return "#REF!" if "reference" in marked else new, bool(marked)
