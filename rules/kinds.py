"""The registry of kinds of rule."""

from collections.abc import Mapping, Sequence

from macgraph.documents.view import View
from macgraph.rules.concept.definition import list_sourced_concepts, parse_concept_rules
from macgraph.rules.concept.finding import ConceptFinder
from macgraph.rules.concept.kind import ConceptKind
from macgraph.rules.concept.recogniser import require_recogniser
from macgraph.rules.merging import Marks
from macgraph.rules.pattern.kind import PatternKind
from macgraph.rules.pattern.language import parse_rules
from macgraph.rules.prose.kind import ProseKind
from macgraph.rules.protocol import GetRecogniser, Marker, MarkingKind, RuleKind
from macgraph.state.example import Example, Json, Range, TaskName
from macgraph.state.rules import Rule, kind_of

# An earlier kind's exceptions bind the later ones.
KINDS: dict[str, RuleKind] = {"pattern": PatternKind(), "concept": ConceptKind(), "prose": ProseKind()}


def get_kind(rule: Mapping[str, Json]) -> RuleKind:
    return KINDS[kind_of(rule)]


def marking_kinds() -> dict[str, MarkingKind]:
    return {name: kind for name, kind in KINDS.items() if isinstance(kind, MarkingKind)}


def list_unfit_kinds(rules: list[Rule], task: TaskName) -> list[str]:
    """The kinds among these rules that cannot serve a task."""
    unfit = {kind_of(rule) for rule in rules if task not in get_kind(rule).tasks}
    return sorted(unfit) or ["concept from another source"] * (task != "spans" and bool(list_sourced_concepts(rules)))


def list_concepts(rules: list[Rule]) -> list[str]:
    """The names of the constitution's own concepts that rules use, as concept rules or in patterns."""
    in_patterns = [name for pattern in parse_rules(rules).values() for name in pattern.concepts]
    return [name for concepts in parse_concept_rules(rules).values() for name in concepts.names] + in_patterns


class MarkedTexts:
    """Texts to be marked by one list of rules after another. Each kind keeps what it has worked out about them."""

    def __init__(self, examples: Sequence[Example], get_recogniser: GetRecogniser = require_recogniser) -> None:
        self.views = [View(example.text, example.cells) for example in examples]
        self._concepts = ConceptFinder([view.text for view in self.views], get_recogniser)
        self._markers: dict[str, Marker] = {}

    def mark(self, rules: list[Rule]) -> list[Sequence[Marks]]:
        """For each text, the marks of each kind that needs no model."""
        by_kind = []
        for name, kind in KINDS.items():
            if (own := [rule for rule in rules if kind_of(rule) == name]) and isinstance(kind, MarkingKind):
                if name not in self._markers:
                    self._markers[name] = kind.marker(self.views, self._concepts)
                by_kind.append(self._markers[name](own))
        return list(zip(*by_kind, strict=True)) or [()] * len(self.views)

    def find_near_misses(self, rules: list[Rule]) -> list[list[Range]]:
        return self._concepts.find_near_misses() if list_concepts(rules) else [[] for _ in self.views]
