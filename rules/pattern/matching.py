"""Find where a pattern matches. Repeats are bounded and nothing backtracks, so time is linear in the text."""

from collections.abc import Sequence

from macgraph.rules.pattern.language import Pattern, Slot
from macgraph.rules.pattern.places import Places, common, ends_of, outermost, union, within, without
from macgraph.rules.pattern.row import Row

MOST_REPEATS = 8


def match_pattern(row: Row, pattern: Pattern, headed: int = 0) -> Places:
    """The longest matches. A negated neighbour vetoes a match whole, and does not leave a part of it."""
    found = outermost(fits(row, pattern, headed))
    for at, slot in enumerate(pattern.before):
        if slot.negated and found:
            vetoed = _preceded_by(row, [Slot(slot.options), *pattern.before[at + 1 :]])
            found = without(found, dict.fromkeys(found, vetoed))
    for at, slot in enumerate(pattern.after):
        if slot.negated and found:
            vetoing = _followed_by(row, [*pattern.after[:at], Slot(slot.options)])
            found = without(found, {length: vetoing >> length for length in found})
    return found


def fits(row: Row, pattern: Pattern, headed: int = 0) -> Places:
    """Every stretch that fits, with the neighbours that the pattern asks for. `headed` tokens need none before."""
    found = run(row, pattern.marked, _preceded_by(row, pattern.before) | headed)
    if found and pattern.after:
        following = _followed_by(row, pattern.after)
        found = common(found, {length: following >> length for length in found})
    return found


def run(row: Row, slots: Sequence[Slot], starts: int) -> Places:
    """The stretches from these starts that fit the slots."""
    found = {0: starts}
    for slot in slots:
        places = row.places(slot.options)
        reached = _extend(found, places)
        found = union(found, reached) if slot.optional else reached
        if slot.several and reached:
            places = {length: firsts & ~row.new_lines for length, firsts in places.items()}
            for _ in range(MOST_REPEATS - 1):
                if not (reached := _extend(reached, places)):
                    break
                found = union(found, reached)
        if not found:
            break
    return found


def resolve_overlaps(marks: Places, excepted: Places) -> Places:
    """Drop the marks that lie within a longer mark or within an exception."""
    return without(outermost(marks), within(excepted)) if excepted else outermost(marks)


def _extend(found: Places, places: Places) -> Places:
    longer: Places = {}
    for length, starts in found.items():
        for more, firsts in places.items():
            if still := starts & firsts >> length:
                longer[length + more] = longer[length + more] | still if length + more in longer else still
    return longer


def _preceded_by(row: Row, slots: Sequence[Slot]) -> int:
    """The tokens that follow these neighbours; -1 is all. A negated one stands for any token here."""
    following = -1
    for slot in slots:
        if not slot.negated:
            following = ends_of(_extend({0: following}, row.places(slot.options)))
        elif following != -1:
            following <<= 1
    return following


def _followed_by(row: Row, slots: Sequence[Slot]) -> int:
    starts = -1
    for slot in reversed(slots):
        later, starts = starts, 0
        for length, firsts in ({1: -1} if slot.negated else row.places(slot.options)).items():
            starts |= firsts & later >> length
    return starts
