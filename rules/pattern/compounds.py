"""A second reading of tokens that glue several things together, such as guest-Ms, Ms_Roe.pdf or Tel.5550149987."""

from itertools import filterfalse

import numpy as np
import regex

from macgraph.rules.pattern.language import Pattern
from macgraph.rules.pattern.matching import match_pattern
from macgraph.rules.pattern.places import Places, positions_in, stretches
from macgraph.rules.pattern.row import Row
from macgraph.state.example import Range

AROUND = 16  # tokens that are read again on each side
SHORTEST_BESIDE_LETTERS, SHORTEST_IN_A_LIST = 7, 5  # digits of a number that can be marked by itself

_PIECE = regex.compile(
    r"""(?x)
      (?<!\d[\-/.]?)(?:1[89]|20)\d\d(?=[\-–/](?:\d{1,2}|(?:1[89]|20)\d\d)(?![\d/.\-]))  # a year that ends a date
    | \d{1,3}+(?:,\d{3}(?!\d))++(?:\.\d++)?(?![\-/])
    | \d++(?:[\-/.]\d++)*+
    | [\p{L}\p{M}]++(?:['’][\p{L}\p{M}]++)*+
    """
)
_YEARS = regex.compile(r"\d{4}[\-/]\d{4}")

_Piece = tuple[int, int, bool]  # its range in the token, and whether it can be marked by itself


def _split_compound(word: str) -> list[_Piece]:
    """Split a compound token into pieces. Empty for a simple token, or an ordinary word with a hyphen."""
    if word.islower() and word.replace("-", "").isalpha():
        return []
    found = list(_PIECE.finditer(word, concurrent=False))
    if len(found) < 2 or (word.endswith(".") and word.isupper()):
        return []
    shortest = SHORTEST_BESIDE_LETTERS if any(map(str.isalpha, word)) else SHORTEST_IN_A_LIST
    are_apart = "–" in word or bool(_YEARS.fullmatch(word))
    return [(*piece.span(), are_apart or sum(map(str.isdigit, piece[0])) >= shortest) for piece in found]


class Compounds:
    """Finds the further matches that take in a piece of a compound, and are more than a lone part of a code."""

    def __init__(self, row: Row) -> None:
        mixed = filterfalse(str.isdecimal, filterfalse(str.isalpha, row.distinct))
        cut = {word: pieces for word in mixed if (pieces := _split_compound(word))}
        places = set(positions_in(row.mask_of(np.fromiter(map(cut.__contains__, row.distinct), bool))))
        self._pieces, self._free_pieces = set[int](), set[int]()
        words: list[str] = []
        starts: list[int] = []
        ends: list[int] = []
        for first, stop in _find_windows(row, sorted(places)):
            for at in range(first, stop):
                word, offset = row.words[at], row.starts[at]
                for start, end, is_free in cut.get(word) or [(0, len(word), False)]:
                    if at in places:
                        self._pieces.add(len(words))
                    if is_free:
                        self._free_pieces.add(len(words))
                    words.append(word[start:end])
                    starts.append(offset + start)
                    ends.append(offset + end)
            words.append("")
            starts.append(ends[-1])
            ends.append(ends[-1])
        self._row = Row("", words, starts, ends) if words else None

    def find(self, pattern: Pattern) -> list[Range]:
        if self._row is None:
            return []
        is_lone = sum(not (slot.optional or slot.negated) for slot in pattern.slots) == 1
        found: Places = match_pattern(self._row, pattern) if self._free_pieces or not is_lone else {}
        return [
            self._row.range_of(first, length)
            for first, length in stretches(found)
            if (first in self._free_pieces if is_lone else self._overlaps_piece(first, length, pattern))
        ]

    def _overlaps_piece(self, first: int, length: int, pattern: Pattern) -> bool:
        return not self._pieces.isdisjoint(range(first - len(pattern.before), first + length + len(pattern.after)))


def _find_windows(row: Row, places: list[int]) -> list[Range]:
    """The token windows around these positions, within their paragraphs, merged where they meet."""
    joined: list[Range] = []
    for at in places:
        first, stop = at, at + 1
        while first > max(0, at - AROUND) and row.words[first - 1]:
            first -= 1
        while stop <= at + AROUND and row.words[stop]:
            stop += 1
        joined.append((joined.pop()[0] if joined and joined[-1][1] >= first else first, stop))
    return joined
