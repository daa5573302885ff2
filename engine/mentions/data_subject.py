"""The other spellings of a name or a number that is to stay, as a person's own do when they ask for their data.

Where a short form could be someone else's, it is not spared.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import regex

from macgraph.engine.mentions.search_terms import GENERATION, RELATIVE, SPELLED_OUT
from macgraph.rules.everyday_words import is_everyday, is_never_a_name
from macgraph.rules.labels import may_be_person
from macgraph.rules.pattern.tokens import PARTICLES, TITLES
from macgraph.rules.ranges import covered_by, touched_by
from macgraph.state.example import Range, Span

Find = Callable[[Iterable[str]], list[Range]]  # where in the text any of some phrases stands

FEWEST_DIGITS_BARE = 10  # a shorter number with no prefix may be another kind, such as an SSN
REACH = 60  # characters in which a neighbouring word is sought

_TITLE = rf"(?i:{'|'.join(sorted(TITLES))})"
_MEN, _WOMEN = {"mr", "sir", "lord", "herr", "sr"}, {"mrs", "ms", "miss", "dame", "lady", "frau", "sra", "mme", "mlle"}
_WORD = regex.compile(r"[\p{L}\p{M}]+(?:[\-'’](?!s\b)[\p{L}\p{M}]+)*")
_NAME = regex.compile(rf"{_WORD.pattern}\.?(?:,? {_WORD.pattern}\.?){{1,5}}")
_PHONE = regex.compile(r"\(?(?:\+|00)(?P<country>[1-9]\d{0,2})[) .\-]+(?:\(0\) ?)?(?P<rest>[\d(][\d() .\-]{7,})")
_GENERATION = regex.compile(rf",? {GENERATION}\b")
_OTHERS = regex.compile(rf"(?i){RELATIVE}|partner|the|late|family|household")
_GREETINGS = {"dear", "hi", "hello", "thanks", "patient"}

_TITLE_BEFORE = regex.compile(rf"(?r)\b(?P<title>{_TITLE})\.?\s{{1,3}}")
_BEFORE = regex.compile(r"(?r)(?P<word>\w*)(?P<gap>\W*)")
_AFTER = regex.compile(r"(?P<gap>\W*)(?P<word>\w*)")
_SPACE, _SENTENCE_END = regex.compile(r",?\s+"), regex.compile(r"[.!?]\s+")
_POSSESSIVE = regex.compile(r"['’]s\b")
_APART = regex.compile(r"\w\w[.!?]\s|[,;:|\t]|\n\s*\n")  # between the words of a name in its usual order
_SURNAME_FIRST = regex.compile(r"[^,;:.\n]+, [^,;:\n]+|\p{Lu}{2,} \p{Lu}\p{Ll}[^,;:\n]*")


def list_number_forms(value: str) -> list[str]:
    """A phone number with a country code, as it is dialled within that country too."""
    if not (found := _PHONE.fullmatch(value)):
        return []
    country, rest = found["country"], found["rest"]
    bare = [rest] if sum(map(str.isdecimal, rest)) >= FEWEST_DIGITS_BARE else []
    return [*bare, f"0{rest}", f"+{country} {rest}", f"00{country} {rest}", f"+{country} (0){rest}"]


@dataclass(frozen=True)
class Person:
    """Someone whose name is listed."""

    titles: frozenset[str]
    given: tuple[str, ...]
    surname: str

    @classmethod
    def parse(cls, value: str) -> "Person | None":
        """None unless it reads as a given name and a surname, as "Help Desk" and "Acme Bank" do not."""
        if not _NAME.fullmatch(value) or _GENERATION.search(value):
            return None
        words = _WORD.findall(" ".join(reversed(value.split(",", 1))))
        titles = frozenset(word.lower() for word in words) & TITLES
        if len(own := [word for word in words if word.lower() not in titles]) < 2 or len(own[0]) < 2:
            return None
        named = [word for word in own if word.lower() not in PARTICLES]
        is_plain = any(map(is_never_a_name, named)) or (any(map(is_everyday, named)) and not _is_given(own[0]))
        cut = next((at for at, word in enumerate(own) if at and word.lower() in PARTICLES), len(own) - 1)
        return cls(titles, tuple(own[:cut]), " ".join(own[cut:])) if titles or not is_plain else None

    def spare(self, text: str, find: Find, marks: Sequence[Span]) -> Iterator[Range]:
        """The places at which some form of the name means this person, with any title. `marks` are the rules'."""
        if not (full := self._find_full_names(text, find)):
            return
        titles = self.titles | {_find_title(text, place)[0] for place in full} - {""}
        if has_namesake := bool(titles & _MEN and titles & _WOMEN):
            titles = self.titles
        yield from (_widen(text, place) for place in full if _find_title(text, place)[0] in ("", *titles))
        if has_namesake:
            return
        letters = [self.given[0][0], ". ".join(name[0] for name in self.given)]
        forms = [form for each in letters for form in (f"{each}. {self.surname}", f"{self.surname}, {each}")]
        is_full = covered_by(full)
        initialled = [each for each in find(forms) if not is_full(each) and not text[slice(*each)].isalpha()]
        is_known = covered_by([*full, *initialled])
        first, last = ([p for p in find(spell(name)) if not is_known(p)] for name in (self.given[0], self.surname))

        def is_hers(place: Range) -> bool:
            return _find_title(text, place)[0] in ("", *titles) and _stands_alone(text, _widen(text, place))

        # The rules may take "Morgan Stanley" for a firm, or for nothing private, and "Morgan" for a person.
        is_person = touched_by(mark for mark in marks if may_be_person(mark.label))
        for places in (first, [*last, *initialled]):
            if all(map(is_hers, places)) and (any(map(is_person, full)) or not any(map(is_person, places))):
                yield from (_widen(text, place) for place in places)

    def _find_full_names(self, text: str, find: Find) -> list[Range]:
        first, *middle = self.given
        names = {" ".join(self.given), " ".join([first, *(name[0] for name in middle)]), first}
        usual = find(form for name in names for form in spell(f"{name} {self.surname}"))
        turned = find(form for name in names for form in spell(f"{self.surname} {name}"))
        places = [place for place in usual if not _APART.search(text, *place)]
        # Not as in "We rang Mr Fenn, Oda's husband".
        places += [
            place
            for place in turned
            if _SURNAME_FIRST.fullmatch(text, *place)
            and not (_find_title(text, place)[0] or _POSSESSIVE.match(text, place[1]))
        ]
        return [place for place in places if not _is_part_of_longer_name(text, _widen(text, place))]


def spell(name: str) -> set[str]:
    """Müller also as Mueller."""
    return {name, name.lower().translate(SPELLED_OUT)}


def _is_given(word: str) -> bool:
    from faker.providers.person.en_US import Provider as People

    return word.title() in People.first_names


def _find_title(text: str, place: Range) -> tuple[str, int]:
    """The title before a name, if any, and where the two begin."""
    found = _TITLE_BEFORE.match(text, max(0, place[0] - REACH), place[0])
    return (found["title"].lower(), found.start()) if found else ("", place[0])


def _widen(text: str, place: Range) -> Range:
    """With its title, and the full stop of a last initial as in "Fenn, O."."""
    has_stop = text.startswith(".", place[1]) and not text[place[1] - 2].isalpha()
    return _find_title(text, place)[1], place[1] + has_stop


def _read_neighbours(text: str, place: Range) -> tuple[regex.Match[str], regex.Match[str]]:
    before = _BEFORE.match(text, max(0, place[0] - REACH), place[0])
    after = _AFTER.match(text, place[1], place[1] + REACH)
    assert before and after, "all of each is optional"  # noqa: PT018
    return before, after


def _is_part_of_longer_name(text: str, place: Range) -> bool:
    """As a full name is in "Anna Oda Fenn" or "Oda Fenn Jr", and is not in "Patient Oda Fenn DOB"."""
    before, after = _read_neighbours(text, place)
    earlier, later = (side["word"] if side["gap"] == " " and side["word"].istitle() else "" for side in (before, after))
    if _GENERATION.match(text, place[1]) or "-" in (before["gap"], after["gap"]):
        return True
    return bool(earlier and (not is_everyday(earlier) or _is_given(earlier))) or bool(later and not is_everyday(later))


def _stands_alone(text: str, place: Range) -> bool:
    """Whether a short form is amid running text, beside nothing that makes it another's. One in a cell is not."""
    before, after = _read_neighbours(text, place)
    earlier, later = before["word"], after["word"]
    opens_line, ends_line = (not side["word"] or "\n" in side["gap"] for side in (before, after))
    if (opens_line and ends_line) or _GENERATION.match(text, place[1]):
        return False
    follows_stop = _SENTENCE_END.fullmatch(before["gap"]) and len(earlier) > 1
    begins = not earlier or follows_stop or (_SPACE.fullmatch(before["gap"]) and _is_plain(earlier))
    stops = not later or _POSSESSIVE.match(text, place[1]) or _SENTENCE_END.fullmatch(after["gap"])
    is_next_plain = later.islower() or ("," in after["gap"] and is_never_a_name(later))
    goes_on = _SPACE.fullmatch(after["gap"]) and is_next_plain and later not in ("family", "household", *PARTICLES)
    return bool(begins and (stops or goes_on))


def _is_plain(word: str) -> bool:
    """Whether a word before a name leaves it the same person's."""
    if _OTHERS.fullmatch(word) or word.lower() in TITLES | PARTICLES or len(word) < 2:
        return False
    return word.lower() in _GREETINGS or is_never_a_name(word) or (word.islower() and not _is_given(word))
