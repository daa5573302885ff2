"""What the finders share. Each looks closely only where a quick search has found something."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import regex

from macgraph.documents.escapes import LINK_SPACE
from macgraph.rules.pattern.identifiers.cues import NO_CUE, Cue, read_headings, read_words_before
from macgraph.state.example import Range

DATE = re.compile(
    r"(?:[0-9]{1,2}([./\-])[0-9]{1,2}\1(?:19|20)[0-9]{2}|(?:19|20)[0-9]{2}([./\-])[01][0-9]\2[0-3][0-9])\b"
    r"|[0-3][0-9]\.[01][0-9]\.[0-9]{2} [0-2][0-9][.:]|[01][0-9]\.?[03]0 ?[\-–] ?[12][0-9]\.?[03]0(?![ .\-]?[0-9])"
)
_LONG_NUMBER = re.compile(r"[0-9](?:[ ().\-/–—]{0,3}+[0-9]){6,}+")
# Back to a number or a new line, unless a sentence is only wrapped there.
_WORDS_BEFORE = regex.compile(r"(?r)(?:[^\0\n\d]++\n(?=[a-z]))?[^\0\n\d]*+(?:\d(?=\W?:))?[^\p{L}\d\0]*+")
_GLUED_BEFORE = re.compile(r"(?:[A-Za-z0-9]|[0-9][.])\Z")
_GLUED_AFTER = re.compile(r"[A-Za-z0-9]|[.](?!0\b)[0-9]")  # a data frame writes 12 as 12.0
_IN_A_LIST = re.compile(r"""["']?(?:[,;]? (?:and|or|&) |[,;]\s*|\s*\n\s*(?:[\-*•]|\d\d?[.)]) )["'+(]{0,3}""")
_UNIT = re.compile(
    r" ?(?:[mµunp]?(?:g|mol|Eq|I?U)/|(?:mg|kg|km|m[lL]|[mn]s|mmHg|bpm|bytes|units|(?:USD|EUR)(?! \d)|dollars)\b)"
)
# How other numbers are written. No cue makes one of 212-555-0187 or of a card's four groups, nor a sum of 16 digits.
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(?:[ .][0-9]{3})+")
_MEASURE = rf"[1-9][0-9]{{0,13}}(?:\.[0-9]+)?|{_THOUSANDS.pattern}"
_CODE = r"[0-9]+(?:[.\-][0-9]+)?|[1-9][0-9]{0,2}(?:[ \-][0-9]{3})+|[0-9]{4}(?:[ \-][0-9]{4}){2}"
_FORMS = {
    "measure": re.compile(rf"{_MEASURE}|[1-9][0-9](?: [1-9][0-9])+"),  # or several readings
    "vague_measure": re.compile(_MEASURE),
    "code": re.compile(_CODE),
    "vague_code": re.compile(rf"(?!0[1-9])(?:{_CODE})"),  # with one 0 first, it may be a phone
}


class Number(NamedTuple):
    start: int
    end: int
    kinds: frozenset[str]  # that it is said to be
    is_other: bool  # it is said to be something else, which stops a guess from its shape
    is_surely_other: bool  # and so clearly that right check digits are taken for chance


class Scan:
    """A view's text with its cells by their headings, and what several finders need to know of it."""

    def __init__(self, text: str, cells: Mapping[tuple[str, ...], Iterable[Range]]) -> None:
        self.with_links, self.text = text, text.replace(LINK_SPACE, " ")
        cued = [(cue, places) for headings, places in cells.items() if (cue := read_headings(headings)) != NO_CUE]
        self.cells = sorted((start, end, cue) for cue, places in cued for start, end in places)
        self._starts = [start for start, _, _ in self.cells]

    @cached_property
    def lower(self) -> str:
        """The text in lower case, with the same offsets."""
        return self.text.replace("İ", "I").lower()

    @cached_property
    def long_numbers(self) -> list[Number]:
        """Runs of seven digits or more, with the signs that group them."""
        return list(self.read_numbers(found.span() for found in _LONG_NUMBER.finditer(self.text)))

    def read_numbers(self, places: Iterable[Range]) -> Iterator[Number]:
        """Find what each number is said to be. In a list, the cue of the first goes for the rest."""
        text, cue, reached, length = self.text, NO_CUE, 0, 0
        for start, end in places:
            is_alike = cue.hinted or (cue.other and abs(end - start - length) <= 1)
            if not (is_alike and _IN_A_LIST.fullmatch(text, reached, start)):
                words = _WORDS_BEFORE.match(text, max(0, start - 60), start)
                cue = read_words_before(words[0] if words else "")
            reached, length, headed = end, end - start, self._read_cell(start, end)
            kinds, other = headed.hinted if headed.other else cue.hinted | headed.hinted, headed.other or cue.other
            other = "measure" if _UNIT.match(text, end) else other
            is_other = bool(other and text[start - 1 : start] != "+" and _FORMS[other].fullmatch(text, start, end))
            is_a_sum = other == "vague_measure" and bool(_THOUSANDS.fullmatch(text, start, end))
            yield Number(start, end, kinds, is_other, is_other and (is_a_sum or not other.startswith("vague")))

    def _read_cell(self, start: int, end: int) -> Cue:
        """The cue of the cell that holds a range. A column of totals says nothing of a number in a remark."""
        if not (at := bisect_right(self._starts, start)) or (cell := self.cells[at - 1])[1] <= start:
            return NO_CUE
        return cell[2] if start - cell[0] + cell[1] - end <= 4 else cell[2]._replace(other="")


def find_occurrences(text: str, *words: str) -> Iterator[int]:
    for word in words:
        at = text.find(word) if word[-1] in text else -1  # one character is far quicker to seek
        while at >= 0:
            yield at
            at = text.find(word, at + len(word))


def stands_alone(text: str, start: int, end: int) -> bool:
    """Whether a range is no part of a longer code or of a decimal number."""
    return not (_GLUED_BEFORE.search(text, max(0, start - 2), start) or _GLUED_AFTER.match(text, end))


def digits_of(written: str) -> str:
    return "".join(filter(str.isdecimal, written))
