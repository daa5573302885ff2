"""Run a list of patterns over some texts."""

from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import islice, product

from macgraph.documents.view import View
from macgraph.rules.merging import Marks
from macgraph.rules.pattern.compounds import Compounds
from macgraph.rules.pattern.identifiers import IDENTIFIERS, find_identifiers
from macgraph.rules.pattern.identifiers.cues import list_subjects, split_words
from macgraph.rules.pattern.identifiers.scanning import Scan
from macgraph.rules.pattern.language import Pattern, parse_rules
from macgraph.rules.pattern.matching import match_pattern
from macgraph.rules.pattern.places import bits, stretches
from macgraph.rules.pattern.row import Row, Texts
from macgraph.rules.pattern.tokens import is_word
from macgraph.rules.protocol import FoundConcepts
from macgraph.rules.ranges import covered_by
from macgraph.state.example import Range, Span
from macgraph.state.rules import Rule


class PatternMarker:
    """Marks a fixed set of texts. It caches each pattern's matches, since learning tries list after list."""

    def __init__(self, views: Sequence[View], concepts: FoundConcepts) -> None:
        self._count = len(views)
        self._texts = Texts([view.text for view in views])
        self._locate_concept = partial(_locate_concept, concepts, self._texts.offsets)
        self._found: dict[Pattern, list[Range]] = {}
        # By their headings, as starts and ends in turn: a workbook has too many cells for a tuple each.
        self._cells: defaultdict[tuple[str, ...], array[int]] = defaultdict(partial(array, "q"))
        for offset, view in zip(self._texts.offsets, views, strict=False):
            for start, end, headings in view.cells:
                self._cells[headings].extend((offset + start, offset + end))
        scan = Scan(self._texts.joined, {headings: _pair(cells) for headings, cells in self._cells.items()})
        self._locate_identifier = cache(partial(find_identifiers, scan=scan))
        self._compounds = lru_cache(maxsize=1)(Compounds)

    def __call__(self, rules: list[Rule]) -> list[Marks]:
        """The marks in each text, but for those within a longer mark or within an exception."""
        patterns = parse_rules(rules)
        self._search([pattern for pattern in dict.fromkeys(patterns.values()) if pattern not in self._found])
        exceptions = [pattern for pattern in patterns.values() if pattern.exception]
        named: dict[Range, str] = {}
        for name, pattern in reversed([*patterns.items()]):
            if not pattern.exception:
                is_excepted = self._covered_by([each for each in exceptions if _applies_to(each, pattern)])
                found = self._found[pattern]
                named |= dict.fromkeys([r for r in found if not is_excepted(r)] if exceptions else found, name)
        offsets, results = self._texts.offsets, [Marks() for _ in range(self._count)]
        reached, labels = 0, {rule["id"]: rule.get("label") or "" for rule in rules}
        for start, shorter in sorted((start, -end) for start, end in named):
            if (end := -shorter) > reached:
                number, reached = bisect_right(offsets, start) - 1, end
                name, offset = named[start, end], offsets[number]
                results[number].spans.append(Span(start - offset, end - offset, labels[name], name))
        for start, end in (place for pattern in exceptions for place in self._found[pattern]):
            number = bisect_right(offsets, start) - 1
            results[number].excepted.append((start - offsets[number], end - offsets[number]))
        return results

    def _covered_by(self, patterns: list[Pattern]) -> Callable[[Range], bool]:
        return covered_by(place for pattern in patterns for place in self._found[pattern])

    def _search(self, patterns: list[Pattern]) -> None:
        by_tokens: dict[Pattern, list[Range]] = {}
        for pattern in patterns:
            kinds = pattern.identifiers
            if len(pattern.slots) == 1 and len(kinds) == len(pattern.marked[0].options):
                self._found[pattern] = [place for kind in kinds for place in self._locate_identifier(kind)]
            else:
                by_tokens[pattern] = []
        for row in self._texts.iter_rows() if by_tokens else ():
            row.locate_concept, row.locate_identifier = self._locate_concept, self._locate_identifier
            for pattern, found in by_tokens.items():
                found += self._match(row, pattern)
        self._found |= by_tokens

    def _match(self, row: Row, pattern: Pattern) -> list[Range]:
        kinds, found = pattern.identifiers, []
        for stretch in stretches(match_pattern(row, pattern, self._find_headed(row, pattern))):
            exact = [place for kind in kinds for place in row.identifiers(kind).get(stretch, ())] if kinds else None
            found += exact or [row.range_of(*stretch)]
        return found if pattern.exception else found + self._compounds(row).find(pattern)

    def _find_headed(self, row: Row, pattern: Pattern) -> int:
        """The first tokens of the cells whose heading stands for a pattern's cue. No heading makes an exception."""
        cued = [_pair(cells) for headings, cells in self._cells.items() if _is_cued_by(pattern, headings)]
        firsts = (bisect_left(row.starts, start) for cells in cued for start, _ in row.within(cells))
        return bits(firsts, len(row.words)) if cued and not pattern.exception else 0


def _pair(offsets: Iterable[int]) -> Iterator[Range]:
    return zip(each := iter(offsets), each, strict=True)


def _locate_concept(concepts: FoundConcepts, offsets: Sequence[int], name: str) -> list[Range]:
    """As a method, it would make the row and its marker keep each other in memory."""
    located = zip(offsets, concepts.locate(name), strict=False)
    return [(offset + start, offset + end) for offset, places in located for start, end in places]


@lru_cache(maxsize=4096)
def _is_cued_by(pattern: Pattern, headings: tuple[str, ...]) -> bool:
    """Whether a heading ends in the words before a pattern's brackets: "Hotel room no." for "room"."""
    slots = [slot.options for slot in pattern.before if not slot.negated]
    if not all(any(map(is_word, options)) for options in slots):
        return False
    phrases = (" ".join(words) for words in islice(product(*(filter(is_word, each) for each in slots)), 1000))
    cues = tuple(f" {cue}" for phrase in phrases if (cue := list_subjects(split_words(phrase))[0]))
    return any(f" {subject}".endswith(cues) for heading in headings for subject in list_subjects(heading))


def _applies_to(exception: Pattern, pattern: Pattern) -> bool:
    """Whether an exception applies to a pattern. For a standard identifier, it must name a kind or spell a word."""
    named = (option for slot in exception.marked for option in slot.options)
    return not pattern.identifiers or any(option in IDENTIFIERS or is_word(option) for option in named)
