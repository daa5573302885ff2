"""Texts as the encoder reads them: words, in windows that fit it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import regex

from macgraph.state.example import Example, Range

# In scripts without spaces, each character is a word.
_NEWLY_CUT = r"\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}" + _NEWLY_CUT
_WORD = regex.compile(rf"(?V1)[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+|\p{{N}}+|\S")

EDGES = 2  # a tagger's last outputs for a word: it is its span's first, and its last

T = TypeVar("T")


class Word(NamedTuple):
    gap: str  # before it: "", a space or a line break
    text: str
    concept: int = 0  # counted from 1; 0 is not private
    is_first: bool = False  # of its span
    is_last: bool = False


Segment = list[Word]  # a whole span, or one word outside any


def find_words(text: str) -> list[Range]:
    return [found.span() for found in _WORD.finditer(text)]


def find_words_as_released(text: str) -> list[Range]:
    """The words by which runs of commit 7f915cd stored their predictions."""
    return [found.span() for found in regex.finditer(_WORD.pattern.replace(_NEWLY_CUT, ""), text)]


def read_words(text: str, places: Sequence[Range]) -> list[Word]:
    words, reached = [], -1
    for start, end in places:
        gap = "" if start == reached else "\n" if reached > 0 and "\n" in text[reached:start] else " "
        words.append(Word(gap, text[start:end]))
        reached = end
    return words


def segment_example(example: Example, names: Sequence[str]) -> list[Segment]:
    """Its words, labelled. Where spans overlap, the longer one counts."""
    owners = [-1] * len(example.text)
    spans = sorted(example.spans, key=lambda span: span.end - span.start)
    for number, span in enumerate(spans):
        owners[span.start : span.end] = [number] * (span.end - span.start)
    segments: list[Segment] = []
    places, last = find_words(example.text), -1
    for (start, end), word in zip(places, read_words(example.text, places), strict=True):
        owner = max(owners[start:end])
        if owner < 0:
            segments.append([word])
        elif owner == last:
            segments[-1][-1] = segments[-1][-1]._replace(is_last=False)
            segments[-1].append(word._replace(concept=segments[-1][0].concept, is_last=True))
        else:
            segments.append([Word(word.gap, word.text, names.index(spans[owner].label) + 1, True, True)])
        last = owner
    return segments


def cut_windows(lengths: Sequence[int], most_tokens: int, overlap: int) -> Iterator[Range]:
    """Ranges of words, given each word's tokens. Neighbours share `overlap` words, or a third of a window."""
    first = 0
    while first < len(lengths):
        last, tokens = first, 0
        while last < len(lengths) and tokens + lengths[last] <= most_tokens:
            last, tokens = last + 1, tokens + lengths[last]
        yield first, last
        first = last if last == len(lengths) else last - min(overlap, (last - first) // 3)


def batch_by_length(items: Sequence[T], length: Callable[[T], int], most_tokens: int) -> list[list[T]]:
    """Batches of items of like length, so that little is padding."""
    batches: list[list[T]] = []
    for item in sorted(items, key=length):
        if not batches or (len(batches[-1]) + 1) * length(item) > most_tokens:
            batches.append([])
        batches[-1].append(item)
    return batches
