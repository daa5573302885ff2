"""Turn what an encoder was taught into rules: which concepts share a rule, its threshold, and its words."""

from collections.abc import Collection, Sequence
from functools import cached_property, partial
from typing import cast

import numpy as np

from macgraph.rules.concept.definition import EVERY, USUAL_THRESHOLD, Concepts, parse_concept_rules, parse_concepts
from macgraph.rules.concept.groups import Group, Grouper
from macgraph.rules.labels import describe_label
from macgraph.rules.protocol import SearchData
from macgraph.state.example import Json
from macgraph.state.rules import Edit, Rule, build_edit, count_budgeted, definition_of, is_built_in, kind_of
from macgraph.store.weights import Array

THRESHOLDS = (0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.05, 0.02, 0.01, 0.003)
MOST_NAMED = 6
LEAST_ON_TARGET = 20  # in per cent
COVERING_RECALL = 90  # other rules that find so much of a label cover it


class ConceptSearch:
    """It proposes each group of concepts in turn, the most frequent first, and changes no rule that is there."""

    def __init__(self, data: SearchData) -> None:
        self._data, self._recogniser = data, data.get_recogniser()
        self._is_classes = self._recogniser.weights.about["task"] == "label"
        self._trials: dict[tuple[str, ...], dict[str, Json]] = {}

    def propose(
        self, rules: list[Rule], changeable: Collection[str], new_id: str | None, refused: Sequence[Edit]
    ) -> Edit | None:
        present = parse_concept_rules(rules)
        tried = [parse_concepts(definition_of(edit)) for edit in refused if kind_of(edit) == "concept" and edit["new"]]
        settled = [*present.values(), *(each for each in tried if not each.source)]
        left = (tuple(name for name in group if not any(c.includes(name) for c in settled)) for group in self._groups)
        if not (new_id and (groups := list(filter(None, left)))):
            return None
        rule = self._describe(self._define(self._plan(groups, rules)[0], new_id))
        return build_edit(None, rule, "search", "An encoder was taught this. Its trial is cross-validated.")

    def _plan(self, groups: list[Group], rules: list[Rule]) -> list[Group]:
        """Merge groups to fit the room that is left and to pass the gate, since one with no rule would leak.

        Those that other kinds of rule cover come last, and take their chance.
        """
        groups = self._grouper.merge(groups, self._data.max_rules - count_budgeted(rules), lambda groups: [])
        taught = parse_concept_rules(rules)
        recall = self._try([rule for rule in rules if rule["id"] not in taught]).get("recall_by_label", {})
        needed = [group for group in groups if any(recall.get(name, 0) < COVERING_RECALL for name in group)]
        covered = [group for group in groups if group not in needed]
        if needed and not self._find_failing(rules, [sum(needed, ())]):  # or merging would sink the good ones too
            needed = self._grouper.merge(needed, len(needed), partial(self._find_failing, rules))
        return needed + covered

    def _find_failing(self, rules: list[Rule], groups: list[Group]) -> list[Group]:
        """The first group that gains nothing when they are added in turn, if any."""
        for number, group in enumerate(groups):
            before, rules = rules, [*rules, self._define(group, f"-{number}")]
            if self._try(before)["score"] >= self._try(rules)["score"]:
                return [group]
        return []

    def _try(self, rules: list[Rule]) -> dict[str, Json]:
        if (key := tuple(map(definition_of, rules))) not in self._trials:
            self._trials[key] = self._data.try_out(rules)
        return self._trials[key]

    def _define(self, names: Group, rule_id: str) -> Rule:
        is_every_class = self._is_classes and len(names) == len(self._recogniser.names) > MOST_NAMED
        threshold = self._class_threshold if self._is_classes else self._span_threshold
        concepts = Concepts((EVERY,) if is_every_class else names, threshold)
        return cast(Rule, {"id": rule_id, "kind": "concept", "concept": str(concepts)})

    def _describe(self, rule: Rule) -> Rule:
        concepts = parse_concepts(definition_of(rule))
        if self._is_classes:
            return {**rule, "text": describe_classes(concepts)}
        if concepts.names[0] in {span.label for example in self._data.train for span in example.spans}:
            return {**rule, "text": describe_concepts(concepts), "label": concepts.names[0]}
        return {**rule, "text": self._data.write_rule(rule) or describe_concepts(concepts)}

    @cached_property
    def _probabilities(self) -> list[Array]:
        return self._recogniser.predict(self._data.train_texts)

    @cached_property
    def _grouper(self) -> Grouper:
        return Grouper(self._recogniser.weights, self._probabilities)

    @cached_property
    def _groups(self) -> list[Group]:
        return self._grouper.group_by_evidence()

    @cached_property
    def _span_threshold(self) -> float:
        """One for all concepts, since few examples cannot bear one each: the best of those that meet the aim."""
        built_in, aim = list(filter(is_built_in, self._data.start)), self._data.max_leak
        merits: dict[float, tuple[bool, float]] = {}
        for threshold in THRESHOLDS:
            every = cast(Rule, {"id": EVERY, "kind": "concept", "concept": str(Concepts((EVERY,), threshold))})
            figures = self._data.measure([*built_in, every])
            # Marking most of a text would meet any aim.
            meets_aim = aim is None or (figures["leakage"] <= aim and figures["on_target"] >= LEAST_ON_TARGET)
            merits[threshold] = meets_aim, figures["score"]
            if meets_aim and figures["score"] < max(merits.values())[1] - 3:
                break
        return max(merits, key=merits.__getitem__)

    @cached_property
    def _class_threshold(self) -> float:
        """The highest confidence below which cross-validation is wrong at least half the time, or the usual one."""
        rows, names = np.concatenate(self._probabilities), self._recogniser.names
        is_right = np.array([names[n] == e.label for n, e in zip(rows.argmax(1), self._data.train, strict=True)])
        below = {threshold: is_right[rows.max(1) < threshold] for threshold in np.arange(1, 10) / 10}
        return float(max([USUAL_THRESHOLD, *(t for t, own in below.items() if len(own) and own.mean() <= 0.5)]))


def describe_concepts(concepts: Concepts) -> str:
    if EVERY in concepts.names:
        return "Mark all that is like the labelled examples."
    return f"Mark {_join(list(dict.fromkeys(map(describe_label, concepts.names))), 'and')}."


def describe_classes(concepts: Concepts) -> str:
    which = "any label" if EVERY in concepts.names else _join(concepts.names, "or")
    return f"Choose {which} for a text that is like its examples."


def _join(names: Sequence[str], word: str) -> str:
    if len(names) > MOST_NAMED:
        names = [*names[: MOST_NAMED - 1], f"{len(names) - MOST_NAMED + 1} rarer kinds"]
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else names[0]
