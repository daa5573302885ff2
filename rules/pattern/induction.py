"""Search for the one change to a list of patterns that gains most on labelled examples."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from macgraph.rules.pattern.candidates import draft_patterns, is_readable, vary_pattern
from macgraph.rules.pattern.corpus import Corpus
from macgraph.rules.pattern.general_forms import GENERAL_KINDS, is_title
from macgraph.rules.pattern.language import Pattern
from macgraph.rules.pattern.matching import MatchedList, match_pattern
from macgraph.rules.pattern.narrowing import HeldOut, widen_pattern
from macgraph.rules.pattern.places import Places, common, count, stretches, union, without
from macgraph.rules.pattern.tokens import is_word

# In hits. Every part of a pattern has to earn its price, which keeps rules short and keeps out what fits by chance.
RULE_PRICE, SLOT_PRICE, OPTION_PRICE, NEIGHBOUR_PRICE = 1.0, 0.3, 1.0, 2.0
# With more labelled phrases than this, prices rise in step, or the search would go on for negligible gains.
PHRASES_AT_BASE_PRICE = 2000
# Other things being equal, "a month" beats "a capitalised word", and "a number" beats "a 2-digit number".
VAGUE_KINDS, VAGUE_PRICE = {"word", "capitalised", "lowercase", "code", "number"}, 0.05
NARROW_KINDS, NARROW_PRICE = {"1-digit", "2-digit"}, 0.5
# A general form will meet spellings that the data lacks, so it wins unless the labels speak against it.
GENERAL_DISCOUNT, SOME_TITLES_PRICE = 0.6, 1.0
# While F is low a false alarm hardly lowers it, and sloppy patterns would win. So the first are held to this F.
TARGET_F = 0.85
# While F is far below that, precise patterns would fill the budget with tiny gains, so a much broader one goes first.
LOW_F, MIN_SHARE, BROAD_WINS_BY, MIN_F = 0.6, 0.02, 3, 0.4
DRAFTS_IMPROVED, MAX_STEPS, MIN_DOCUMENTS = 8, 25, 2


class Change(NamedTuple):
    rule_id: str | None  # None adds a rule
    pattern: Pattern | None  # None removes one


def find_best_change(
    corpus: Corpus,
    held_out: Corpus,
    patterns: Mapping[str, Pattern],
    beta: float,
    changeable: Collection[str],
    may_add: bool,
    refused: Sequence[Change],
    covered: Places,
) -> Change | None:
    """The change that gains most, if any. Stretching an old rule comes last, since a new one reads better."""
    search = _Search(corpus, held_out, patterns, refused, covered)
    reached = search.f_beta(beta)
    if useless := search.useless_rule(changeable):
        return useless

    def best_at(f_score: float, stretch: bool = False) -> Change | None:
        # At F, a false alarm takes from F-beta this much of what a hit adds.
        search.aim(false_alarm_cost=f_score / (1 + beta**2 - f_score), stretch=stretch)
        return search.best(changeable, may_add)

    precise = best_at(TARGET_F) if reached < TARGET_F else None
    if precise and (reached > LOW_F or search.share_gained(precise) > MIN_SHARE):
        return precise
    broad = best_at(max(reached, MIN_F))
    if precise and (not broad or search.share_gained(broad) < BROAD_WINS_BY * search.share_gained(precise)):
        return precise
    return broad or best_at(max(reached, MIN_F), stretch=True)


class _Search:
    """Hill climbing over patterns. It offers no `refused` change again, nor its gain in another form."""

    def __init__(
        self,
        corpus: Corpus,
        held_out: Corpus,
        patterns: Mapping[str, Pattern],
        refused: Sequence[Change],
        covered: Places,
    ) -> None:
        self._corpus, self._patterns, self._refused = corpus, patterns, refused
        self._list, self._held_out = MatchedList(corpus.row, patterns), HeldOut(held_out, patterns)
        self._marks = self._list.marks
        tried = [self._list.marks_with(*change) for change in refused if change.rule_id in (None, *patterns)]
        self._set_aside = union(*(union(without(marks, self._marks), without(self._marks, marks)) for marks in tried))
        self._set_aside, self._covered = union(self._set_aside, covered), covered
        self._wanted = without(corpus.right, self._set_aside)
        self._unit = max(1, corpus.total / PHRASES_AT_BASE_PRICE)
        self._effects: dict[Change, tuple[float, float]] = {}
        self._false_alarm_cost, self._stretch = 1.0, False

    def aim(self, false_alarm_cost: float, stretch: bool) -> None:
        self._false_alarm_cost, self._stretch = false_alarm_cost, stretch

    def f_beta(self, beta: float) -> float:
        hits = self._corpus.hits(union(self._marks, self._covered))
        false_alarms = self._corpus.false_alarms(self._marks)
        return min(0.99, (1 + beta**2) * hits / (beta**2 * self._corpus.total + hits + false_alarms))

    def share_gained(self, change: Change) -> float:
        return self._raw_gain(change) * self._unit / self._corpus.total

    def useless_rule(self, changeable: Collection[str]) -> Change | None:
        for change in (Change(name, None) for name in changeable):
            hits, false_alarms = self._effect(change)
            if hits >= 0 >= false_alarms and change not in self._refused:
                return change
        return None

    def best(self, changeable: Collection[str], may_add: bool) -> Change | None:
        steps = [self._step(Change(name, self._patterns[name])) for name in changeable]
        starts = sorted(filter(self._is_worthwhile, steps), key=self._gain, reverse=True)[:1]
        starts += self._best_drafts() if may_add else []
        return max(filter(self._is_worthwhile, map(self._climb, starts)), key=self._gain, default=None)

    def _best_drafts(self) -> list[Change]:
        """The drafts with the highest gain, each fixing different errors, or they would grow into one pattern."""
        misses = without(self._wanted, self._marks)
        false_alarms = without(self._corpus.wrong_among(self._marks), self._set_aside)
        patterns = draft_patterns(self._corpus, misses, False) + draft_patterns(self._corpus, false_alarms, True)
        chosen: list[Change] = []
        errors = left = union(misses, false_alarms)
        for pattern in sorted(patterns, key=lambda pattern: -self._gain(Change(None, pattern))):
            fixed = common(match_pattern(self._corpus.row, pattern), errors)
            if 2 * count(common(fixed, left)) > count(fixed) and self._has_valid_limits(Change(None, pattern)):
                chosen.append(Change(None, pattern))
                left = without(left, fixed)
            if len(chosen) == DRAFTS_IMPROVED:
                break
        return chosen

    def _climb(self, change: Change) -> Change:
        for _ in range(MAX_STEPS):
            if (better := self._step(change)) == change:
                break
            change = better
        return change

    def _step(self, change: Change) -> Change:
        assert change.pattern is not None, "a removal has no variations"
        corpus = self._corpus
        found, marks = match_pattern(corpus.row, change.pattern), self._list.marks_with(*change)
        if change.pattern.exception:
            lost = common(found, self._list.marks_with(change.rule_id, None))
            wanted, good, bad = corpus.wrong_among(marks), corpus.wrong_among(lost), common(lost, corpus.right)
        else:
            own = common(found, marks)
            good, bad = common(own, corpus.right), corpus.wrong_among(own)
            wanted = common(without(self._wanted, marks), corpus.labelled_like(good))
        nearby = filter(is_readable, vary_pattern(corpus, change.pattern, wanted, good, bad, self._stretch))
        for other in sorted((Change(change.rule_id, pattern) for pattern in nearby), key=self._gain, reverse=True):
            if self._gain(other) <= self._gain(change):
                break
            is_no_quirk = _complexity(other.pattern) <= _complexity(change.pattern) or self._generalises(other, marks)
            if is_no_quirk and self._has_valid_limits(other):
                return other
        return change

    def _has_valid_limits(self, change: Change) -> bool:
        """Whether held-out data supports each exception, and each context that the rule would pay without."""
        assert change.pattern is not None, "a removal sets no limit"
        rule_id, old = change.rule_id, self._patterns.get(change.rule_id or "")
        if change.pattern.exception:
            return not _is_blanket(change.pattern) and self._held_out.favours(rule_id, change.pattern, old)
        for wider, is_negated in widen_pattern(change.pattern, old):
            pays = is_readable(wider) and self._gain(Change(rule_id, wider)) > self._gain(Change(rule_id, None))
            if (is_negated or pays) and not self._held_out.favours(rule_id, change.pattern, wider):
                return False
        return True

    def _is_worthwhile(self, change: Change) -> bool:
        if self._covered and change.pattern and self.share_gained(change) < MIN_SHARE:
            return False  # beside a concept, a pattern for a few odd cases only clutters the list
        gains = self._gain(change) > 0 and self._raw_gain(change) > 1
        return gains and change not in self._refused and self._generalises(change, self._marks)

    def _generalises(self, change: Change, before: Places) -> bool:
        """Whether a change fixes errors in several documents, and so is no quirk of one."""
        after = self._list.marks_with(*change)
        fixed = union(common(without(after, before), self._wanted), self._corpus.wrong_among(without(before, after)))
        return self._corpus.is_spread((first for first, _ in stretches(fixed)), MIN_DOCUMENTS)

    def _gain(self, change: Change) -> float:
        penalty = _complexity(change.pattern) - _complexity(self._patterns.get(change.rule_id or ""))
        return round(self._raw_gain(change) - penalty, 6)

    def _raw_gain(self, change: Change) -> float:
        hits, false_alarms = self._effect(change)
        return (hits - self._false_alarm_cost * false_alarms) / self._unit

    def _effect(self, change: Change) -> tuple[float, float]:
        """How many more hits and false alarms there would be."""
        if change not in self._effects:
            corpus, marks = self._corpus, self._list.marks_with(*change)
            gained, lost = without(marks, self._marks), without(self._marks, marks)
            self._effects[change] = (
                corpus.hits(without(gained, self._set_aside)) - corpus.hits(without(lost, self._covered)),
                corpus.false_alarms(gained) - corpus.false_alarms(without(lost, self._set_aside)),
            )
        return self._effects[change]


def _is_blanket(exception: Pattern) -> bool:
    """Whether an exception is as broad as "Never mark a word", which would expose every lone name."""
    required = [slot for slot in exception.slots if not (slot.optional or slot.negated)]
    return all(VAGUE_KINDS.intersection(slot.options) for slot in required)


def _complexity(pattern: Pattern | None) -> float:
    if pattern is None:
        return 0
    price = RULE_PRICE
    price += sum(SLOT_PRICE * (1 + bool(s.repeat)) + OPTION_PRICE * (len(s.options) - 1) for s in pattern.marked)
    price += sum(NEIGHBOUR_PRICE * len(slot.options) for slot in (*pattern.before, *pattern.after))
    firsts = [slot.options[0] for slot in pattern.marked]
    # Where a sign or a word says what a number is, a count of its digits would only let a longer one leak.
    is_named = "currency" in firsts or (len(firsts) == 1 and any(not slot.negated for slot in pattern.before))
    for first in firsts:
        is_narrow = first in NARROW_KINDS or is_word(first) or (is_named and first.endswith("-digit"))
        price += VAGUE_PRICE * (first in VAGUE_KINDS) + NARROW_PRICE * is_narrow
        price -= GENERAL_DISCOUNT * (first in GENERAL_KINDS)
    return price + SOME_TITLES_PRICE * sum(is_title(slot) and is_word(slot.options[0]) for slot in pattern.slots)
