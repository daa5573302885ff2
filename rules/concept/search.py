"""Turn what an encoder was taught into rules: which concepts share a rule, its threshold, and its words."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import cast

import numpy as np

from macgraph.rules.concept.definition import EVERY, USUAL_THRESHOLD, Concepts, parse_concept_rules, parse_concepts
from macgraph.rules.concept.weights import Array
from macgraph.rules.labels import describe_label
from macgraph.rules.protocol import SearchData
from macgraph.state.rules import Edit, Rule, build_edit, definition_of, is_built_in, kind_of

THRESHOLDS = (0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.05, 0.02, 0.01, 0.003)
MOST_RULES = 14
# A concept with less evidence than this would fail the gate alone, and leak. It shares a rule with a like one.
FEWEST_FINDS, FEWEST_TEXTS = 5, 3
MOST_NAMED = 6
LEAST_ON_TARGET = 20  # in per cent


class ConceptSearch:
    """It proposes each group of concepts in turn, the most frequent first, and changes no rule that is there."""

    def __init__(self, data: SearchData) -> None:
        self._data, self._recogniser = data, data.get_recogniser()
        self._is_classes = self._recogniser.weights.about["task"] == "label"

    def propose(
        self, rules: list[Rule], changeable: Collection[str], new_id: str | None, refused: Sequence[Edit]
    ) -> Edit | None:
        present = parse_concept_rules(rules)
        tried = [parse_concepts(definition_of(edit)) for edit in refused if kind_of(edit) == "concept" and edit["new"]]
        settled = [*present.values(), *tried]
        for group in self._groups if new_id else ():
            if names := tuple(name for name in group if not any(concepts.includes(name) for concepts in settled)):
                threshold = self._class_threshold if self._is_classes else self._span_threshold
                reasoning = "An encoder was taught this. Its trial is cross-validated."
                return build_edit(None, self._build_rule(str(new_id), names, threshold), "search", reasoning)
        return None

    def _build_rule(self, rule_id: str, names: tuple[str, ...], threshold: float) -> Rule:
        is_every_class = self._is_classes and len(names) == len(self._recogniser.names) > MOST_NAMED
        concepts = Concepts((EVERY,) if is_every_class else names, threshold)
        rule = cast(Rule, {"id": rule_id, "kind": "concept", "concept": str(concepts)})
        if self._is_classes:
            return {**rule, "text": describe_classes(concepts)}
        if names[0] in {span.label for example in self._data.train for span in example.spans}:
            return {**rule, "text": describe_concepts(concepts), "label": names[0]}
        return {**rule, "text": self._data.write_rule(rule) or describe_concepts(concepts)}

    @cached_property
    def _probabilities(self) -> list[Array]:
        return self._recogniser.predict(self._data.train_texts)

    @cached_property
    def _groups(self) -> list[tuple[str, ...]]:
        """Merge the concept with least evidence into the one that it is confused with, until all can stand."""
        names, taught_by = self._recogniser.names, self._recogniser.weights.about["taught_by"]
        most = max(1, min(MOST_RULES, self._data.max_rules))
        if self._is_classes:
            is_few = len(names) <= most and min(taught_by.values()) >= FEWEST_FINDS
            return [(name,) for name in names] if is_few else [tuple(names)]
        texts = np.concatenate([np.full(len(rows), n) for n, rows in enumerate(self._probabilities)])
        rows = np.concatenate(self._probabilities)
        texts, rows = texts[rows[:, 0] < 0.7], rows[rows[:, 0] < 0.7, 1:-2]
        shares = np.sqrt(rows) - np.sqrt(rows).mean(0) if len(rows) else rows
        shares /= np.linalg.norm(shares, axis=0) + 1e-9
        likeness, winners = shares.T @ shares, rows.argmax(1)

        def size(group: list[int]) -> int:
            return sum(taught_by[names[n]] for n in group)

        def is_weak(group: list[int]) -> bool:
            found = texts[np.isin(winners, group)]
            return len(found) < FEWEST_FINDS or len(set(found)) < FEWEST_TEXTS

        groups = [[n] for n in range(len(names))]
        while len(groups) > 1 and (weak := list(filter(is_weak, groups)) or groups * (len(groups) > most)):
            groups.remove(least := min(weak, key=size))
            max(groups, key=lambda group: likeness[np.ix_(least, group)].mean()).extend(least)
        ordered = sorted(groups, key=size, reverse=True)
        return [tuple(sorted((names[n] for n in group), key=taught_by.get, reverse=True)) for group in ordered]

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
