"""Which treatment each label gets, and the stand-in that it gives."""

import logging
from collections.abc import Callable, Collection, Mapping
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, get_args

from macgraph.documents.view import View
from macgraph.engine.treatments.parts import cap_age, keep_last_four, keep_year
from macgraph.engine.treatments.stand_ins import StandIn, mask, placeholder, pseudonym, read_key
from macgraph.state.errors import InputError
from macgraph.state.treatments import OTHERS, DateOrder, Style, Styles

if TYPE_CHECKING:
    from macgraph.engine.treatments.dates import DateShift
    from macgraph.engine.treatments.surrogates import Surrogates

_PARTS: dict[Style, Callable[[str], str | None]] = {"last4": keep_last_four, "year": keep_year, "90+": cap_age}
_KEYED = {"pseudonym", "surrogate", "shift"}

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
        log.warning('The constitution has a treatment for "%s", but no rule with that label.', label)
    chosen: dict[str, Style] = {OTHERS: "placeholder", **({} if OTHERS in asked else stored)}
    return {label.upper(): style for label, style in (*chosen.items(), *asked.items())}


class StandIns:
    """The stand-ins of one output. `random_key` serves unless the environment has one."""

    def __init__(self, styles: dict[str, Style], random_key: bytes, is_typed: bool, order: DateOrder | None) -> None:
        self._styles, self._is_typed, self._order = styles, is_typed, order
        self._key = (None if _KEYED.isdisjoint(styles.values()) else read_key()) or random_key

    def within(self, text: str, person: str) -> StandIn:
        """For one document. Its dates move as all those of the same `person` do."""
        get_shift = partial(self._build_shift, text, person)
        return partial(self._treat, cache(get_shift) if _KEYED.intersection(self._styles.values()) else get_shift)

    def _treat(self, get_shift: Callable[[], "DateShift"], phrase: str, label: str, *_: object) -> str:
        style, shown = self._styles.get(label.upper()) or self._styles[OTHERS], label if self._is_typed else ""
        match style:
            case "placeholder":
                return placeholder(phrase, shown)
            case "mask":
                return mask(phrase)
            case "drop":
                return ""
            case "pseudonym":
                return pseudonym(self._key, phrase, shown)
            case "surrogate":
                return self._surrogates(phrase, label, get_shift())
        return (get_shift() if style == "shift" else _PARTS[style])(View(phrase).text) or placeholder(phrase, shown)

    def _build_shift(self, text: str, person: str) -> "DateShift":
        from macgraph.engine.treatments.dates import DateShift

        return DateShift(self._key, person, text, self._order)

    @cached_property
    def _surrogates(self) -> "Surrogates":
        from macgraph.engine.treatments.surrogates import Surrogates  # Faker takes long to import

        return Surrogates(self._key)
