"""Ranges of characters that lie within others."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from itertools import accumulate

from macgraph.state.example import Range, Span


def covered_by(ranges: Iterable[Range | Span]) -> Callable[[Range | Span], bool]:
    """A test of whether a range is one of these or lies within one."""
    starts, furthest = _index(ranges)
    return lambda inner: furthest[bisect_right(starts, inner[0])] >= inner[1]


def touched_by(ranges: Iterable[Range | Span]) -> Callable[[Range | Span], bool]:
    """A test of whether a range shares a character with one of these."""
    starts, furthest = _index(ranges)
    return lambda other: furthest[bisect_left(starts, other[1])] > other[0]


def _index(ranges: Iterable[Range | Span]) -> tuple[list[int], list[int]]:
    """Their starts in order, and the furthest end among the first so many."""
    ordered = sorted(ranges)
    return [each[0] for each in ordered], [-1, *accumulate((each[1] for each in ordered), max)]


def sticks_out(text: str, place: Range, others: Iterable[Range | Span]) -> bool:
    """Whether a letter or digit of a range lies outside all the others."""
    is_covered = covered_by(other for other in others if other[0] < place[1] and place[0] < other[1])
    return any(text[at].isalnum() and not is_covered((at, at + 1)) for at in range(*place))
