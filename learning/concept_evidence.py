"""What concept rules mark and leave, and what other thresholds would trade."""

import random
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from macgraph.documents.view import normalise_example
from macgraph.learning.learn_session import LearnSession
from macgraph.rules.concept.definition import parse_concept_rules
from macgraph.rules.concept.finding import ConceptFinder, choose_classes
from macgraph.rules.concept.search import COVERING_RECALL, THRESHOLDS
from macgraph.state.evidence import ConceptEvidence, Tradeoff
from macgraph.state.example import Example, Range
from macgraph.state.rules import Rule
from macgraph.state.tries import Counts
from macgraph.store.weights import Array
from macgraph.tasks.protocol import Match, sum_counts
from macgraph.tasks.scoring import bootstrap_scores, percentile_interval
from macgraph.tasks.whole_text import abbreviate, percent

SHOWN = 8
_RECALL, _PRECISION = ("found", "left"), ("right", "wrong")

_Cases = Mapping[str, list[list[tuple[str, str]]]]  # by rule and example: each outcome, with its phrase


def weigh_concepts(rules: list[Rule], session: LearnSession) -> dict[str, ConceptEvidence]:
    """By rule id."""
    if not (concepts := parse_concept_rules(rules)):
        return {}
    examples = [normalise_example(example) for example in (*session.data.train, *session.data.val)]
    tally = _tally_classes if session.settings.task == "label" else _tally_spans
    taught_by, evidence = session.get_recogniser().weights.about["taught_by"], {}
    for rule_id, cases in tally(examples, [rule for rule in rules if rule["id"] in concepts], session).items():
        matches = [Match(dict(Counter(outcome for outcome, _ in own)), []) for own in cases]
        counts, rng = sum_counts(matches), random.Random(0)
        marks, leaves = (sorted({p for own in cases for o, p in own if o in kinds}) for kinds in (_PRECISION, ["left"]))
        evidence[rule_id] = ConceptEvidence(
            taught_by=sum(count for name, count in taught_by.items() if concepts[rule_id].includes(name)),
            recall=round(_share(_RECALL, counts), 1),
            recall_interval=percentile_interval(bootstrap_scores(partial(_share, _RECALL), matches)),
            precision=round(_share(_PRECISION, counts), 1),
            precision_interval=percentile_interval(bootstrap_scores(partial(_share, _PRECISION), matches)),
            marks=rng.sample(marks, min(SHOWN, len(marks))),
            leaves=rng.sample(leaves, min(SHOWN, len(leaves))),
        )
    return evidence


def trace_tradeoff(rules: list[Rule], session: LearnSession) -> list[Tradeoff]:
    """The rules that need no model, with every concept at each threshold in turn."""
    concepts, points = parse_concept_rules(rules), []
    for threshold in THRESHOLDS if concepts and session.settings.task == "spans" else ():
        moved = {name: {"concept": str(replace(own, threshold=threshold))} for name, own in concepts.items()}
        listed = [cast(Rule, {**rule, **moved.get(rule["id"], {})}) for rule in rules]
        found = session.task.report(sum_counts(session.cross_validate(listed)))
        points.append(
            Tradeoff(threshold=threshold, leakage=found["leakage"], over_marking=round(100 - found["on_target"], 1))
        )
    return points


def _share(outcomes: tuple[str, str], counts: Counts) -> float:
    good, bad = (counts.get(outcome, 0) for outcome in outcomes)
    return percent(good, good + bad)


def _tally_spans(examples: list[Example], rules: list[Rule], session: LearnSession) -> _Cases:
    """A labelled span is found if the rule marks most of it, and a mark is right if most of it is private."""
    finder = ConceptFinder([example.text for example in examples], session.get_recogniser)
    names, cases = session.get_recogniser().names, defaultdict(list)
    for example, marks, (words, rows) in zip(examples, finder.mark(rules), finder.predictions, strict=True):
        labelled = [span.place for span in example.spans]
        # A span with no label counts for the concept that the encoder takes it for.
        starts, private = [start for start, _ in words], _count_covered(labelled, len(example.text))
        inside = [slice(max(0, bisect_right(starts, start) - 1), bisect_left(starts, end)) for start, end in labelled]
        labels = [s.label or names[rows[at, 1:-2].sum(0).argmax()] for s, at in zip(example.spans, inside, strict=True)]
        for rule_id, concepts in parse_concept_rules(rules).items():
            wanted = [place for place, label in zip(labelled, labels, strict=True) if concepts.includes(label)]
            made = [span.place for span in marks.spans if span.rule == rule_id]
            covered = _count_covered(made, len(example.text))
            judged = [(_RECALL[not _is_mostly_in(p, covered)], p) for p in wanted]
            judged += [(_PRECISION[not _is_mostly_in(p, private)], p) for p in made]
            cases[rule_id].append([(outcome, abbreviate(example.text[start:end])) for outcome, (start, end) in judged])
    return cases


def _count_covered(places: list[Range], length: int) -> Array:
    """For each offset, how many characters before it lie in any of the places."""
    is_covered = np.zeros(length + 1, bool)
    for start, end in places:
        is_covered[start + 1 : end + 1] = True
    return is_covered.cumsum()


def _is_mostly_in(place: Range, covered: Array) -> bool:
    return bool(2 * (covered[place[1]] - covered[place[0]]) > place[1] - place[0])


def _tally_classes(examples: list[Example], rules: list[Rule], session: LearnSession) -> _Cases:
    chosen = choose_classes([example.text for example in examples], rules, session.get_recogniser)
    cases = defaultdict(list)
    for rule_id, concepts in parse_concept_rules(rules).items():
        for example, (name, _) in zip(examples, chosen, strict=True):
            sides = ((_RECALL, example.label or ""), (_PRECISION, name))
            outcomes = [pair[name != example.label] for pair, label in sides if concepts.includes(label)]
            cases[rule_id].append([(outcome, abbreviate(example.text)) for outcome in outcomes])
    return cases


def list_uncovered(rules: list[Rule], session: LearnSession) -> list[str]:
    """The concepts and classes that have no concept rule, unless other rules find nearly all of them."""
    if not (session.settings.concepts and session.folder.predictions_file.exists()):
        return []
    ruled, taught = parse_concept_rules(rules).values(), session.get_recogniser().names
    if names := [name for name in taught if not any(own.includes(name) for own in ruled)]:
        recall = session.task.report(sum_counts(session.cross_validate(rules))).get("recall_by_label", {})
        names = [name for name in names if recall.get(name, 0) < COVERING_RECALL]
    return names + sorted(set(session.settings.labels) - set(taught))
