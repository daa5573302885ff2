"""What one question is to do: the phrases that it should fit, and those that it should not."""

import random
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from macgraph.learning.learn_session import LearnSession
from macgraph.learning.questions.cases import Case
from macgraph.rules.prose.question import ANY, FIGURES, NAMES, NEAR_MISSES, Question
from macgraph.store.weights import Array
from macgraph.tasks.spans.errors import FALSE_ALARM, MISSED

# The cheapest finders that propose this share of what a rule should fit are its own. Failing that, the model lists.
ENOUGH_PROPOSED = 0.7
CHEAPEST_FIRST = ((NEAR_MISSES,), (FIGURES,), (NAMES,), (NAMES, FIGURES), (NAMES, FIGURES, NEAR_MISSES))
MISLABELLED = 0.3  # of its worth, for a phrase that is marked by the rule of another label
NEIGHBOURS = 4  # by which the crowding around a phrase is measured


def sum_worth(cases: Iterable[Case]) -> float:
    return sum(case.worth for case in cases)


def group_errors(cases: list[Case]) -> dict[str, list[Case]]:
    """Misses by their label, and false alarms by the rule and the label of their marks."""
    groups: defaultdict[str, list[Case]] = defaultdict(list)
    for case in cases:
        if case.wanted and not case.mark:
            groups[f"{MISSED}: {case.wanted.label or '~' + min(case.finders, default='')}"].append(case)
        elif case.mark and not case.wanted:
            groups[f"{FALSE_ALARM}: {case.mark.rule} {case.mark.label}".strip()].append(case)
    return groups


@dataclass(frozen=True)
class Goal:
    """Each side has one case for a phrase, with the worth of all its places."""

    question: Question  # all but its subject and threshold
    fit: list[Case]
    unfit: list[Case]  # the nearest in meaning first
    likeness: Array  # between those that it should fit

    def cost(self, cases: list[Case], rule: str) -> float:
        """The points that a rule for this goal leaves lost. Other labels earn it nothing: it is to do as it says."""
        label = "" if self.question.is_exception else self.question.label
        missed = (case for case in cases if not case.mark and _has_label(case, label))
        false_alarms = (case for case in cases if case.mark and not case.wanted)
        strays = (c for c in cases if c.wanted and c.mark and c.mark.rule == rule and not _has_label(c, label))
        return sum_worth(missed) + sum_worth(false_alarms) + MISLABELLED * sum_worth(strays)

    def sample(self, count: int, seed: str) -> list[Case]:
        return random.Random(seed).sample(self.fit, min(count, len(self.fit)))

    def neighbourhood(self, count: int, rank: int) -> list[Case]:
        """Phrases of like meaning: around the most typical one, or for a later `rank` around one that is left."""
        crowding, left = np.sort(self.likeness, 1)[:, -NEIGHBOURS:].sum(1), set(range(len(self.fit)))
        for _ in range(rank + 1):
            centre = max(sorted(left or range(len(self.fit))), key=lambda number: crowding[number])
            near = np.argsort(-self.likeness[centre], kind="stable")[:count].tolist()
            left -= set(near)
        return [self.fit[number] for number in near]


def set_goal(errors: list[Case], cases: list[Case], edited: Question | None, session: LearnSession) -> Goal | None:
    """For a new rule, a new exception, or another wording of the `edited` rule. None if that marks nothing rightly."""
    misses, mark = [case for case in errors if case.wanted], errors[0].mark
    if mark and not edited:
        # It is asked only about marks with this label, so that it cannot let a card number through by a slip.
        question = Question("", is_exception=True, only_label=mark.label)
        fit, unfit = errors, [case for case in cases if case.wanted and case.mark and case.mark.label == mark.label]
    else:
        own = [case for case in cases if edited and case.mark and case.mark.rule == edited.rule]
        label = edited.label if edited else next(case.wanted.label for case in misses if case.wanted)
        fit = [*misses, *(case for case in own if case.wanted and _has_label(case, label))]
        finders = edited.finders if edited and not misses else choose_finders(fit, session)
        question = Question("", finders=finders, label=label)
        idle = [case for case in cases if not case.mark and (ANY in finders or case.finders.intersection(finders))]
        others = [case for case in (*own, *idle) if case not in fit and not _has_label(case, label)]
        unfit = [replace(case, worth=MISLABELLED * case.worth) if case.wanted else case for case in others]
    if not fit:
        return None
    fit, unfit = _merge_repeats(fit), _merge_repeats(unfit)
    vectors = session.embed([case.phrase for case in (*fit, *unfit)])
    likeness = np.round(vectors @ vectors[: len(fit)].T, 3)  # the last digits depend on what was embedded together
    nearness = np.sort(likeness[len(fit) :], 1)[:, -NEIGHBOURS:].sum(1)
    # Where a rule is reworded, its own false alarms matter most.
    order = sorted(range(len(unfit)), key=lambda number: (bool(edited) and not unfit[number].mark, -nearness[number]))
    return Goal(question, fit, [unfit[number] for number in order], likeness[: len(fit)])


def _has_label(case: Case, label: str) -> bool:
    return case.wanted is not None and label in (case.wanted.label, "")


def choose_finders(fit: list[Case], session: LearnSession) -> tuple[str, ...]:
    if not session.asker.gives_probabilities:  # it lists in the call that answers, at no further cost
        return (ANY,)
    proposed = {option: sum(not case.finders.isdisjoint(option) for case in fit) for option in CHEAPEST_FIRST}
    enough = max(ENOUGH_PROPOSED * len(fit), 0.9 * max(proposed.values()))
    return next((option for option, count in proposed.items() if count >= enough), (ANY,))


def _merge_repeats(cases: list[Case]) -> list[Case]:
    merged: dict[str, Case] = {}
    for case in cases:
        first = merged.get(case.phrase)
        merged[case.phrase] = replace(first, worth=first.worth + case.worth) if first else case
    return list(merged.values())
