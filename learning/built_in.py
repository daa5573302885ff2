"""The built-in rules that a run starts from: all but those for kinds that the labels leave unmarked."""

from collections.abc import Sequence

from macgraph.documents.view import normalise_example
from macgraph.rules.concept.definition import list_sourced_concepts
from macgraph.rules.kinds import MarkedTexts
from macgraph.rules.pattern.builtin import Coverage, measure_coverage
from macgraph.rules.ranges import touched_by
from macgraph.state.example import Example
from macgraph.state.rules import Rule


def drop_unwanted(rules: list[Rule], train: Sequence[Example]) -> list[Rule]:
    """A kind that the labels never show keeps its rule."""
    examples = list(map(normalise_example, train))
    texts, kinds = MarkedTexts(examples), measure_coverage(train)
    for rule in (rule for rule in rules if list_sourced_concepts([rule])):
        found = [
            (example.origin, touched_by(example.spans)(span))
            for example, [marks] in zip(examples, texts.mark([rule]), strict=True)
            for span in marks.spans
        ]
        kinds.append(Coverage.tally(rule["id"], found))
    return [rule for rule in rules if not any(each.kind == rule["id"] and each.is_left_unmarked for each in kinds)]
