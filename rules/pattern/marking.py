"""Run a list of patterns over some texts."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cached_property

from macgraph.documents.view import View
from macgraph.rules.merging import Marks
from macgraph.rules.pattern.compounds import Compounds
from macgraph.rules.pattern.identifiers import IDENTIFIERS, find_identifiers
from macgraph.rules.pattern.language import Pattern, parse_rules
from macgraph.rules.pattern.matching import match_pattern
from macgraph.rules.pattern.places import stretches
from macgraph.rules.pattern.row import Texts
from macgraph.rules.pattern.tokens import is_word
from macgraph.rules.protocol import FoundConcepts
from macgraph.rules.ranges import covered_by
from macgraph.state.example import Range
from macgraph.state.rules import Rule


class PatternMarker:
    """Marks a fixed set of texts. It caches each pattern's matches, since learning tries list after list."""

    def __init__(self, views: Sequence[View], concepts: FoundConcepts) -> None:
        self._count, self._concepts = len(views), concepts
        self._texts = Texts([view.text for view in views])
        self._found: dict[Pattern, list[Range]] = {}

    def __call__(self, rules: list[Rule]) -> list[Marks]:
        """The marks in each text, but for those within a longer mark or within an exception."""
        patterns = parse_rules(rules)
        exceptions = [pattern for pattern in patterns.values() if pattern.exception]
        named: dict[Range, str] = {}
        for name, pattern in reversed([*patterns.items()]):
            if not pattern.exception:
                is_excepted = self._covered_by([each for each in exceptions if _applies_to(each, pattern)])
                found = self._find(pattern)
                named |= dict.fromkeys([r for r in found if not is_excepted(r)] if exceptions else found, name)
        offsets, results = self._texts.offsets, [Marks() for _ in range(self._count)]
        reached = 0
        for start, shorter in sorted((start, -end) for start, end in named):
            if (end := -shorter) > reached:
                number, reached = bisect_right(offsets, start) - 1, end
                results[number].named[start - offsets[number], end - offsets[number]] = named[start, end]
        for start, end in (place for pattern in exceptions for place in self._find(pattern)):
            number = bisect_right(offsets, start) - 1
            results[number].excepted.append((start - offsets[number], end - offsets[number]))
        return results

    def _covered_by(self, patterns: list[Pattern]) -> Callable[[Range], bool]:
        return covered_by(place for pattern in patterns for place in self._find(pattern))

    def _find(self, pattern: Pattern) -> list[Range]:
        if pattern not in self._found:
            self._found[pattern] = self._search(pattern)
        return self._found[pattern]

    def _search(self, pattern: Pattern) -> list[Range]:
        kinds = pattern.identifiers
        if len(pattern.slots) == 1 and len(kinds) == len(pattern.marked[0].options) and "email" not in kinds:
            return [place for kind in kinds for place in find_identifiers(kind, self._texts.joined)]
        row, found = self._texts.row, []
        if pattern.concepts:
            row.locate_concept = self._locate_concept
        for stretch in stretches(match_pattern(row, pattern)):
            exact = [place for kind in kinds for place in row.identifiers(kind).get(stretch, ())] if kinds else None
            found += exact or [row.range_of(*stretch)]
        return found if pattern.exception else found + self._compounds.find(pattern)

    def _locate_concept(self, name: str) -> list[Range]:
        located = zip(self._texts.offsets, self._concepts.locate(name), strict=False)
        return [(offset + start, offset + end) for offset, places in located for start, end in places]

    @cached_property
    def _compounds(self) -> Compounds:
        return Compounds(self._texts.row)


def _applies_to(exception: Pattern, pattern: Pattern) -> bool:
    """Whether an exception applies to a pattern. For a standard identifier, it must name a kind or spell a word."""
    named = (option for slot in exception.marked for option in slot.options)
    return not pattern.identifiers or any(option in IDENTIFIERS or is_word(option) for option in named)
