"""Give each unlabelled or built-in rule the label that its marks most often have in the training data."""

from collections import Counter

from macgraph.rules.kinds import MarkedTexts, list_concepts
from macgraph.rules.merging import merge_marks
from macgraph.rules.prose.question import list_questions
from macgraph.state.example import Example
from macgraph.state.rules import Rule, is_built_in, marking_rules


def label_rules(rules: list[Rule], train: list[Example]) -> list[Rule]:
    patterns = [rule for rule in rules if not list_concepts([rule])]  # a learned concept has its label already
    if not marking_rules(patterns):
        return rules
    votes: Counter[tuple[str, str]] = Counter()
    texts = MarkedTexts(train)
    for example, view, marks in zip(train, texts.views, texts.mark(patterns), strict=True):
        markers = {view.to_source(*span.place): span.rule for span in merge_marks(marks).spans}
        votes.update((markers[s.start, s.end], s.label) for s in example.spans if (s.start, s.end) in markers)
    usual = {rule_id: label for (rule_id, label), _ in reversed(votes.most_common()) if label}
    relabelled = {rule["id"] for rule in rules if is_built_in(rule) or not rule.get("label")} & usual.keys()
    # An exception is to be asked about the marks that it was tried on, and no others.
    excepted = {question.only_label for question in list_questions(rules)}
    relabelled -= {rule["id"] for rule in rules if excepted & {rule.get("label", ""), usual.get(rule["id"], "")}}
    return [{**rule, "label": usual[rule["id"]]} if rule["id"] in relabelled else rule for rule in rules]
