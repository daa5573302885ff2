"""From each word's probabilities to spans.

The spans are those with the greatest expected worth: each earns for being exactly right, and for each private
character that it covers. So a lower threshold takes in doubtful phrases before it blurs the edges of sure ones.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import regex

from macgraph.rules.pattern.tokens import TITLES
from macgraph.state.example import Range
from macgraph.store.weights import Array

CHARS_PER_HIT = 10  # covering so many private characters is worth as much as one exact span
LONGEST_SPAN = 40  # in words; a longer stretch is marked in pieces
_NAME_AFTER_TITLE = regex.compile(r"\.?(?:[^\S\n]\p{Lu}[\p{L}\p{M}]*(?:['’-]\p{Lu}[\p{L}\p{M}]*)*){1,3}")


class Found(NamedTuple):
    place: Range
    concept: int  # counted from 0
    confidence: float  # the mean probability that its words are private


def decode_spans(text: str, words: Sequence[Range], probabilities: Array, threshold: float) -> list[Found]:
    private, first, last = 1 - probabilities[:, 0], probabilities[:, -2], probabilities[:, -1]
    if not len(possible := np.flatnonzero(private > min(threshold / 3, 0.1))):
        return []
    # A word's own view of an edge is averaged with its neighbour's.
    starts = (first + 1 - np.r_[0, (private * (1 - last))[:-1]]) / 2
    ends = (last + 1 - np.r_[(private * (1 - first))[1:], 0]) / 2
    joins = 1 - (first + np.r_[1, last[:-1]]) / 2
    worth = (private - threshold) * np.diff(words)[:, 0] / CHARS_PER_HIT
    table = np.stack([private, starts, ends, joins, worth], 1)
    found = []
    for low, high in _list_runs(text, words, possible.tolist()):
        for start, end in _choose_spans(table[low:high].tolist(), threshold):
            rows = slice(low + start, low + end)
            place, concept = (words[rows.start][0], words[rows.stop - 1][1]), probabilities[rows, 1:-2].sum(0).argmax()
            if any(map(str.isalnum, text[slice(*place)])):  # a full stop alone gives nothing away
                found.append(Found(place, int(concept), round(float(private[rows].mean()), 3)))
    return _take_in_names(text, sorted(found))


def _take_in_names(text: str, found: list[Found]) -> list[Found]:
    """A title alone hides nothing, and an encoder that was taught few names may know the title but not the name."""
    for n, span in enumerate(found):
        start, end = span.place
        if text[start:end].removesuffix(".").lower() in TITLES and text[start].isupper():
            name = _NAME_AFTER_TITLE.match(text, end)
            if name and (n + 1 == len(found) or found[n + 1].place[0] >= name.end()):
                found[n] = span._replace(place=(start, name.end()))
    return found


def _list_runs(text: str, words: Sequence[Range], possible: list[int]) -> Iterator[Range]:
    """Runs of neighbouring words. None crosses a blank line, which also stands between a record's fields."""
    for _, members in groupby(enumerate(possible), key=lambda member: member[1] - member[0]):
        low, *rest = (word for _, word in members)
        for word in rest:
            if text.count("\n", words[word - 1][1], words[word][0]) > 1:
                yield low, word
                low = word
        yield low, (rest[-1] if rest else low) + 1


def _choose_spans(rows: list[list[float]], threshold: float) -> Iterator[Range]:
    """Dynamic programming over where the last span starts."""
    best: list[tuple[float, int | None]] = [(0.0, None)]
    for end, (_, _, ends_here, _, _) in enumerate(rows, 1):
        choice: tuple[float, int | None] = best[-1][0], None
        weakest, joined, covered = 1.0, ends_here, 0.0
        for start in range(end - 1, max(0, end - LONGEST_SPAN) - 1, -1):
            private, starts_here, _, joins, worth = rows[start]
            weakest, covered = min(weakest, private), covered + worth
            if (total := best[start][0] + weakest * joined * starts_here - threshold + covered) > choice[0]:
                choice = total, start
            joined *= joins
        best.append(choice)
    end = len(rows)
    while end:
        if (begins := best[end][1]) is not None:
            yield begins, end
        end = end - 1 if begins is None else begins
