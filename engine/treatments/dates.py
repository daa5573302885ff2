"""Dates as people write them: read, moved, and written again in the same spelling."""

import hmac
import logging
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache, cached_property
from random import Random

import regex

from macgraph.state.treatments import DateOrder

# By words that tell a text's language, since several languages share a month's name.
_MONTHS = {
    "the|and|was": "january february march april may june july august september october november december",
    "der|und|am|vom": "januar februar märz april mai juni juli august september oktober november dezember",
    "le|et|du|au": "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "el|y|los": "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "il|di|dal": "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "het|een|op": "januari februari maart april mei juni juli augustus september oktober november december",
    "em|do|foi": "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
}
_NAMES = {words: names.split() for words, names in _MONTHS.items()}
_SPELLINGS = {name[:length] for names in _NAMES.values() for name in names for length in (3, 4, 5, len(name))}
_MONTH = rf"(?<!\p{{L}})(?:{'|'.join(sorted(_SPELLINGS, key=len, reverse=True))})(?!\p{{L}})"
_FIELD = rf"(?<![\d:])(?P<number>\d++)(?!:)(?P<ordinal>st|nd|rd|th|er)?|{_MONTH}"
_DATE_FIELD = regex.compile(f"(?i){_FIELD}")
_DATE = regex.compile(
    rf"(?i)(?P<lead>(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{{0,6}}\.?,? )?(?:the )?)"
    rf"(?P<date>(?:(?:{_FIELD})(?:[ .,/\-]|of |del? )*?){{1,3}})"
    r"(?P<time>(?:T|,? (?:at )?)\d\d?:[\d:.+\-]+ ?(?:[ap]m|z|utc)?)?"
)
_ORDERS = ("Ymd", "dmY", "mdY", "dmy", "mdy", "dbY", "bdY", "Ybd", "dby", "bY", "mY", "Ym", "db", "bd", "Y")
_ORDINALS = {1: "st", 21: "st", 31: "st", 2: "nd", 22: "nd", 3: "rd", 23: "rd"}
_IN_FIGURES = regex.compile(r"(?<![\d./\-])(\d\d?)([/.\-])(\d\d?)\2\d\d")
_NAMED = regex.compile(rf"(?i)\b\d\d?(?:st|nd|rd|th|\.)? {_MONTH}|(?P<month>{_MONTH})\.? \d\d?(?:st|nd|rd|th)?, \d")

log = logging.getLogger("macgraph")


class DateShift:
    """Moves the dates of one document by whole weeks, which keeps intervals and weekdays, and never by whole years."""

    def __init__(self, key: bytes, person: str, text: str, order: DateOrder | None) -> None:
        random = Random(hmac.digest(key, b"dates" + person.encode(errors="replace"), "sha256"))
        self._shift = timedelta(weeks=random.choice((-1, 1)) * random.choice([*range(58, 100), *range(110, 152)]))
        self._text, self._order = text, order

    def __call__(self, phrase: str) -> str | None:
        """None for a phrase that is not one date."""
        if not (found := _DATE.fullmatch(phrase)):
            return None
        fields = [each["number"] or each[0].lower() for each in _DATE_FIELD.finditer(found["date"])]
        word = next((field for field in fields if not field.isdecimal()), "")
        names = self._choose_names(word) if word else []
        if len(months := [number for number, name in enumerate(names, 1) if name.startswith(word)]) != bool(word):
            return None
        plain = " ".join(f"{datetime(2000, months[0], 1):%b}" if field == word else field for field in fields)
        is_month_first = bool(_IN_FIGURES.match(found["date"])) and self._is_month_first
        for order in sorted(_ORDERS, key=lambda order: order.startswith("dm") and is_month_first):
            year = "" if "y" in order.lower() else "Y"
            with suppress(ValueError, OverflowError):
                date = datetime.strptime(plain + " 2000" * len(year), " ".join(f"%{code}" for code in order + year))
                moved = _write_like(found["date"], date + self._shift, order, names)
                return found["lead"] + moved + (found["time"] or "")
        return None

    def _choose_names(self, word: str) -> list[str]:
        fitting = [words for words, names in _NAMES.items() if any(name.startswith(word) for name in names)]
        return _NAMES[max(fitting, key=self._counts.__getitem__)] if fitting else []

    @cached_property
    def _counts(self) -> dict[str, int]:
        return {words: len(regex.findall(rf"(?i)\b(?:{words})\b", self._text)) for words in _NAMES}

    @cached_property
    def _is_month_first(self) -> bool:
        """Whether 03/01/2024 is in March, as it is beside 03/15/2024 or "March 9, 2024"."""
        if self._order:
            return self._order == "mdy"
        dates = [(int(first), sign, int(second)) for first, sign, second in _IN_FIGURES.findall(self._text)]
        signs = (
            *(second > 12 for first, _, second in dates if (first > 12) != (second > 12)),
            *(False for _, sign, _ in dates if sign == "."),
            *(bool(named["month"]) for named in _NAMED.finditer(self._text)),
        )
        if signs:
            return signs[0]
        _warn_of_guess()
        return len({first for first, _, _ in dates}) < len({second for _, _, second in dates})  # days vary more


@cache
def _warn_of_guess() -> None:
    log.warning("A text does not show if its dates have the day or the month first; say so with --date-order.")


def _write_like(written: str, date: datetime, order: str, months: list[str]) -> str:
    codes, is_padded = iter(order), regex.search(r"\b0\d\b|^\d\d+\W\d\d\W\d+$", written)

    def write(field: regex.Match[str]) -> str:
        if (code := next(codes)) == "b":
            return _write_month(months[date.month - 1], field, months)
        if field["ordinal"] == "er":
            return f"{date.day}{'er' * (date.day == 1)}"
        if field["ordinal"]:
            return f"{date.day}{_ORDINALS.get(date.day, 'th')}"
        return date.strftime(f"%{code}").removeprefix("0" * (code in "dm" and not is_padded))

    return _DATE_FIELD.sub(write, written)


def _write_month(name: str, field: regex.Match[str], months: list[str]) -> str:
    old = field[0]
    if old.lower() not in months or (len(old) == 3 and field.string[field.end() : field.end() + 1].strip(" ,")):
        name = name[: 3 if sum(other[:3] == name[:3] for other in months) == 1 else 4]  # as for juin and juillet
    return name.upper() if old.isupper() else name.title() if old.istitle() else name
