"""The concepts in a fixed set of texts."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial

from macgraph.rules.concept import sources
from macgraph.rules.concept.decoding import Found, decode_spans
from macgraph.rules.concept.definition import EVERY, Concepts, parse_all_concept_rules, parse_concept_rules
from macgraph.rules.concept.words import find_words
from macgraph.rules.merging import Marks, merge_marks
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
        self._found: dict[tuple[float, frozenset[int]], list[list[Found]]] = {}
        self._sources: dict[str, ConceptFinder] = {}

    def mark(self, rules: list[Rule]) -> list[Marks]:
        """A rule marks the spans of its own concepts, so removing one changes no other's marks."""
        labels = {rule["id"]: rule.get("label") for rule in rules}
        by_source = [finder._mark(own, labels) for finder, own in self._group(rules)]
        return [merge_marks(marks) for marks in zip(*by_source, strict=True)] or [Marks() for _ in self._texts]

    def _group(self, rules: list[Rule]) -> Iterator[tuple["ConceptFinder", dict[str, Concepts]]]:
        """The finder for each source of concepts, with its rules. The constitution's own comes first."""
        parsed = parse_all_concept_rules(rules)
        for source in sorted({concepts.source for concepts in parsed.values()}):
            if source and source not in self._sources:
                self._sources[source] = ConceptFinder(self._texts, partial(sources.open_source, source))
            yield self._sources.get(source, self), {name: own for name, own in parsed.items() if own.source == source}

    def _mark(self, rules: dict[str, Concepts], labels: dict[str, str | None]) -> list[Marks]:
        marks: list[dict[Range, Span]] = [{} for _ in self._texts]
        names = self._get_recogniser().names
        for rule_id, concepts in rules.items():
            check_taught(concepts.names, names)
            # A source has its own names for things, and the user's data may have others.
            label = labels[rule_id] if concepts.source and labels[rule_id] not in concepts.names else None
            for own, found in zip(marks, self._find(concepts.threshold, concepts.names), strict=True):
                for each in found:
                    if concepts.includes(name := names[each.concept]):
                        own.setdefault(each.place, Span(*each.place, label or name, rule_id, each.confidence))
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

    def _find(self, threshold: float, wanted: Sequence[str] = ()) -> list[list[Found]]:
        """A source's concepts that are private only by choice count for the rules that name them, and no others."""
        about = self._get_recogniser().weights.about
        names, apart = about["names"], set(about.get("apart", ()))
        ignored = set(names) - set(wanted) if apart and apart.issuperset(wanted) else apart - set(wanted)
        if (key := (threshold, columns := frozenset(1 + names.index(name) for name in ignored))) not in self._found:
            self._found[key] = [
                decode_spans(text, words, _ignore(rows, sorted(columns)), threshold)
                for text, (words, rows) in zip(self._texts, self.predictions, strict=True)
            ]
        return self._found[key]


def _ignore(rows: Array, columns: list[int]) -> Array:
    """The same probabilities, with those of some concepts counted as not private."""
    if columns:
        rows = rows.copy()
        rows[:, 0] += rows[:, columns].sum(1)
        rows[:, columns] = 0
    return rows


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
