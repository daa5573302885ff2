"""Pattern rules as a kind: checking them, running them and searching for them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import cast

from macgraph.rules.pattern.builtin import build_identifier_rules, matches_built_in
from macgraph.rules.pattern.corpus import Corpus
from macgraph.rules.pattern.induction import Change, find_best_change
from macgraph.rules.pattern.language import parse_pattern, parse_rules
from macgraph.rules.pattern.marking import PatternMarker
from macgraph.rules.pattern.matching import match_pattern
from macgraph.rules.pattern.places import Places, within
from macgraph.rules.pattern.plain_language import describe_pattern
from macgraph.rules.private_values import PrivateValues
from macgraph.rules.protocol import Search, SearchData
from macgraph.state.example import Json, TaskName
from macgraph.state.rules import Edit, Rule, build_edit, build_rule, definition_of, kind_of, marking_rules
from macgraph.state.settings import Settings


class PatternKind:
    marker = PatternMarker
    tasks: tuple[TaskName, ...] = ("spans",)
    covers_labels = False

    def is_learned(self, settings: Settings) -> bool:
        return settings.learns_patterns

    def normalise(self, rule: Rule) -> Rule:
        pattern = parse_pattern(definition_of(rule))
        text = rule["text"] or describe_pattern(pattern, rule.get("label") or "")
        written = {**rule, "pattern": str(pattern), "text": text}
        # An exported list has no labels, and does not say which rules are built in.
        built_in: Mapping[str, Json] = build_identifier_rules([str(pattern)])[0] if matches_built_in(written) else {}
        return cast(Rule, {**built_in, **written})

    def find_conflict(self, rule: Rule, others: Mapping[int, Rule]) -> str | None:
        pattern = parse_pattern(definition_of(rule))
        for number, other in others.items():
            if replace(known := parse_pattern(definition_of(other)), exception=pattern.exception) == pattern:
                return f"{'repeats' if known == pattern else 'contradicts'} rule {number}"
        return None

    def quotes_private_value(self, rule: Rule, values: PrivateValues) -> bool:
        pattern = parse_pattern(definition_of(rule))
        # The words that describe any pattern, such as "month", give nothing away.
        is_described = rule["text"] in (describe_pattern(pattern), describe_pattern(pattern, rule.get("label", "")))
        own_text = [] if is_described or matches_built_in(rule) else [rule["text"]]
        return any(map(values.includes, pattern.words)) or any(map(values.quoted_in, pattern.phrases + own_text))

    def search(self, data: SearchData) -> Search:
        return _PatternSearch(data)


class _PatternSearch:
    def __init__(self, data: SearchData) -> None:
        self._train, self._val = (Corpus(split, data.private_values.includes) for split in (data.train, data.val))
        self._data = data
        self._covered: dict[tuple[str, ...], Places] = {}

    def propose(
        self, rules: list[Rule], changeable: Collection[str], new_id: str | None, refused: Sequence[Edit]
    ) -> Edit | None:
        patterns, tried = parse_rules(rules), [_to_change(edit) for edit in refused if kind_of(edit) == "pattern"]
        others = [rule for rule in marking_rules(rules) if rule["id"] not in patterns]
        # What a person turned down as another kind of rule is not to come back as a pattern.
        others += [
            build_rule({**e, "rule_id": f"-{n}"}) for n, e in enumerate(refused) if kind_of(e) != "pattern" and e["new"]
        ]
        covered, beta = self._find_covered(others), self._data.beta
        change = find_best_change(self._train, self._val, patterns, beta, changeable, bool(new_id), tried, covered)
        if not change:
            return None
        old = next((rule for rule in rules if rule["id"] == change.rule_id), None)
        if not (pattern := change.pattern):
            return build_edit(old, None, "search", "It gains nothing on the training examples.")
        label = "" if pattern.exception else self._train.usual_label(match_pattern(self._train.row, pattern))
        text = describe_pattern(pattern, label)
        new = {"id": change.rule_id or new_id, "text": text, "kind": "pattern", "pattern": str(pattern), "label": label}
        return build_edit(old, cast(Rule, new), "search", "It gains most on the training examples.")

    def _find_covered(self, others: list[Rule]) -> Places:
        """The stretches within what rules of other kinds mark, which no pattern needs to."""
        if others and (key := tuple(map(definition_of, others))) not in self._covered:
            self._covered[key] = within(Corpus(self._data.mark(others), bool).right)
        return self._covered[key] if others else {}


def _to_change(edit: Edit) -> Change:
    return Change(edit["rule_id"] if edit["old"] else None, parse_pattern(definition_of(edit)) if edit["new"] else None)
