"""A pattern with no label, or a built-in one, takes the one that its marks most often have in the training data."""

from collections import Counter

from macgraph.applying.annotator import patterns_of
from macgraph.rules.pattern.marking import Marker
from macgraph.state.example import Example
from macgraph.state.rules import Rule, is_built_in
from macgraph.tasks.protocol import Task


def with_pattern_labels(rules: list[Rule], train: list[Example], task: Task) -> list[Rule]:
    if not (patterns := patterns_of(rules)):
        return rules
    votes: Counter[tuple[str, str]] = Counter()
    for example, marks in zip(train, Marker([example.text for example in train]).marks(patterns), strict=True):
        answer = task.ground(example.text, [], marks, [])
        markers = dict(zip(map(tuple, answer["spans"]), answer["rules"], strict=True))
        votes.update((markers[s.start, s.end], s.label) for s in example.spans if (s.start, s.end) in markers)
    usual = {rule_id: label for (rule_id, label), _ in reversed(votes.most_common()) if label}
    open_to_it = {rule["id"] for rule in rules if is_built_in(rule) or not rule.get("label")} & usual.keys()
    return [{**rule, "label": usual[rule["id"]]} if rule["id"] in open_to_it else rule for rule in rules]
