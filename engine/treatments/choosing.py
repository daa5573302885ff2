"""Which treatment each label gets, and the stand-in that it gives."""

import logging
from collections.abc import Collection, Mapping
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, get_args

import regex

from macgraph.documents.view import View
from macgraph.engine.treatments.parts import cap_age, cap_year, keep_last_four
from macgraph.engine.treatments.stand_ins import StandIn, mask, placeholder, pseudonym, read_key
from macgraph.rules.labels import is_secret
from macgraph.state.errors import InputError
from macgraph.state.treatments import OTHERS, DateOrder, Style, Styles

if TYPE_CHECKING:
    from macgraph.engine.treatments.dates import Dates, Orders
    from macgraph.engine.treatments.surrogates import Surrogates

SHOWING = {"last4", "year", "90+", "shift"}  # these leave something of a value
_KEYED, _OF_DATES = {"pseudonym", "surrogate", "shift"}, {"surrogate", "shift", "year"}
_OF_TIME = regex.compile(r"DATE|YEAR|BIRTH|DOB|(?<![A-Z])AGE")
_TO = r" ?(?:[-–]|and|to|or) ?"
_RANGE_BEFORE = regex.compile(rf"(?r)(?<![\d./:\-])\d\d?(?:st|nd|rd|th)?{_TO}")
_RANGE_AFTER = regex.compile(r" ?[-–] ?\d\d?(?:st|nd|rd|th)?(?![\d./:\-]| \p{L})")

log = logging.getLogger("macgraph")


def choose_styles(given: Styles | None, stored: Mapping[str, Style], labels: Collection[str]) -> dict[str, Style]:
    """By label, in capitals. What a call gives comes before what the constitution has."""
    asked = dict(given) if isinstance(given, Mapping) else {} if given is None else {OTHERS: given}
    if unknown := [style for style in asked.values() if style not in get_args(Style)]:
        raise InputError(f'"{unknown[0]}" is not a way to redact; choose one of {", ".join(get_args(Style))}.')
    known = {label.upper() for label in labels if label} | {OTHERS}
    if unknown_labels := [label for label in asked if str(label).upper() not in known]:
        raise InputError(f'No rule has the label "{unknown_labels[0]}"; choose among {", ".join(sorted(known))}.')
    for label in (label for label in stored if label.upper() not in known):
        _warn_of_label(label)
    chosen: dict[str, Style] = {OTHERS: "placeholder", **({} if OTHERS in asked else stored)}
    return {label.upper(): style for label, style in (*chosen.items(), *asked.items())}


@lru_cache
def _warn_of_label(label: str) -> None:
    log.warning('The constitution has a treatment for "%s", but no rule with that label.', label)


class StandIns:
    """The stand-ins of one output. `random_key` serves unless the environment has one."""

    def __init__(self, styles: dict[str, Style], random_key: bytes, is_typed: bool, order: DateOrder | None) -> None:
        self._styles, self._is_typed, self._order = styles, is_typed, order
        self._key = (None if _KEYED.isdisjoint(styles.values()) else read_key()) or random_key
        self._reads_dates = not _OF_DATES.isdisjoint(styles.values())

    def within(self, text: str, person: str) -> StandIn:
        """For one document. Its dates move as all those of the same `person` do."""
        if not self._reads_dates:
            return partial(self._treat, None)
        from macgraph.engine.treatments.dates import Dates

        return partial(self._treat, Dates(self._key, person, text, self._orders))

    def _treat(self, dates: "Dates | None", phrase: str, label: str, text: str, start: int) -> str:
        own, shown = self._styles.get(label.upper()), label if self._is_typed else ""
        match style := own or self._styles[OTHERS]:
            case "placeholder":
                return placeholder(phrase, shown)
            case "mask":
                return mask(phrase)
            case "drop":
                return ""
            case "pseudonym":
                return pseudonym(self._key, phrase, shown)
            case "surrogate" if dates:
                return _open_surrogates(self._key)(phrase, label, dates.shift)
        seen = View(phrase).text
        is_unfit = not own and _is_other_kind(seen, label.upper(), style)
        is_cut = style == "shift" and _is_part_of_range(text, start, start + len(phrase))
        return (None if is_unfit or is_cut else _keep_part(seen, style, dates)) or placeholder(phrase, shown)

    @cached_property
    def _orders(self) -> "Orders":
        from macgraph.engine.treatments.dates import Orders

        return Orders(self._order, is_strict="shift" in self._styles.values())


def _keep_part(phrase: str, style: Style, dates: "Dates | None") -> str | None:
    if dates and style == "shift":
        return dates.shift(phrase)
    if dates and style == "year":
        return cap_year(year) if (year := dates.read_year(phrase)) else None
    return keep_last_four(phrase) if style == "last4" else cap_age(phrase)


def _is_other_kind(phrase: str, label: str, style: Style) -> bool:
    """For a treatment that was given to all labels. A PIN of 1984 is no year, and no secret is to show in part."""
    is_bare = phrase.isdecimal() and style != "last4" and not _OF_TIME.search(label)
    return is_bare or is_secret(label)


def _is_part_of_range(text: str, start: int, end: int) -> bool:
    """As in "May 3-5", where the rest would look as if it had moved too."""
    return bool(_RANGE_BEFORE.match(text, max(0, start - 16), start) or _RANGE_AFTER.match(text, end))


@lru_cache(maxsize=8)
def _open_surrogates(key: bytes) -> "Surrogates":
    from macgraph.engine.treatments.surrogates import Surrogates  # Faker takes long to import

    return Surrogates(key)
