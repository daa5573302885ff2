"""Find phrases however they are spelled: by their letters and digits alone."""

import unicodedata
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache

import ahocorasick
import numpy as np
import regex

from macgraph.state.example import Range

MAX_GAP = 6  # characters between two letters of a phrase, as in ['Ms', 'Roe']
MOST_WORK_ONE_BY_ONE = 1_000_000  # phrases times characters. Above it, an automaton seeks many at once.
KEYS_PER_AUTOMATON, MOST_AUTOMATA = 10_000, 8  # one takes about 50 bytes for each character of its keys

_NOT_ALPHANUMERIC = bytes(code for code in range(128) if not chr(code).isalnum())
_IS_ALPHANUMERIC = bytes(chr(code).isalnum() for code in range(256))
_LOWER_CASE = bytes(range(256)).lower()
_LEFT_OUT = regex.compile(r"[^\p{L}\p{N}\p{M}]|[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f]")
_WITHOUT_STROKE = str.maketrans({**dict(zip("łøđðıħ", "loddih", strict=True)), "æ": "ae", "œ": "oe", "þ": "th"})
# Scripts written without spaces, and Korean, whose particles join the noun, have no edges of words to respect.
_SPACED_LETTER = r"[[\p{L}\p{M}]--[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]"
_INSIDE_A_WORD = regex.compile(
    rf"(?V1)(?<={_SPACED_LETTER})(?!(?<=\p{{Ll}})\p{{Lu}}){_SPACED_LETTER}|(?<=\d)\d|[\p{{M}}--[\u0300-\u036f]]"
)
_PREFIXES = regex.compile(r"(?<=\p{L})(?<=(?<!\p{L})(?:[وف]?[بكل]?(?:ال|ل)?|[ובלמהשכ]{1,3}))")
_ENDING = regex.compile(r"(?V1)[\u0300-\u036f]*+(?P<inflection>(?:s|[\p{Cyrillic}&&\p{Ll}]{1,3})(?!\p{L}))?")
_PARTS_WORDS = regex.compile(r"[ \t.,;:]")


@lru_cache(maxsize=8192)
def _fold_char(char: str) -> str:
    return _LEFT_OUT.sub("", unicodedata.normalize("NFKD", char).casefold()).translate(_WITHOUT_STROKE)


def skeleton(text: str) -> str:
    """A text's letters and digits, without case or accents."""
    if text.isascii():
        return text.encode().translate(_LOWER_CASE, _NOT_ALPHANUMERIC).decode()
    return "".join(map(_fold_char, text))


def join_skeletons(texts: list[str]) -> str:
    """The skeletons of texts in ASCII, with a sign between two that no skeleton holds."""
    return "\0".join(texts).encode().translate(_LOWER_CASE, _NOT_ALPHANUMERIC[1:]).decode()


def find_gaps(phrase: str) -> set[int]:
    """The positions in a phrase's skeleton at which something was left out between two characters."""
    origins = Spellings(phrase).origins
    return set((np.flatnonzero(np.diff(origins) > 1) + 1).tolist())


def is_edge(text: str, at: int) -> bool:
    """Whether an offset is a word boundary, which includes where digits meet letters and an inner capital."""
    return not _INSIDE_A_WORD.match(text, at)


class Spellings:
    """A text with its skeleton, in which phrases are found whatever their case, accents and punctuation."""

    def __init__(self, text: str) -> None:
        self.text, self.skeleton = text, skeleton(text)

    @cached_property
    def origins(self) -> np.ndarray:
        """The offset in the text of each character of the skeleton."""
        offsets = np.arange(len(self.text), dtype=np.int32)
        if self.text.isascii():
            return np.asarray(offsets[np.frombuffer(self.text.encode().translate(_IS_ALPHANUMERIC), bool)])
        lengths = np.fromiter(map(len, map(_fold_char, self.text)), np.uint8, len(self.text))
        return np.repeat(offsets, lengths)

    def occurrences(self, keys: Collection[str]) -> Iterator[tuple[str, int]]:
        """Each skeleton with every position at which it stands in this one."""
        if len(keys) * len(self.skeleton) <= MOST_WORK_ONE_BY_ONE:
            for key in keys:
                at = -1
                while (at := self.skeleton.find(key, at + 1)) >= 0:
                    yield key, at
            return
        ordered, size = sorted(keys), max(KEYS_PER_AUTOMATON, len(keys) // MOST_AUTOMATA + 1)
        for first in range(0, len(ordered), size):
            automaton = ahocorasick.Automaton()
            for key in ordered[first : first + size]:
                automaton.add_word(key, key)
            automaton.make_automaton()
            yield from ((key, last + 1 - len(key)) for last, key in automaton.iter(self.skeleton))

    def range_of(self, first: int, stop: int) -> Range:
        return int(self.origins[first]), int(self.origins[stop - 1]) + 1

    def whole_words(self, first: int, stop: int, inflected: bool) -> Range | None:
        """The range of a stretch of the skeleton, if words start and end there. A name may have its affixes."""
        text, origins = self.text, self.origins
        start, end = self.range_of(first, stop)
        if (first and origins[first - 1] == start) or (stop < len(origins) and origins[stop] == end - 1):
            return None
        if not (is_edge(text, start) or _PREFIXES.match(text, start)):
            return None
        ending = _ENDING.match(text, end)
        assert ending, "all of it is optional"
        takes_ending = inflected and text[start].isupper() and stop - first >= 4
        end = ending.end() - (0 if takes_ending else len(ending["inflection"] or ""))
        return (start, end) if is_edge(text, end) else None

    def has_gaps_of(self, phrase: str, first: int, stop: int) -> bool:
        """Whether a match is spaced like the phrase: "the rapist" is not "therapist", nor 100.25 10,025."""
        if self.text[slice(*self.range_of(first, stop))].lower() == phrase.lower():
            return True
        steps = np.diff(self.origins[first:stop])
        if steps.size and steps.max() > MAX_GAP + 1 and not self._is_gap_blank(phrase, first, stop):
            return False
        new = set((np.flatnonzero(steps > 1) + 1).tolist())
        if not new or len(new) == stop - first - 1 >= 3:  # spelled letter by letter
            return True
        key = self.skeleton[first:stop]
        if key.isdecimal():
            return len(key) >= 7 or all((len(key) - at) % 3 == 0 for at in new - find_gaps(phrase))
        parted = (at for at in new - find_gaps(phrase) if key[at - 1 : at + 1].isalpha())
        return not any(self._splits_words(first + at) for at in parted)

    def _splits_words(self, at: int) -> bool:
        before, after = int(self.origins[at - 1]), int(self.origins[at])
        is_spaced = not is_edge(self.text[before].lower() + self.text[after].lower(), 1)
        return is_spaced and bool(_PARTS_WORDS.search(self.text, before, after))

    def _is_gap_blank(self, phrase: str, first: int, stop: int) -> bool:
        """Whether a match's wide gap is mostly white space, as before an indented line."""
        return len("".join(self.text[slice(*self.range_of(first, stop))].split())) <= len(phrase) + MAX_GAP
