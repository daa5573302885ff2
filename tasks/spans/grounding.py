"""Find where a model's phrases stand in a text."""

import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache, partial
from itertools import accumulate, pairwise
from operator import itemgetter

import regex

from macgraph.state.example import Range

_LOOKALIKES = {
    **dict.fromkeys("'‘’‚‛′`´ʼ\"“”„‟″«»", "'"),
    **dict.fromkeys("‐‑‒–—−", "-"),
    **dict.fromkeys("ıİ", "i"),
    **dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060\ufeff", ""),
}
_WRAPPING = "'\"‘’“”«»„`*.,;: \t\n"
# Scripts written without spaces, and Korean, whose particles join the noun, have no edges of words to respect.
_UNSPACED = regex.compile(
    r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
)
_WORD = regex.compile(r"[\p{L}\p{N}\p{M}]")
_MARK = regex.compile(r"\p{M}")
_ACCENT = regex.compile("[\u0300-\u036f]")
_DOT_AFTER_LETTER = regex.compile(r"(?<=\p{L})\.")
_IGNORED = "\u2060"


@lru_cache(maxsize=8192)
def _fold_char(char: str) -> str:
    if char in _LOOKALIKES:
        return _LOOKALIKES[char]
    return "".join(unicodedata.normalize("NFKD", char).casefold().split())


def bare_letters(text: str) -> str:
    """A text's folded letters and digits: a quick prefilter, since a phrase's must stand in those of its text."""
    return "".join(char for char in "".join(map(_fold_char, text)) if char.isalnum())


class TextIndex:
    """A text with case, spacing and kinds of quotes taken out, and the way back to its own offsets."""

    def __init__(self, text: str, loose: bool = False) -> None:
        self.text, self._loose = text, loose
        plain = self._fold_chars(text)
        self._plain = "".join(plain)
        self._origin = [offset for offset, piece in enumerate(plain) for _ in piece]

    def find(self, phrase: str) -> list[Range]:
        """Every whole-word occurrence. If need be, without the phrase's wrapping, then without accents and dots."""
        bare = phrase.strip(_WRAPPING)
        return self._find_all(phrase) or self._find_all(bare) or self._loose_index._find_all(bare)

    @cached_property
    def _loose_index(self) -> "TextIndex":
        return TextIndex(self.text, loose=True)

    def _fold_chars(self, text: str) -> list[str]:
        if not self._loose:
            return [_fold_char(char) for char in text]
        return [_ACCENT.sub("", _fold_char(char)) for char in _DOT_AFTER_LETTER.sub(_IGNORED, text)]

    def _find_all(self, phrase: str) -> list[Range]:
        needle = "".join(self._fold_chars(phrase))
        if not needle.strip(_WRAPPING):
            return []
        found = []
        at = self._plain.find(needle)
        while at >= 0:
            stop = at + len(needle)
            start, end = self._origin[at], self._origin[stop - 1] + 1
            while self._loose and _ACCENT.match(self.text, end):
                end += 1
            whole = self._starts_a_character(at) and self._starts_a_character(stop)
            whole = whole and self._is_edge(start) and self._is_edge(end)
            if whole and self._has_same_words(phrase, self.text[start:end]):
                found.append((start, end))
            at = self._plain.find(needle, at + 1)
        return found

    def _starts_a_character(self, at: int) -> bool:
        return at in (0, len(self._origin)) or self._origin[at] != self._origin[at - 1]

    def _has_same_words(self, phrase: str, found: str) -> bool:
        """Whether two texts break into the same words: "the rapist" is not "therapist"."""
        if self._loose:
            phrase, found = (_DOT_AFTER_LETTER.sub("", text) for text in (phrase, found))
        return _count_word_gaps(phrase) == _count_word_gaps(found)

    def _is_edge(self, offset: int) -> bool:
        if offset in (0, len(self.text)):
            return True
        before, after = self.text[offset - 1], self.text[offset]
        return not _MARK.match(after) and not (_is_spaced_letter(before) and _is_spaced_letter(after))


def _is_spaced_letter(char: str) -> bool:
    return bool(_WORD.match(char)) and not _UNSPACED.match(char)


def _count_word_gaps(text: str) -> int:
    words = text.split()
    joints = (left[-1] + right[0] for left, right in pairwise(words))
    return sum(all(_is_spaced_letter(char) and not char.isdigit() for char in joint) for joint in joints)


def build_container_finder(ranges: Iterable[Range]) -> Callable[[Range], Range | None]:
    """A function that gives a longer range around the one it is asked about, if there is one."""
    ordered = sorted(set(ranges), key=lambda r: (r[0], -r[1]))
    furthest = list(accumulate(ordered, partial(max, key=itemgetter(1))))
    starts = [start for start, _ in ordered]

    def container(inner: Range) -> Range | None:
        earlier = bisect_right(starts, inner[0])
        outer = furthest[earlier - 1] if earlier else inner
        return outer if outer != inner and outer[1] >= inner[1] else None

    return container
