"""Invented values that look like the real ones. A keyed hash picks each, so one value always gets the same."""

import hmac
import string
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from random import Random

import regex
from faker import Faker
from faker.providers.person.en_US import Provider as People

from macgraph.documents.view import View
from macgraph.engine.mentions.spellings import skeleton
from macgraph.rules.pattern.tokens import TITLES

_WORD = regex.compile(r"[\p{L}\p{M}]+(?:['’][\p{L}\p{M}]{2,})?")
_CHARACTER = regex.compile(r"[\p{L}\p{N}]\p{M}*")
_FIRST_NAMES = frozenset(map(str.lower, People.first_names))
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_FIELD = rf"(?<![\d:])(?P<number>\d++)(?!:)(?P<ordinal>st|nd|rd|th)?|\b{_MONTH}\b"
_DATE_FIELD = regex.compile(f"(?i){_FIELD}")
_DATE = regex.compile(
    rf"(?i)(?P<lead>(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{{0,6}}\.?,? )?(?:the )?)"
    rf"(?P<date>(?:(?:{_FIELD})(?:[ .,/\-]|of )*?){{1,3}})"
    r"(?P<time>(?:T|,? (?:at )?)\d\d?:[\d:.+\-]+ ?(?:[ap]m|z|utc)?)?"
)
_DATE_ORDERS = ("Ymd", "dmY", "mdY", "dmy", "mdy", "dbY", "bdY", "Ybd", "dby", "bY", "mY", "Ym", "db", "bd", "Y")
_ORDINALS = {1: "st", 21: "st", 31: "st", 2: "nd", 22: "nd", 3: "rd", 23: "rd"}
# By the words of a label, in the order in which they are tried.
_PROVIDERS = {
    r"^IP(?:_|$)": "ipv4_private",
    r"MAIL|CORREO": "safe_email",
    r"CARD": "credit_card_number",
    r"IBAN": "iban",
    r"URL|LINK": "url",
    r"ORG|COMPANY|CORP|EMPLOYER|HOSPITAL": "company",
    r"STREET|ADDRESS": "street_address",
    r"COUNTRY": "country",
    r"LOC|GPE|CITY|PLACE|TOWN": "city",
    r"JOB|OCCUPATION|PROFESSION": "job",
}
_PERSONAL = regex.compile(r"PER|NAME|GUEST|PATIENT|CUSTOMER|CLIENT|AUTHOR|DOCTOR|EMPLOYEE")


class Surrogates:
    def __init__(self, key: bytes) -> None:
        self._key, self._faker, self._lock = key, Faker("en_US"), threading.Lock()
        # All dates move by the same whole weeks, which keeps intervals and weekdays, and never by whole years.
        random = Random(hmac.digest(key, b"dates", "sha256"))
        self._shift = timedelta(weeks=random.choice((-1, 1)) * random.choice([*range(58, 100), *range(110, 152)]))

    def __call__(self, phrase: str, label: str, text: str = "", start: int = 0) -> str:
        phrase, label = View(phrase).text, label.upper()
        with self._lock:
            if provider := next((name for words, name in _PROVIDERS.items() if regex.search(words, label)), None):
                return self._invent(phrase, getattr(self._faker, provider))
            if date := self._shift_date(phrase, text):
                return date
            if _PERSONAL.search(label) or (not label and phrase.istitle() and not regex.search(r"\d", phrase)):
                return regex.sub(r"\d+", self._scramble, _WORD.sub(self._rename, phrase))
            if regex.search(r"\d", phrase) or label in ("SECRET", "PASSWORD"):
                return self._invent(phrase, lambda: _CHARACTER.sub(self._pick_like, phrase))
        return f"[{label or 'REDACTED'}]"  # an invented illness, say, would mislead

    def _invent(self, phrase: str, make: Callable[[], str]) -> str:
        self._faker.seed_instance(hmac.digest(self._key, skeleton(phrase).encode(), "sha256"))
        return next((made for made in (make() for _ in range(20)) if skeleton(made) != skeleton(phrase)), "[REDACTED]")

    def _rename(self, found: regex.Match[str]) -> str:
        """Word by word, so that "Roe" and "Ms Jane Roe" still name one person."""
        if (word := found[0]).lower() in TITLES or (word == "s" and found.string[found.start() - 1] in "'’"):
            return word
        name = self._invent(word, self._faker.first_name if word.lower() in _FIRST_NAMES else self._faker.last_name)
        name = name[0] if len(word) == 1 else name
        return name.upper() if word.isupper() else name.lower() if word.islower() else name

    def _scramble(self, found: regex.Match[str]) -> str:
        return self._invent(found[0], lambda: _CHARACTER.sub(self._pick_like, found[0]))

    def _pick_like(self, found: regex.Match[str]) -> str:
        letters = string.ascii_uppercase if found[0].isupper() else string.ascii_lowercase
        return str(self._faker.random.choice(string.digits if found[0][0].isnumeric() else letters))

    def _shift_date(self, phrase: str, text: str) -> str | None:
        if not (found := _DATE.fullmatch(phrase)):
            return None
        fields = " ".join(each["number"] or each[0][:3] for each in _DATE_FIELD.finditer(found["date"]))
        for order in sorted(_DATE_ORDERS, key=lambda order: order.startswith("dm") and _is_month_first(text)):
            year = "" if "y" in order.lower() else "Y"
            with suppress(ValueError, OverflowError):
                date = datetime.strptime(fields + " 2000" * len(year), " ".join(f"%{code}" for code in order + year))
                return found["lead"] + _write_like(found["date"], date + self._shift, order) + (found["time"] or "")
        return None


@lru_cache(maxsize=1)
def _is_month_first(text: str) -> bool:
    """Whether 03/01/2024 is in March, as it is beside 03/15/2024."""
    return bool(regex.search(r"\b(?:0?[1-9]|1[0-2])([/.\-])(?:1[3-9]|2\d|3[01])\1\d\d", text))


def _write_like(written: str, date: datetime, order: str) -> str:
    codes, is_padded = iter(order), regex.search(r"\b0\d\b|^\d\d+\W\d\d\W\d+$", written)

    def write(field: regex.Match[str]) -> str:
        if (code := next(codes)) == "b":
            name = date.strftime("%b" if len(field[0]) == 3 and "May " not in written else "%B")
            return name.upper() if field[0].isupper() else name
        if field["ordinal"]:
            return f"{date.day}{_ORDINALS.get(date.day, 'th')}"
        return date.strftime(f"%{code}").removeprefix("0" * (code in "dm" and not is_padded))

    return _DATE_FIELD.sub(write, written)
