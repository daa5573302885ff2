"""Which spellings in a conversation mean the same: "Ms Jane Roe", "Jane Roe" and "ROE"."""

from collections import defaultdict
from typing import NamedTuple

import regex

from macgraph.documents.view import View
from macgraph.engine.mentions.spellings import skeleton
from macgraph.rules.everyday_words import is_never_a_name
from macgraph.rules.pattern.tokens import TITLES

_NAME = regex.compile(r"[\p{L}\p{M}'’.\-\s]+")
_NUMBER = regex.compile(r"\+?[\d(][\d()\s\-]{6,}")
CASE_MATTERS = ("SECRET", "PASSWORD")
# Under these, a part of a phrase is something else: York is not New York.
_NOT_PEOPLE = regex.compile(r"ORG|LOC|GPE|CITY|PLACE|ADDRESS|STREET|COUNTRY|COMPANY|DATE|TIME")


class _Name(NamedTuple):
    titles: frozenset[str]
    words: tuple[str, ...]


class Aliases:
    def __init__(self) -> None:
        self._by_form: dict[tuple[str, str], str] = {}
        self._names: dict[str, _Name] = {}  # by stand-in, with all that any of its spellings had
        self._by_word: defaultdict[str, set[str]] = defaultdict(set)

    def add(self, phrase: str, stand_in: str) -> None:
        label = stand_in.rpartition("_")[0]
        self._by_form.setdefault((label, _fold(phrase, label)), stand_in)
        if name := _parse_name(phrase, label):
            known = self._names.get(stand_in, name)
            self._names[stand_in] = _Name(known.titles | name.titles, known.words)
            for word in name.words:
                self._by_word[word].add(stand_in)

    def find(self, phrase: str, label: str) -> str | None:
        """The stand-in of the same value, or of the one person whose name this is part of."""
        if same := self._by_form.get((label, _fold(phrase, label))):
            return same
        if not (name := _parse_name(phrase, label)):
            return None
        fitting = [
            stand_in
            for stand_in in self._by_word.get(min(name.words), ())
            if stand_in.rpartition("_")[0] == label and _is_part_of(name, self._names[stand_in])
        ]
        return fitting[0] if len(fitting) == 1 else None


def _is_part_of(part: _Name, whole: _Name) -> bool:
    """Mr Roe need not be Jane Roe, nor Lee James James Lee."""
    words = iter(whole.words)
    has_its_title = part.titles <= whole.titles or (not whole.titles and len(part.words) > 1)
    return has_its_title and all(word in words for word in part.words)


def _fold(phrase: str, label: str) -> str:
    if label in CASE_MATTERS:
        return phrase
    seen = View(phrase).text
    return skeleton(seen) if _NUMBER.fullmatch(seen) or label == "IBAN" else " ".join(seen.casefold().split())


def _parse_name(phrase: str, label: str) -> _Name | None:
    if label in CASE_MATTERS or _NOT_PEOPLE.search(label) or not _NAME.fullmatch(seen := View(phrase).text):
        return None
    words = [word for word in regex.split(r"[\s.]+", seen) if word]
    own = [word for word in words if word.lower() not in TITLES]
    if not own or not own[-1][0].isupper() or (len(own) == len(words) and any(map(is_never_a_name, own))):
        return None
    return _Name(frozenset(word.lower() for word in words if word not in own), tuple(map(skeleton, own)))
