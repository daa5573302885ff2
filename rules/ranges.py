"""Ranges of characters that lie within others."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import accumulate

from macgraph.state.example import Range


def covered_by(ranges: Iterable[Range]) -> Callable[[Range], bool]:
    """A test of whether a range is one of these or lies within one."""
    ordered = sorted(ranges)
    starts, furthest = [start for start, _ in ordered], [-1, *accumulate((end for _, end in ordered), max)]
    return lambda inner: furthest[bisect_right(starts, inner[0])] >= inner[1]
