"""The tokens of some texts in one row, and where in it each option of a pattern fits."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, count, pairwise
from typing import TypeVar

import numpy as np

from macgraph.rules.everyday_words import is_never_a_name
from macgraph.rules.pattern.identifiers import IDENTIFIERS, find_identifiers
from macgraph.rules.pattern.identifiers.scanning import Scan
from macgraph.rules.pattern.places import Places, bits, union
from macgraph.rules.pattern.tokens import PARTICLES, TITLES, gaps_and_tokens, is_word, key_of, kinds_of
from macgraph.state.example import Range

LONGEST_NAME = 8  # in tokens
LONGEST_ROW = 250_000  # characters of one text. Their tokens take 40 times as many bytes.
ANY = "any"  # for the search alone: it is not a kind that a pattern can name
# No view holds a NUL, so nothing is found across it.
BETWEEN_TEXTS = "\n\n\0\n\n"

Stretch = tuple[int, int]  # its first token and its length
_Value = TypeVar("_Value")

_LONE_LINE_BREAK = re.compile(r"\n(?<!\n\n)(?!\n)")
_PARAGRAPH_END = re.compile(r"(?<![:\s])\n\n")
_PREFIXED_NAME = re.compile(r"(?:[ae]l-|[dl]['’]|mc|van-)[^\W\d]", re.IGNORECASE)
_NAME_WORD, _TITLE, _PARTICLE = "name word", "title word", "name particle"
_LISTED = dict.fromkeys(TITLES, (_TITLE,)) | dict.fromkeys(PARTICLES, (_PARTICLE,))


@lru_cache(maxsize=16384)  # about the words of one block; a larger cache makes a long job slower
def _kinds_for(word: str) -> tuple[str, ...]:
    """The options that match a token, but for the word itself."""
    if word in ("", "\0"):
        return ()
    kinds = kinds_of(word)
    is_name_word = (word[0].isupper() or _is_prefixed_name(word)) if kinds[-1:] == ("word",) else "initials" in kinds
    kinds += (ANY, *_LISTED.get(key_of(word), ()))
    return (*kinds, _NAME_WORD) if is_name_word else kinds


def _is_prefixed_name(word: str) -> bool:
    return not word.islower() and bool(_PREFIXED_NAME.match(word))


def _number(values: Iterable[_Value]) -> tuple[dict[_Value, int], np.ndarray]:
    """Number the distinct values in the order met. Returns those, and the number of every value."""
    distinct: defaultdict[_Value, int] = defaultdict(count().__next__)
    numbers = np.fromiter(map(distinct.__getitem__, values), np.intp)
    return dict(distinct), numbers


class Row:
    """The tokens of joined texts, indexed by option. Offsets are those of `text`; an empty token ends each text."""

    def __init__(self, text: str, words: list[str], starts: Sequence[int], ends: Sequence[int]) -> None:
        self.text, self.words, self.starts, self.ends = text, words, starts, ends
        self.distinct, self._word_numbers = _number(words)
        self._keys, self._key_numbers = _number(map(key_of, self.distinct))
        self._kinds, self._kind_numbers = _number(map(_kinds_for, self.distinct))
        self.locate_concept: Callable[[str], Iterable[Range]] = lambda name: ()
        self.locate_identifier: Callable[[str], Iterable[Range]] = lambda kind: find_identifiers(kind, Scan(text, {}))
        self._masks: dict[str, int] = {}
        self._places: dict[str, Places] = {}
        self._identifiers: dict[str, dict[Stretch, list[Range]]] = {}

    def fitting(self, options: Iterable[str]) -> int:
        """The single tokens that any of the options matches."""
        fitting = 0
        for option in options:
            if (mask := self._masks.get(option)) is None:
                mask = self._masks[option] = self._find_fitting(key_of(option))
            fitting |= mask
        return fitting

    def mask_of(self, is_wanted: np.ndarray) -> int:
        """The tokens of some words, given a truth value for each distinct word."""
        return int.from_bytes(np.packbits(is_wanted.take(self._word_numbers), bitorder="little").tobytes(), "little")

    def places(self, options: Sequence[str]) -> Places:
        """The stretches that any of the options matches. Names, titles and identifiers can take several tokens."""
        for option in options:
            if option not in self._places:
                self._places[option] = self._find_places(option)
        return self._places[options[0]] if len(options) == 1 else union(*map(self._places.__getitem__, options))

    def identifiers(self, kind: str) -> dict[Stretch, list[Range]]:
        """The ranges of one kind of identifier, by the tokens that they lie in. One may start or end in a token."""
        if kind not in self._identifiers:
            found = self._identifiers[kind] = defaultdict(list)
            for start, end in self.within(self.locate_identifier(kind)):
                found[self.stretch_around((start, end))].append((start, end))
        return self._identifiers[kind]

    @cached_property
    def new_lines(self) -> int:
        """The tokens that start a line which does not read as the rest of the line above, as in a signature."""
        breaks = _LONE_LINE_BREAK.finditer(self.text, self.starts[0], self.ends[-1])
        firsts = sorted({bisect_left(self.starts, found.end()) for found in breaks} - {len(self.words)})
        fresh: set[int] = set()
        for above, first in zip([0, *firsts], firsts, strict=False):
            word, line_above = self.words[first], self.words[max(above, first - LONGEST_NAME - 1) : first]
            opens = word.istitle() and len(word) > 2 and is_never_a_name(word) and word.lower() not in PARTICLES
            is_a_heading = self.words[first + 1 : first + 2] == [":"]
            follows_a_run_on = above > 0 and above not in fresh and self.words[above - 1].istitle()
            if opens or is_a_heading or (follows_a_run_on and all(map(str.istitle, line_above))):
                fresh.add(first)
        return bits(fresh, len(self.words))

    def within(self, places: Iterable[Range]) -> list[Range]:
        first, last = self.starts[0], self.ends[-1]
        return [place for place in places if first < place[1] and place[0] < last]

    def range_of(self, first: int, length: int) -> Range:
        return self.starts[first], self.ends[first + length - 1]

    def stretch_around(self, place: Range) -> Stretch:
        first = bisect_right(self.ends, place[0])
        return first, bisect_left(self.starts, place[1]) - first

    def _find_fitting(self, option: str) -> int:
        if is_word(option):
            number = self._keys.get(option[1:-1])
            return 0 if number is None else self.mask_of(self._key_numbers == number)
        fits = [option in kinds for kinds in self._kinds]
        return self.mask_of(np.array(fits).take(self._kind_numbers)) if any(fits) else 0

    def _find_places(self, option: str) -> Places:
        if option == "name":
            return self._find_names()
        if (is_concept := option.startswith("@")) or option in IDENTIFIERS:
            firsts: defaultdict[int, list[int]] = defaultdict(list)
            named = self.within(self.locate_concept(option[1:])) if is_concept else ()
            for first, length in map(self.stretch_around, named) if is_concept else self.identifiers(option):
                firsts[length].append(first)
            found = {length: bits(each, len(self.words)) for length, each in firsts.items()}
            return union(found, {1: self.fitting([option])})
        single = self.fitting([_TITLE if option == "title" else option])
        if option == "title" or key_of(option)[1:-1] in TITLES:
            return {1: single, 2: single & self.fitting(['"."']) >> 1}
        return {1: single}

    def _find_names(self) -> Places:
        """Find names: capitalised words and initials, with particles such as "van der". "I" does not end one."""
        last = self.fitting([_NAME_WORD])
        inner = last | self.fitting([_PARTICLE])
        last &= ~self.fitting(['"I"'])
        found, running = {1: last}, inner
        for length in range(1, LONGEST_NAME):
            running &= (inner & ~self.new_lines) >> length
            if whole := running & last >> length:
                found[length + 1] = whole
        return found


def row_of(text: str, start: int = 0, stop: int | None = None) -> Row:
    pieces = gaps_and_tokens(text[start:stop])
    pieces.append("")
    ends = (start + np.fromiter(map(len, pieces), np.intp, len(pieces)).cumsum()).data
    return Row(text, list(map(str.strip, pieces[1::2])), ends[::2], ends[1::2])


class Texts:
    """Several texts in one row, so that one operation on bits searches them all."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.joined = BETWEEN_TEXTS.join(texts)
        self.offsets = list(accumulate((len(text) + len(BETWEEN_TEXTS) for text in texts), initial=0))

    @cached_property
    def row(self) -> Row:
        return row_of(self.joined)

    def iter_rows(self) -> Iterator[Row]:
        """The row, or if a text is very long its parts in turn. They end at blank lines, which no pattern crosses."""
        if all(end - start <= LONGEST_ROW for start, end in pairwise(self.offsets)):
            yield self.row
            return
        start = 0
        while start < len(self.joined):
            found = _PARAGRAPH_END.search(self.joined, start + LONGEST_ROW)
            stop = found.end() if found else len(self.joined)
            yield row_of(self.joined, start, stop)
            start = stop

    @cached_property
    def firsts(self) -> list[int]:
        """The first token of each text, and where a further one would be."""
        return [bisect_left(self.row.starts, offset) for offset in self.offsets]

    def stretch_of(self, text: int, place: Range) -> Stretch | None:
        """The tokens of a range in one of the texts, or None if it cuts a token."""
        joined = self.offsets[text] + place[0], self.offsets[text] + place[1]
        first, length = self.row.stretch_around(joined)
        return (first, length) if length > 0 and self.row.range_of(first, length) == joined else None
