"""The concepts in a fixed set of texts."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from macgraph.rules.concept.decoding import Found, decode_spans
from macgraph.rules.concept.definition import EVERY, parse_concept_rules
from macgraph.rules.concept.words import find_words
from macgraph.rules.merging import Marks
from macgraph.rules.protocol import GetRecogniser
from macgraph.state.errors import InputError
from macgraph.state.example import Range, Span
from macgraph.state.rules import Rule
from macgraph.store.weights import Array

NEAR_MISS_THRESHOLD = 0.02
TOKEN_THRESHOLDS = (0.1, 0.4)  # a pattern's @NAME matches what is found at either


class ConceptFinder:
    """The encoder reads the texts once, when a rule first asks."""

    def __init__(self, texts: Sequence[str], get_recogniser: GetRecogniser) -> None:
        self._texts, self._get_recogniser = texts, get_recogniser
        self._found: dict[float, list[list[Found]]] = {}

    def mark(self, rules: list[Rule]) -> list[Marks]:
        """A rule marks the spans of its own concepts, so removing one changes no other's marks."""
        marks: list[dict[Range, Span]] = [{} for _ in self._texts]
        names = self._get_recogniser().names
        for rule_id, concepts in parse_concept_rules(rules).items():
            check_taught(concepts.names, names)
            for own, found in zip(marks, self._find(concepts.threshold), strict=True):
                for each in found:
                    if concepts.includes(name := names[each.concept]):
                        own.setdefault(each.place, Span(*each.place, name, rule_id, each.confidence))
        return [Marks(list(own.values())) for own in marks]

    def locate(self, name: str) -> list[list[Range]]:
        """Where one concept stands in each text, for a pattern."""
        check_taught([name], names := self._get_recogniser().names)
        return [
            [span.place for spans in found for span in spans if names[span.concept] == name]
            for found in zip(*map(self._find, TOKEN_THRESHOLDS), strict=True)
        ]

    def find_near_misses(self) -> list[list[Range]]:
        """What any concept would mark at a very low threshold, for prose rules to be asked about."""
        return [[span.place for span in found] for found in self._find(NEAR_MISS_THRESHOLD)]

    @cached_property
    def predictions(self) -> list[tuple[list[Range], Array]]:
        """For each text, its words and their probabilities."""
        return list(zip(map(find_words, self._texts), self._get_recogniser().predict(self._texts), strict=True))

    def _find(self, threshold: float) -> list[list[Found]]:
        if threshold not in self._found:
            pairs = zip(self._texts, self.predictions, strict=True)
            self._found[threshold] = [decode_spans(text, *predicted, threshold) for text, predicted in pairs]
        return self._found[threshold]


def choose_classes(texts: Sequence[str], rules: list[Rule], get_recogniser: GetRecogniser) -> list[tuple[str, bool]]:
    """For each text, the likeliest class, or "" if that has no rule, and whether it reaches its rule's threshold."""
    if not (concepts := parse_concept_rules(rules).values()):
        return [("", False)] * len(texts)
    names = (recogniser := get_recogniser()).names
    check_taught((name for own in concepts for name in own.names), names)
    thresholds = {n: own.threshold for own in concepts for n, name in enumerate(names) if own.includes(name)}
    chosen = ((int(row.argmax()), row.max()) for [row] in recogniser.predict(texts))
    return [(names[n], bool(chance >= thresholds[n])) if n in thresholds else ("", False) for n, chance in chosen]


def find_untaught(wanted: Iterable[str], taught: Sequence[str]) -> str | None:
    unknown = [name for name in wanted if name != EVERY and name not in taught]
    return f'the concept "{unknown[0]}" was never taught; there are {", ".join(taught) or "none"}' if unknown else None


def check_taught(wanted: Iterable[str], taught: Sequence[str]) -> None:
    if problem := find_untaught(wanted, taught):
        raise InputError(f"{problem[0].upper()}{problem[1:]}.")
