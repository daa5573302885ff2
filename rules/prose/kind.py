"""Prose rules as a kind. A model reads them, and the agents write them."""

from collections.abc import Mapping
from typing import get_args

from macgraph.rules.private_values import PrivateValues
from macgraph.rules.prose.condition import define_condition, parse_condition
from macgraph.rules.prose.question import NONE, choose_definition, is_outdated, parse_question
from macgraph.rules.prose.sense import parse_sense
from macgraph.state.example import TaskName
from macgraph.state.rules import Rule, without_question


class ProseKind:
    tasks: tuple[TaskName, ...] = get_args(TaskName)

    def normalise(self, rule: Rule) -> Rule:
        if not (written := rule.get("question")) or written == NONE or not isinstance(rule["text"], str):
            return without_question(rule)
        if not (definition := choose_definition(rule["text"], str(written)) if is_outdated(rule) else written):
            return without_question(rule)
        if condition := parse_condition(rule["text"]):
            return {**rule, "question": define_condition(condition, str(definition)).definition}
        return {**rule, "question": parse_question(rule["text"], str(definition)).definition}

    def find_conflict(self, rule: Rule, others: Mapping[int, Rule]) -> str | None:
        sense = parse_sense(rule["text"])
        if sense.is_empty:
            return "says nothing about what to mark"
        if sense.contradicts(sense):
            return "contradicts itself"
        for number, other in others.items():
            if sense.repeats(known := parse_sense(other["text"])):
                return f"repeats rule {number}"
            if sense.contradicts(known):
                return f"contradicts rule {number}"
        return None

    def quotes_private_value(self, rule: Rule, values: PrivateValues) -> bool:
        return values.quoted_in(rule["text"]) is not None
