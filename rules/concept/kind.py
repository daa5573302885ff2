"""Concept rules as a kind. An encoder recognises them, and the labels taught it."""

from collections.abc import Mapping, Sequence
from typing import cast

from macgraph.documents.view import View
from macgraph.rules.concept.definition import EVERY, parse_concepts
from macgraph.rules.concept.finding import find_untaught
from macgraph.rules.concept.personal import constitution as personal
from macgraph.rules.concept.search import ConceptSearch, describe_classes, describe_concepts
from macgraph.rules.private_values import PrivateValues
from macgraph.rules.protocol import FoundConcepts, Marker, Search, SearchData
from macgraph.state.example import TaskName
from macgraph.state.rules import Rule, definition_of
from macgraph.state.settings import Settings


class ConceptKind:
    tasks: tuple[TaskName, ...] = ("spans", "label")
    covers_labels = True

    def is_learned(self, settings: Settings) -> bool:
        return bool(settings.concepts)

    def normalise(self, rule: Rule) -> Rule:
        concepts = parse_concepts(definition_of(rule))
        if concepts.source.startswith("builtin:") and concepts.source != personal.NAME:
            raise ValueError(f"the built-in concepts are those from {personal.NAME}")
        if concepts.source == personal.NAME and (problem := find_untaught(concepts.names, personal.CONCEPTS)):
            raise ValueError(problem)
        if concepts.source and EVERY in concepts.names:
            raise ValueError(f"name the concepts that are to come from {concepts.source}")
        return cast(Rule, {**rule, "concept": str(concepts), "text": rule["text"] or describe_concepts(concepts)})

    def find_conflict(self, rule: Rule, others: Mapping[int, Rule]) -> str | None:
        own = parse_concepts(definition_of(rule))
        for number, other in others.items():
            known = parse_concepts(definition_of(other))
            if known.source == own.source and known.threshold <= own.threshold and all(map(known.includes, own.names)):
                return f"repeats rule {number}"
        return None

    def quotes_private_value(self, rule: Rule, values: PrivateValues) -> bool:
        """Words that only name the labels give nothing away."""
        concepts = parse_concepts(definition_of(rule))
        is_described = rule["text"] in (describe_concepts(concepts), describe_classes(concepts))
        return not is_described and values.quoted_in(rule["text"]) is not None

    def marker(self, views: Sequence[View], concepts: FoundConcepts) -> Marker:
        return concepts.mark

    def search(self, data: SearchData) -> Search:
        return ConceptSearch(data)
