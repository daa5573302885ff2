"""Sets of stretches of tokens, held as bits so that a whole corpus is searched in a few operations.

Places map a length in tokens to an integer whose bit n is set if a stretch of that length starts at token n.
"""

from collections.abc import Iterable, Iterator
from functools import reduce
from operator import or_

Places = dict[int, int]


def bits(positions: Iterable[int], size: int) -> int:
    packed = bytearray(size // 8 + 1)
    for position in positions:
        packed[position >> 3] |= 1 << (position & 7)
    return int.from_bytes(packed, "little")


def positions_in(mask: int) -> Iterator[int]:
    digits = bin(mask)
    at = len(digits)
    while (at := digits.rfind("1", 0, at)) >= 0:
        yield len(digits) - 1 - at


def stretches(places: Places) -> Iterator[tuple[int, int]]:
    """Yield each stretch as its first token and its length."""
    return ((first, length) for length, starts in places.items() for first in positions_in(starts))


def starts_of(places: Places) -> int:
    return reduce(or_, places.values(), 0)


def ends_of(places: Places) -> int:
    """The tokens that follow the stretches."""
    return reduce(or_, (starts << length for length, starts in places.items()), 0)


def union(*sets: Places) -> Places:
    joined: Places = {}
    for places in sets:
        for length, starts in places.items():
            joined[length] = joined[length] | starts if length in joined else starts
    return joined


def common(first: Places, second: Places) -> Places:
    return {length: both for length, starts in first.items() if (both := starts & second.get(length, 0))}


def without(first: Places, second: Places) -> Places:
    return {length: left for length, starts in first.items() if (left := starts ^ (starts & second.get(length, 0)))}


def within(places: Places) -> Places:
    """Every stretch that is one of these or lies inside one."""
    inside: Places = {}
    longer = 0
    for length in range(max(places, default=0), 0, -1):
        inside[length] = longer = longer | longer << 1 | places.get(length, 0)
    return inside


def outermost(places: Places) -> Places:
    """The stretches that lie inside no longer one."""
    if len(places) < 2:
        return places
    kept: Places = {}
    longer = 0
    for length in range(max(places), min(places) - 1, -1):
        longer |= longer << 1
        if starts := places.get(length):
            if left := starts ^ (starts & longer):
                kept[length] = left
            longer |= starts
    return kept


def count(places: Places) -> int:
    return sum(starts.bit_count() for starts in places.values())
