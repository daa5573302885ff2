"""Pattern rules as a kind: checking them, running them and searching for them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import cast

from macgraph.rules.pattern.builtin import identifier_rules, is_as_built_in
from macgraph.rules.pattern.corpus import Corpus
from macgraph.rules.pattern.induction import Change, best_change
from macgraph.rules.pattern.language import parse, patterns_of
from macgraph.rules.pattern.marking import PatternMarker
from macgraph.rules.pattern.matching import find
from macgraph.rules.pattern.plain_language import in_words
from macgraph.rules.private_values import PrivateValues
from macgraph.rules.protocol import Search, SearchData
from macgraph.state.example import Json
from macgraph.state.rules import Edit, Rule, definition_of, edit_between


class PatternKind:
    marker = PatternMarker

    def normalise(self, rule: Rule) -> Rule:
        pattern = parse(definition_of(rule))
        written = {**rule, "pattern": str(pattern), "text": rule["text"] or in_words(pattern, rule.get("label") or "")}
        # An exported list has no labels, and does not say which rules are built in.
        built_in: Mapping[str, Json] = identifier_rules([str(pattern)])[0] if is_as_built_in(written) else {}
        return cast(Rule, {**built_in, **written})

    def find_conflict(self, rule: Rule, others: Mapping[int, Rule]) -> str | None:
        pattern = parse(definition_of(rule))
        for number, other in others.items():
            if replace(known := parse(definition_of(other)), exception=pattern.exception) == pattern:
                return f"{'repeats' if known == pattern else 'contradicts'} rule {number}"
        return None

    def quotes_private_value(self, rule: Rule, values: PrivateValues) -> bool:
        pattern = parse(definition_of(rule))
        # The words that describe any pattern, such as "month", give nothing away.
        is_described = rule["text"] in (in_words(pattern), in_words(pattern, rule.get("label", "")))
        own_text = [] if is_described or is_as_built_in(rule) else [rule["text"]]
        return any(map(values.includes, pattern.words)) or any(map(values.quoted_in, pattern.phrases + own_text))

    def search(self, data: SearchData) -> Search:
        return _PatternSearch(data)


class _PatternSearch:
    def __init__(self, data: SearchData) -> None:
        self._train, self._val = (Corpus(split, data.private_values.includes) for split in (data.train, data.val))
        self._beta = data.beta

    def propose(
        self, rules: list[Rule], changeable: Collection[str], new_id: str | None, refused: Sequence[Edit]
    ) -> Edit | None:
        patterns, tried = patterns_of(rules), list(map(_change_of, refused))
        if not (change := best_change(self._train, self._val, patterns, self._beta, changeable, bool(new_id), tried)):
            return None
        old = next((rule for rule in rules if rule["id"] == change.rule_id), None)
        if not (pattern := change.pattern):
            return edit_between(old, None, "search", "It gains nothing on the training examples.")
        label = "" if pattern.exception else self._train.usual_label(find(self._train.row, pattern))
        new = {
            "id": change.rule_id or new_id,
            "text": in_words(pattern, label),
            "pattern": str(pattern),
            "label": label,
        }
        return edit_between(old, cast(Rule, new), "search", "It gains most on the training examples.")


def _change_of(edit: Edit) -> Change:
    return Change(edit["rule_id"] if edit["old"] else None, parse(definition_of(edit)) if edit["new"] else None)
