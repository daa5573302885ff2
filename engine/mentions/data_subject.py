"""The other spellings of a name or a number that is to stay, as a person's own do when they ask for their data.

Where a short form could be someone else's, it is not spared.
"""

from collections.abc import Iterator

import regex

from macgraph.engine.mentions.search_terms import SPELLED_OUT
from macgraph.engine.mentions.spellings import skeleton
from macgraph.rules.everyday_words import is_everyday, is_never_a_name
from macgraph.rules.pattern.tokens import PARTICLES, TITLES
from macgraph.rules.ranges import covered_by
from macgraph.state.example import Range

_TITLE = rf"(?i:{'|'.join(sorted(TITLES))})"
_WORD = regex.compile(r"[\p{L}\p{M}]+(?:[\-'’](?!s\b)[\p{L}\p{M}]+)*")
_NAME = regex.compile(rf"{_WORD.pattern}\.?(?:,? {_WORD.pattern}\.?){{1,5}}")
_TITLE_BEFORE = regex.compile(rf"(?r)\b(?P<title>{_TITLE})\.?\s{{1,3}}")
_PHONE = regex.compile(
    r"(?P<lead>\(?(?:\+|00)(?P<country>[1-9]\d{0,2})[) .\-]*(?:\(0\) ?)?|\(?0)?(?P<rest>[\d(][\d() .\-]{7,})"
)
_GENERATION = r",? (?i:jn?r|sn?r|junior|senior|ii|iii|iv)\b"
_KIN = r"\w*(?:father|mother|brother|sister|son|daughter)|wife|husband|partner|uncle|aunt|cousin|niece|nephew|late"
_OTHER_BEFORE = regex.compile(
    rf"(?r)\b(?i:the|{_KIN}),?\s|\b{_TITLE}\.? (?:and|&) |\b\p{{Lu}}\.\s?|[\w@][\-_./\\@]|\b(?P<word>\p{{Lu}}\w+)\s"
)
_GOES_ON = regex.compile(rf"{_GENERATION}|-\w")
_OTHER_AFTER = regex.compile(rf"{_GENERATION}|[\-_.@/\\]\w| (?:family|household)\b|,? (?P<word>\p{{Lu}}\w+|[A-HJ-Z]\b)")


def list_number_forms(value: str) -> list[str]:
    """A phone number with a country code, as it is dialled within that country too."""
    found = _PHONE.fullmatch(value)
    if not found or not found["country"] or not regex.search(r"[) .\-]", found["lead"]):  # else its code has no end
        return []
    country, rest = found["country"], found["rest"]
    return [rest, f"0{rest}", f"+{country} {rest}", f"00{country} {rest}", f"+{country} (0){rest}"]


class Person:
    """Someone whose name is listed. Get one from `parse`."""

    def __init__(self, titles: list[str], given: list[str], surname: list[str]) -> None:
        self._titles = {title.lower() for title in titles}
        self.first, self.surname = given[0], " ".join(surname)
        initials = " ".join(name[0] for name in given[1:])
        firsts = dict.fromkeys([" ".join(given), f"{self.first} {initials}".strip(), self.first])
        forms = [f for name in firsts for f in (f"{name} {self.surname}", f"{self.surname}, {name}")]
        self.full_names = [*forms, *(form.lower().translate(SPELLED_OUT) for form in forms)]
        letters = dict.fromkeys([self.first[0], f"{self.first[0]}. {initials}".strip(". ")])
        self.initialled = [f for each in letters for f in (f"{each}. {self.surname}", f"{self.surname}, {each}")]

    @classmethod
    def parse(cls, value: str) -> "Person | None":
        """None unless it reads as a given name and a surname, as "Help Desk" and "Acme Bank" do not."""
        if not _NAME.fullmatch(value):
            return None
        words = _WORD.findall(" ".join(reversed(value.split(",", 1))))
        titles = [word for word in words if word.lower() in TITLES]
        own = [word for word in words if word not in titles]
        if len(own) < 2 or len(own[0]) < 2 or regex.search(_GENERATION, value):
            return None
        named = [word for word in own if word.lower() not in PARTICLES]
        if not titles and (
            any(map(is_never_a_name, named)) or (any(map(is_everyday, named)) and not _is_given(own[0]))
        ):
            return None
        cut = next((at for at, word in enumerate(own) if at and word.lower() in PARTICLES), len(own) - 1)
        return cls(titles, own[:cut], own[cut:])

    def spare(self, text: str, full: list[Range], initialled: list[Range], parts: list[list[Range]]) -> Iterator[Range]:
        """Of the places where forms of the name stand, those that mean this person. `parts` has each name's own."""
        if not (full := [place for place in full if not _is_within_another(text, place, is_whole=True)]):
            return
        titles = self._titles | {title for place in full if (title := _find_title(text, place)[0])}
        yield from ((_find_title(text, place)[1], place[1]) for place in full)
        is_full, is_known = covered_by(full), covered_by([*full, *initialled])
        first, last = ([place for place in own if not is_known(place)] for own in parts)
        initialled = [place for place in initialled if not is_full(place)]

        def is_hers(place: Range) -> bool:
            return _find_title(text, place)[0] in ("", *titles) and not _is_within_another(text, place)

        for places in (first, [*last, *initialled]):
            if all(map(is_hers, places)):  # or someone else here has that name too
                yield from ((_find_title(text, place)[1], place[1] + _count_stop(text, place)) for place in places)


def _is_given(word: str) -> bool:
    from faker.providers.person.en_US import Provider as People

    return word.title() in People.first_names


def _find_title(text: str, place: Range) -> tuple[str, int]:
    """The title before a name, if any, and where the two begin."""
    found = _TITLE_BEFORE.match(text, max(0, place[0] - 12), place[0])
    return (found["title"].lower(), found.start()) if found else ("", place[0])


def _count_stop(text: str, place: Range) -> int:
    """1 for the full stop of a last initial, as in "Fenn, O."."""
    return int(len(skeleton(text[place[1] - 2 : place[1]])) == 1 and text.startswith(".", place[1]))


def _is_within_another(text: str, place: Range, is_whole: bool = False) -> bool:
    """As "Fenn" is in Tom Fenn, Fenn Jr, her brother Fenn and Fenn Street."""
    start = _find_title(text, place)[1]
    before, after = _OTHER_BEFORE.match(text, max(0, start - 40), start), _OTHER_AFTER.match(text, place[1])
    earlier, later = (found["word"] or "" if found else "" for found in (before, after))
    follows_name = bool(earlier) and (not is_everyday(earlier) or _is_given(earlier))
    if is_whole:  # which may stand beside much, as in "Patient Oda Fenn, Leeds"
        goes_on = after and (_GOES_ON.match(after[0]) or (later and after[0][0] == " " and not is_everyday(later)))
        return bool(goes_on) or (follows_name and text[start - 1] == " ")
    is_next_clause = later and text[place[1]] == "," and is_never_a_name(later)
    return follows_name or bool(before and not earlier) or bool(after and not is_next_clause)
