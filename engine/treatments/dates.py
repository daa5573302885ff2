"""Dates as people write them: read, moved, and written again in the same spelling."""

import hmac
import logging
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from random import Random

import regex

from macgraph.rules.months import MONTHS
from macgraph.state.errors import InputError
from macgraph.state.treatments import DateOrder

# By words that tell a text's language, since several languages share a month's name.
_TELLING = {
    **{"en": "the|and|was", "de": "der|und|vom", "fr": "le|et|du|au|né|née", "es": "el|y|los"},
    **{"it": "il|di|dal", "nl": "het|een|op", "pt": "em|foi|não"},
}
_NAMES = {words: MONTHS[language] for language, words in _TELLING.items()}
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
_NAMED = regex.compile(
    rf"(?i)(?:\b\d\d?(?:st|nd|rd|th|\.)? {_MONTH}|(?P<month>{_MONTH})\.? \d\d?[a-z]{{0,2}}),? \d{{4}}"
)
_CAPITALISING = list(_NAMES)[:2]  # English and German

log = logging.getLogger("macgraph")


@dataclass
class Orders:
    """How the dates of one output are read. A record that does not show it is read as the earlier ones were."""

    given: DateOrder | None
    is_strict: bool  # then a guess that proves wrong is an error
    earlier: DateOrder | None = None
    has_guessed: bool = False

    def choose(self, text: str) -> DateOrder:
        dates = [(int(first), sign, int(second)) for first, sign, second in _IN_FIGURES.findall(text)]
        certain = [second > 12 for first, _, second in dates if (first > 12) != (second > 12)]
        likely = [bool(named["month"]) for named in _NAMED.finditer(text)] + [False for d in dates if d[1] == "."]
        if not certain and self.given:
            return self.given
        if signs := certain or likely:
            shown: DateOrder = "mdy" if signs[0] else "dmy"
            if self.has_guessed and self.is_strict and shown != self.earlier:
                raise InputError("Earlier dates were read with day and month the other way round; give --date-order.")
            self.earlier = self.earlier if self.has_guessed else shown
            return shown
        if not self.earlier:
            log.warning("Nothing shows if these dates have the day or the month first; say so with --date-order.")
            firsts, seconds = ({date[side] for date in dates} for side in (0, 2))
            self.earlier, self.has_guessed = "mdy" if len(firsts) < len(seconds) else "dmy", True  # days vary more
        return self.earlier


class Dates:
    """Those of one document. They move by whole weeks, which keeps intervals and weekdays, and never by whole years."""

    def __init__(self, key: bytes, person: str, text: str, orders: Orders) -> None:
        random = Random(hmac.digest(key, b"dates" + person.encode(errors="replace"), "sha256"))
        self._shift = timedelta(weeks=random.choice((-1, 1)) * random.choice([*range(58, 100), *range(110, 152)]))
        self._text, self._orders = text, orders

    def shift(self, phrase: str) -> str | None:
        """None for a phrase that is not one date."""
        if not (found := _DATE.fullmatch(" ".join(phrase.split()))):
            return None
        is_month_first = bool(_IN_FIGURES.match(found["date"])) and self._order == "mdy"
        if not (read := self._read(found["date"], is_month_first)):
            return None
        date, order, months = read
        with suppress(OverflowError):
            moved = _write_like(found["date"], date + self._shift, order, months, self._shortens_months)
            return found["lead"] + moved + (found["time"] or "")
        return None

    def read_year(self, phrase: str) -> int | None:
        found = _DATE.fullmatch(" ".join(phrase.split()))
        read = found and self._read(found["date"], is_month_first=False)
        return read[0].year if read and "Y" in read[1] else None

    def _read(self, written: str, is_month_first: bool) -> tuple[datetime, str, list[str]] | None:
        """The date, the order of its fields, and the months of its language."""
        fields = [each["number"] or each[0] for each in _DATE_FIELD.finditer(written)]
        word = next((field for field in fields if not field.isdecimal()), "")
        names = self._choose_names(word, written) if word else []
        if len(months := [n for n, name in enumerate(names, 1) if name.startswith(word.lower())]) != bool(word):
            return None
        plain = " ".join(f"{datetime(2000, months[0], 1):%b}" if field == word else field for field in fields)
        for order in sorted(_ORDERS, key=lambda order: order.startswith("dm") and is_month_first):
            year = "" if "y" in order.lower() else "Y"
            with suppress(ValueError):
                date = datetime.strptime(plain + " 2000" * len(year), " ".join(f"%{code}" for code in order + year))
                return date, order, names
        return None

    def _choose_names(self, word: str, written: str) -> list[str]:
        def weigh(language: str) -> tuple[bool, int]:
            fits_case = not word.istitle() if language not in _CAPITALISING else not word.islower()
            has_german_stop = language == _CAPITALISING[1] and bool(regex.match(r"\d\d?\. ", written))
            return has_german_stop, self._counts[language] + 2 * fits_case

        fitting = [words for words, names in _NAMES.items() if any(name.startswith(word.lower()) for name in names)]
        return _NAMES[max(fitting, key=weigh)] if fitting else []

    @cached_property
    def _counts(self) -> dict[str, int]:
        """How much of each language the text shows."""
        words = Counter(regex.findall(r"\p{L}+", self._text.lower()))
        return {cues: sum(words[each] for each in (*cues.split("|"), *names)) for cues, names in _NAMES.items()}

    @cached_property
    def _shortens_months(self) -> bool:
        """Whether "May" is short for itself, as in a mail's "Sun, 3 May 2020"."""
        return bool(regex.search(r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun), \d\d? May\b", self._text))

    @cached_property
    def _order(self) -> DateOrder:
        return self._orders.choose(self._text)


def _write_like(written: str, date: datetime, order: str, months: list[str], is_short: bool) -> str:
    codes, is_padded = iter(order), regex.search(r"(?<!\d)0\d(?!\d)|^\d\d+\W\d\d\W\d+$", written)

    def write(field: regex.Match[str]) -> str:
        if (code := next(codes)) == "b":
            return _write_month(months[date.month - 1], field, months, is_short)
        if field["ordinal"] == "er":
            return f"{date.day}{'er' * (date.day == 1)}"
        if field["ordinal"]:
            return f"{date.day}{_ORDINALS.get(date.day, 'th')}"
        return date.strftime(f"%{code}").removeprefix("0" * (code in "dm" and not is_padded))

    return _DATE_FIELD.sub(write, written)


def _write_month(name: str, field: regex.Match[str], months: list[str], is_short: bool) -> str:
    old = field[0]
    if old.lower() not in months or (len(old) == 3 and (is_short or field.string[field.end() :][:1].strip(" ,"))):
        name = name[: 3 if sum(other[:3] == name[:3] for other in months) == 1 else 4]  # as for juin and juillet
    return name.upper() if old.isupper() else name.title() if old.istitle() else name
