"""Values that are always to be marked, and values that never are, whatever the rules say."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

import ahocorasick

from macgraph.documents.view import View
from macgraph.engine.mentions.data_subject import Person, list_number_forms, spell
from macgraph.engine.mentions.spellings import Spellings, skeleton
from macgraph.rules.merging import Marks
from macgraph.rules.ranges import covered_by
from macgraph.state.errors import InputError
from macgraph.state.example import Range, Span, fold
from macgraph.store.files import read_text

ALWAYS = "always"  # stands where a mark names its rule

_IN_CONTEXT = re.compile(r"(.*?)\[\[(.+?)\]\](?!\])(.*)", re.DOTALL)

ValueSource = str | os.PathLike[str] | Iterable[str]


def read_values(source: ValueSource | None) -> list[str]:
    """Values from a file that has one to a line, or from a list."""
    given = read_text(Path(source)).splitlines() if isinstance(source, str | os.PathLike) else list(source or ())
    if not all(isinstance(value, str) for value in given):
        raise InputError("A list of values holds something that is not a string; write each as text.")
    values = list(dict.fromkeys(filter(None, map(str.strip, given))))
    if unfit := next((value for value in values if not skeleton(_parse_entry(value)[1])), None):
        raise InputError(f'The listed value "{unfit}" has no letter or digit; remove it.')
    return values


class ValueFinder:
    """Finds values as whole words, whatever their case, accents and punctuation. `room [[12]]` finds only the 12."""

    def __init__(self, values: Iterable[str]) -> None:
        self._automaton = ahocorasick.Automaton()
        for entry in map(_parse_entry, values):
            key = skeleton("".join(entry))
            self._automaton.add_word(key, [*self._automaton.get(key, []), (len(key), *entry)])
        self._automaton.make_automaton()

    def find(self, spellings: Spellings) -> Iterator[Range]:
        for last, entries in self._automaton.iter(spellings.skeleton) if len(self._automaton) else ():
            for length, before, value, after in entries:
                first, stop = last + 1 - length, last + 1
                if spellings.whole_words(first, stop, False) and spellings.has_gaps_of(
                    before + value + after, first, stop
                ):
                    start, end = spellings.range_of(first + len(skeleton(before)), stop - len(skeleton(after)))
                    exact = spellings.text.find(value, max(0, start - 3), end + 3)  # with its signs, as in +44
                    yield (min(exact, start), max(exact + len(value), end)) if exact >= 0 else (start, end)


def _parse_entry(entry: str) -> tuple[str, str, str]:
    found = _IN_CONTEXT.fullmatch(entry)
    return (found[1], found[2], found[3]) if found else ("", entry, "")


class ValueLists:
    def __init__(self, always: list[str], never: list[str], in_any_form: Collection[str] = ()) -> None:
        """`in_any_form` are those of `never` whose other forms stay too, if they are a name or a phone number."""
        unmarked = set(map(fold, never))
        if both := next((value for value in always if fold(value) in unmarked), None):
            raise InputError(f'"{both}" is listed both as always and as never to redact; remove it from one list.')
        self.always, self.never = always, never
        numbers = (form for value in in_any_form for form in list_number_forms(value))
        named = {value: person for value in in_any_form if (person := Person.parse(value))}
        self._always, self._names = ValueFinder(always), ValueFinder(named)
        self._never = ValueFinder([*(value for value in never if value not in named), *numbers])
        self._people: defaultdict[str, set[Person]] = defaultdict(set)  # by the skeleton of their surname
        for person in named.values():
            for surname in spell(person.surname):
                self._people[skeleton(surname)].add(person)

    def __bool__(self) -> bool:
        return bool(self.always or self.never)

    def mark(self, text: str, marks: Sequence[Span] | None = None) -> Marks:
        """As the first source of marks, its exceptions bind every rule.

        People are spared only once the rules' `marks` are given, since those tell whether a name is a person's.
        """
        spellings = Spellings(text)
        listed = [Span(*place, rule=ALWAYS) for place in dict.fromkeys(self._always.find(spellings))]
        spared = [_with_dialling_signs(text, *place) for place in self._never.find(spellings)]
        return Marks(listed, spared if marks is None else [*spared, *self._find_people(spellings, marks)])

    def find_spared(self, view: View, spans: Sequence[Span]) -> list[Range]:
        """Where in the view no further mention is to be marked, beside spans of its source."""
        if not self.never:
            return []
        seen = [span.at(*place) for span in spans if (place := view.from_source(*span.place))]
        return self.mark(view.text, seen).excepted

    def select_names(self, text: str, marks: Sequence[Span], excepted: Sequence[Range]) -> list[Span]:
        """The marks of a listed person's name. They stay, but a relative's surname is a further mention of them."""
        is_spared = covered_by(excepted)
        spared = [mark for mark in marks if is_spared(mark)] if self._people else []
        return [mark for mark in spared if any(Spellings(text[mark.start : mark.end]).occurrences(self._people))]

    def _find_people(self, spellings: Spellings, marks: Sequence[Span]) -> Iterator[Range]:
        def find(phrases: Iterable[str]) -> list[Range]:
            return sorted(set(ValueFinder(phrases).find(spellings)))

        yield from self._names.find(spellings)
        for person in {each for surname, _ in spellings.occurrences(self._people) for each in self._people[surname]}:
            yield from person.spare(spellings.text, find, marks)


def _with_dialling_signs(text: str, start: int, end: int) -> Range:
    """A mark of "(020) 7946 0958" takes in its bracket, so what spares it has to."""
    before = text[max(0, start - 2) : start] if text[start].isdecimal() else ""
    return start - (len(before) - len(before.rstrip("+("))), end
