"""Find where a pattern matches. Repeats are bounded and nothing backtracks, so time is linear in the text."""

from collections.abc import Mapping, Sequence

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


class MatchedList:
    """A list of patterns by their rules' ids, with what it would mark after a change to one."""

    def __init__(self, row: Row, patterns: Mapping[str, Pattern]) -> None:
        self._row, found = row, {name: match_pattern(row, pattern) for name, pattern in patterns.items()}
        self._others = {
            (left_out, exception): union(
                *(found[name] for name, each in patterns.items() if name != left_out and each.exception == exception)
            )
            for left_out in (None, *patterns)
            for exception in (False, True)
        }
        self.marks = self.marks_with(None, None)

    def marks_with(self, rule_id: str | None, pattern: Pattern | None) -> Places:
        """With a pattern, or none, in a rule's place. A mark within a longer one or within an exception is dropped."""
        marks, excepted = self._others[rule_id, False], self._others[rule_id, True]
        if pattern and pattern.exception:
            excepted = union(excepted, match_pattern(self._row, pattern))
        elif pattern:
            marks = union(marks, match_pattern(self._row, pattern))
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
