"""Find where patterns match. Repeats are bounded and nothing backtracks, so time is linear in the text."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, chain

from macgraph.rules.pattern.language import Pattern, Slot
from macgraph.rules.pattern.places import (
    Places,
    bits,
    common,
    outermost,
    positions_in,
    stretches,
    union,
    within,
    without,
)
from macgraph.rules.pattern.tokens import gaps_and_tokens, key_of, kinds_of, quoted
from macgraph.state.example import Range

MOST_REPEATS = 8
SHORT_ROW = 4096  # tokens
ANY = "any"  # for the search alone: it is not a kind that a pattern can name


@lru_cache(maxsize=65536)
def _options_for(word: str) -> tuple[str, ...]:
    return (key_of(quoted(word)), *kinds_of(word), ANY) if word else ()


@lru_cache(maxsize=1024)
def _needs_of(pattern: Pattern) -> list[frozenset[str]]:
    """The options of each slot that a match must fill."""
    return [frozenset(map(key_of, slot.options)) for slot in pattern.slots if not (slot.optional or slot.negated)]


class _ShortMasks(defaultdict[str, int]):
    """The tokens that each option matches, all worked out at once."""

    def __init__(self, words: list[str]) -> None:
        super().__init__(int)
        bit = 1
        for options in map(_options_for, words):
            for option in options:
                self[option] |= bit
            bit <<= 1
        self.present = set(self)


class _LongMasks(dict[str, int]):
    """The same, each worked out when it is asked for: all of them would take memory with the square of the length."""

    def __init__(self, words: list[str]) -> None:
        at: defaultdict[str, list[int]] = defaultdict(list)
        for position, word in enumerate(words):
            at[word].append(position)
        self._size = len(words)
        self._places: defaultdict[str, list[list[int]]] = defaultdict(list)
        for word, positions in at.items():
            for option in _options_for(word):
                self._places[option].append(positions)
        self.present = set(self._places)

    def __missing__(self, option: str) -> int:
        mask = self[option] = bits(chain.from_iterable(self._places.get(option, ())), self._size)
        return mask


class Tokens:
    """The tokens of some texts in one row. An empty token, which nothing matches, follows each text."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.words: list[str] = []
        self.starts: list[int] = []
        self.ends: list[int] = []
        self.firsts = [0]  # of each text, and where a further one would be
        for text in texts:
            pieces = gaps_and_tokens(text)
            offsets = list(accumulate(map(len, pieces)))
            self.words += [*map(str.strip, pieces[1::2]), ""]
            self.starts += offsets[::2]
            self.ends += [*offsets[1::2], len(text)]
            self.firsts.append(len(self.words))
        self._found: dict[Pattern, Places] = {}
        self._everywhere = (1 << len(self.words)) - 1
        self._masks = _ShortMasks(self.words) if len(self.words) <= SHORT_ROW else _LongMasks(self.words)

    @cached_property
    def kinds(self) -> dict[str, tuple[str, ...]]:
        return {word: kinds_of(word) if word else () for word in dict.fromkeys(self.words)}

    def fitting(self, options: Sequence[str]) -> int:
        """The tokens that any of the options matches."""
        fitting = 0
        for option in options:
            fitting |= self._masks[key_of(option)]
        return fitting

    def may_hold(self, needs: Iterable[frozenset[str]]) -> bool:
        """Whether there is a token for each need. A short text fails this for most patterns, and is not searched."""
        return not any(map(self._masks.present.isdisjoint, needs))

    def run(self, slots: Sequence[Slot], starts: int) -> Places:
        """The stretches from these starts that fit the slots."""
        taken = 0
        while taken < len(slots) and not slots[taken].repeat:  # up to the first repeat there is only one length
            if not (starts := starts & self.fitting(slots[taken].options) >> taken):
                return {}
            taken += 1
        found = {taken: starts}
        for slot in slots[taken:]:
            fitting, reached = self.fitting(slot.options), found
            found = found if slot.optional else {}
            for _ in range(MOST_REPEATS if slot.several else 1):
                reached = {n + 1: still for n, mask in reached.items() if (still := mask & fitting >> n)}
                if not reached:
                    break
                found = union(found, reached) if found else reached
        return found

    def fits(self, pattern: Pattern) -> Places:
        """Every stretch that fits, with the neighbours that the pattern asks for."""
        starts = self._everywhere
        for distance, slot in enumerate(reversed(pattern.before), 1):
            if not slot.negated:
                starts &= self.fitting(slot.options) << distance
        found = self.run(pattern.marked, starts)
        for distance, slot in enumerate(pattern.after):
            if not slot.negated:
                found = common(found, self._followed_by(slot, distance, found))
        return found

    def find(self, pattern: Pattern) -> Places:
        """The longest matches. A negated neighbour vetoes a match whole, and does not leave a part of it."""
        if not (found := outermost(self.fits(pattern))):
            return found
        for distance, slot in enumerate(reversed(pattern.before), 1):
            if slot.negated:
                found = without(found, dict.fromkeys(found, self.fitting(slot.options) << distance))
        for distance, slot in enumerate(pattern.after):
            if slot.negated:
                found = without(found, self._followed_by(slot, distance, found))
        return found

    def find_once(self, pattern: Pattern) -> Places:
        """For rules, which are few and come again. The search tries too many patterns to keep their matches."""
        if (found := self._found.get(pattern)) is None:
            found = self._found[pattern] = self.find(pattern)
        return found

    def _followed_by(self, slot: Slot, distance: int, lengths: Iterable[int]) -> Places:
        return {length: self.fitting(slot.options) >> (length + distance) for length in lengths}

    def range_of(self, first: int, length: int) -> Range:
        return self.starts[first], self.ends[first + length - 1]

    def stretch_of(self, text: int, place: Range) -> tuple[int, int] | None:
        """The first token and the length of a range in one of the texts, unless it cuts a token."""
        low, high = self.firsts[text], self.firsts[text + 1] - 1
        first, stop = bisect_left(self.starts, place[0], low, high), bisect_right(self.ends, place[1], low, high)
        return (first, stop - first) if stop > first and self.range_of(first, stop - first) == place else None


def standing(marks: Places, excepted: Places) -> Places:
    """A mark stands unless it lies within a longer mark or within an exception."""
    return without(outermost(marks), within(excepted)) if excepted else outermost(marks)


def apply_patterns(patterns: Mapping[str, Pattern], tokens: Tokens) -> tuple[dict[Range, str], list[Range]]:
    """What the patterns mark, each with the name of the first that marks it, and what they make exceptions of."""
    marks: dict[str, Places] = {}
    excepted: Places = {}
    for name, pattern in patterns.items():
        if tokens.may_hold(_needs_of(pattern)) and (found := tokens.find_once(pattern)):
            if pattern.exception:
                excepted = union(excepted, found)
            else:
                marks[name] = found
    kept = standing(union(*marks.values()), excepted)
    named = {
        tokens.range_of(first, length): name
        for name, places in reversed(marks.items())
        for length, starts in places.items()
        for first in positions_in(starts & kept.get(length, 0))
    }
    return named, [tokens.range_of(*stretch) for stretch in stretches(excepted)]
