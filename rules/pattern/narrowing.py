"""Test exceptions and narrowing contexts on held-out documents, since both can expose text."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping

from macgraph.rules.pattern.corpus import Corpus
from macgraph.rules.pattern.language import Pattern, Slot
from macgraph.rules.pattern.matching import MatchedList
from macgraph.rules.pattern.places import common, stretches, within, without

MIN_Z_SCORE = 1.64  # in standard errors. It takes at least three documents.


def widen_pattern(pattern: Pattern, old: Pattern | None) -> Iterator[tuple[Pattern, bool]]:
    """The pattern without each context that the rule has yet to earn, and whether that context is a negated one."""
    for side in ("before", "after"):
        slots: tuple[Slot, ...] = getattr(pattern, side)
        earned: tuple[Slot, ...] = getattr(old, side) if old else ()
        if slots and not _is_as_wide(slots, earned):
            kept = earned if all(slot.negated for slot in (*slots, *earned)) else ()
            yield pattern.with_context(side, kept), any(slot.negated for slot in slots)


def _is_as_wide(slots: tuple[Slot, ...], earned: tuple[Slot, ...]) -> bool:
    def loses_options(new: Slot, old: Slot) -> bool:
        return not ({*new.options} <= {*old.options} if new.negated else {*new.options} >= {*old.options})

    is_alike = [slot.negated for slot in slots] == [slot.negated for slot in earned]
    return is_alike and not any(map(loses_options, slots, earned))


class HeldOut:
    """Compares a narrower and a wider pattern on documents that the search has not seen."""

    def __init__(self, corpus: Corpus, patterns: Mapping[str, Pattern]) -> None:
        self._corpus, self._list = corpus, MatchedList(corpus.row, patterns)
        self._covered = within(self._list.marks).get(1, 0)

    def favours(self, rule_id: str | None, narrow: Pattern, wide: Pattern | None) -> bool:
        """Whether the list does better, beyond noise, with `narrow` than with `wide` in one rule's place.

        A mark that the list has today must not be shed where that exposes private text, though F1 may call it a false
        alarm for its edges.
        """
        corpus, (before, after) = self._corpus, (self._list.marks_with(rule_id, each) for each in (wide, narrow))
        exposed = corpus.private & self._covered & ~within(after).get(1, 0)
        deltas: Counter[str] = Counter()
        for first, length in stretches(without(before, after)):
            is_a_loss = exposed >> first & (1 << length) - 1 or corpus.right.get(length, 0) >> first & 1
            deltas[corpus.document_at(first)] += -1 if is_a_loss else 1
        for first, _ in stretches(common(without(after, before), corpus.right)):
            deltas[corpus.document_at(first)] += 1
        return deltas.total() > 0 and deltas.total() >= MIN_Z_SCORE * math.hypot(*deltas.values())
