"""What the finders share. Each looks closely only where a quick search has found something."""

import re
from collections.abc import Iterator
from functools import lru_cache

from macgraph.state.example import Range

_LONG_NUMBER = re.compile(r"[0-9](?:[ ().\-/–—]{0,3}+[0-9]){6,}+")
_GLUED_BEFORE = re.compile(r"(?:[A-Za-z0-9]|[0-9][.])\Z")
_GLUED_AFTER = re.compile(r"[A-Za-z0-9]|[.](?!0\b)[0-9]")  # a data frame writes 12 as 12.0
# The edges of a word, also inside a name such as customerSSN.
WORD_START = r"(?-i:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
WORD_END = r"(?-i:(?![A-Za-z])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]))"


@lru_cache(maxsize=1)
def find_long_numbers(text: str) -> list[Range]:
    """Runs of seven digits or more, with the signs that group them. Several finders ask in a row."""
    return [found.span() for found in _LONG_NUMBER.finditer(text)]


@lru_cache(maxsize=1)
def lower_case(text: str) -> str:
    """The text in lower case, with the same offsets."""
    return text.replace("İ", "I").lower()


def find_occurrences(text: str, *words: str) -> Iterator[int]:
    for word in words:
        at = text.find(word)
        while at >= 0:
            yield at
            at = text.find(word, at + len(word))


def stands_alone(text: str, start: int, end: int) -> bool:
    """Whether a range is no part of a longer code or of a decimal number."""
    return not (_GLUED_BEFORE.search(text, max(0, start - 2), start) or _GLUED_AFTER.match(text, end))


def digits_of(written: str) -> str:
    return "".join(filter(str.isdecimal, written))
