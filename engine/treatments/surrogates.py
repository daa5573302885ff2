"""Invented values that look like the real ones. A keyed hash picks each, so one value always gets the same."""

import hmac
import string
import threading
from collections.abc import Callable
from random import Random

import regex
from faker import Faker
from faker.providers.person.en_US import Provider as People

from macgraph.documents.view import View
from macgraph.engine.mentions.spellings import skeleton
from macgraph.engine.treatments.parts import cap_age
from macgraph.rules.pattern.tokens import TITLES

_WORD = regex.compile(r"[\p{L}\p{M}]+(?:['’][\p{L}\p{M}]{2,})?")
_CHARACTER = regex.compile(r"[\p{L}\p{N}]\p{M}*")
_WOMEN, _MEN = (frozenset(map(str.lower, names)) for names in (People.first_names_female, People.first_names_male))
_AGE_WORDS = regex.compile(r"(?i)\b(?:aged?|old)\b")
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

    def __call__(self, phrase: str, label: str, shift_date: Callable[[str], str | None]) -> str:
        phrase, label = View(phrase).text, label.upper()
        with self._lock:
            if provider := next((name for words, name in _PROVIDERS.items() if regex.search(words, label)), None):
                return self._invent(phrase, getattr(self._faker, provider))
            if (label == "AGE" or _AGE_WORDS.search(phrase)) and (age := self._move_age(phrase)):
                return age
            if date := shift_date(phrase):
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
        like = {(True, False): "first_name_female", (False, True): "first_name_male"}  # or it may be either
        provider = like.get((word.lower() in _WOMEN, word.lower() in _MEN), "last_name")
        name = self._invent(word, getattr(self._faker, provider))
        name = name[0] if len(word) == 1 else name
        return name.upper() if word.isupper() else name.lower() if word.islower() else name

    def _move_age(self, phrase: str) -> str | None:
        draw = Random(hmac.digest(self._key, regex.sub(r"\D", "", phrase).encode(), "sha256"))
        return cap_age(phrase, draw.choice((-3, -2, -1, 1, 2, 3)))

    def _scramble(self, found: regex.Match[str]) -> str:
        return self._invent(found[0], lambda: _CHARACTER.sub(self._pick_like, found[0]))

    def _pick_like(self, found: regex.Match[str]) -> str:
        letters = string.ascii_uppercase if found[0].isupper() else string.ascii_lowercase
        opens_number = found[0] != "0" and not found.string[: found.start()][-1:].isnumeric()
        return str(self._faker.random.choice(string.digits[opens_number:] if found[0][0].isnumeric() else letters))
