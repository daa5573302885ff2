"""Invented values for the templates, from Faker in many locales."""

import random
import string
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from functools import cache

from faker import Faker

from macgraph.rules.months import MONTHS

LOCALES = {
    "en": ("en_US", "en_GB", "en_US", "en_IN", "en_IE", "en_CA", "en_AU", "en_NZ"),
    "de": ("de_DE", "de_AT", "de_CH"),
    "fr": ("fr_FR", "fr_CH", "fr_CA"),
    "es": ("es_ES", "es_ES", "es_MX", "es_CO", "es_AR"),
    "it": ("it_IT",),
    "nl": ("nl_NL", "nl_BE"),
    "pt": ("pt_PT", "pt_BR"),
    "pl": ("pl_PL",),
}
_WITHOUT_TEMPLATES = "sv_SE da_DK no_NO fi_FI cs_CZ hu_HU ro_RO tr_TR hr_HR sl_SI et_EE lt_LT id_ID en_PK en_KE tw_GH"
ANYWHERE = (*(locale for own in LOCALES.values() for locale in own), *_WITHOUT_TEMPLATES.split())
FOREIGN = 0.35  # of names and addresses, since people move

_FROM_FAKER = {
    **{"bare_first": "first_name", "bare_last": "last_name", "bare_town": "city", "bare_postcode": "postcode"},
    **{"street_line": "street_address", "phone_number": "phone_number", "email_address": "free_email"},
    **{"user_name": "user_name", "company": "company", "url": "uri"},
}
_LOCAL = {"job": "job", "word": "word", "words": "sentence", "bare_country": "country"}
_REFERENCES = ("ssn", "ssn", "license_plate", "iban", "bban", "credit_card_number", "passport_number", "vin")
_DEVICES = ("mac_address", "uuid4")
_NUMERIC_DATES = ("%d/%m/%Y", "%m/%d/%Y", "%Y-%m-%d", "%d.%m.%Y", "%d-%m-%Y", "%d/%m/%y", "{m}/{d}/%Y", "{d}.{m}.%y")
_WORDED_DATES = {
    "en": ("{d} {B} %Y", "{B} {d}, %Y", "{B} {d}th, %Y", "{d}th of {B} %Y", "%b {d} %Y", "%d-%b-%Y", "{B} {d}"),
    "de": ("{d}. {B} %Y",),
    **dict.fromkeys(("es", "pt"), ("{d} de {b} de %Y",)),
}


@cache
def _open_faker(locale: str) -> Faker:
    return Faker(locale, use_weighting=False)


class Values:
    """Draws values for one language. All chance comes from `rng`."""

    def __init__(self, language: str, rare_words: Sequence[str], rng: random.Random) -> None:
        self._language, self._rng = language, rng
        self._makers: dict[str, Callable[[], object]] = {
            "Noun": lambda: rng.choice([self.draw("word"), self.draw("english_noun")]).capitalize(),
            "english_noun": lambda: self._fake("word", ("en_US",)),
            "rare": lambda: rng.choice([rng.choice(rare_words), self.draw("stem") + rng.choice(rare_words)[-4:]]),
            "Rare": lambda: rng.choice(rare_words).capitalize(),
            "stem": lambda: rng.choice(rare_words)[: rng.randint(3, 6)],
            "jargon": lambda: self._fake("bs", ("en_US",)),
            "full_name": self._draw_full_name,
            "invented": self._invent_name,
            "postal_address": lambda: self._fake("address").replace("\n", rng.choice(["\n", ", ", ", ", " "])),
            "any_reference": self._draw_reference,
            "birth_date": lambda: self._draw_date(1930, 2022),
            "any_date": lambda: self._draw_date(rng.choice([1950, 1995, 2015]), 2030),
            "month": lambda: self._name_month(rng.randint(1, 12)),
            "year": lambda: rng.randint(1950, 2030),
            "age": lambda: rng.randint(2, 95),
            "hour": lambda: rng.randint(1, rng.choice([12, 23])),
            "small": lambda: rng.randint(1, rng.choice([9, 30, 99])),
            "number": lambda: rng.randint(100, rng.choice([999, 9999, 99999])),
            "initial": lambda: rng.choice(string.ascii_uppercase),
            "hash": lambda: rng.randbytes(rng.choice([4, 20])).hex(),
            **{"open": lambda: "{", "close": lambda: "}", "bar": lambda: "|"},
        }

    def draw(self, name: str) -> str:
        if name in _LOCAL:
            return self._fake(_LOCAL[name], LOCALES[self._language][:1])
        return self._fake(_FROM_FAKER[name]) if name in _FROM_FAKER else str(self._makers[name]())

    def _fake(self, method: str, locales: tuple[str, ...] = ()) -> str:
        usual = ANYWHERE if self._rng.random() < FOREIGN else LOCALES[self._language]
        faker = _open_faker(self._rng.choice(locales or usual))
        faker.seed_instance(self._rng.getrandbits(32))
        return str(getattr(faker, method)()).strip()

    def _draw_full_name(self) -> str:
        """In one locale, and without the titles that Faker gives some."""
        locale = (self._rng.choice(LOCALES[self._language]),)
        surnames = 2 if self._language in ("es", "pt") else 1
        return " ".join(self._fake(part, locale) for part in ["first_name", *["last_name"] * surnames])

    def _invent_name(self) -> str:
        """One that no list has, so that its place in the sentence has to tell."""
        head, tail = self._fake("first_name", ANYWHERE), self._fake("last_name", ANYWHERE)
        return "".join(filter(str.isalpha, head[: self._rng.randint(2, 4)] + tail[-self._rng.randint(2, 5) :])).title()

    def _draw_reference(self) -> str:
        rng = self._rng
        if rng.random() < 0.35:
            return self._fake(
                rng.choice(rng.choice([_REFERENCES] * 6 + [_DEVICES])), ("en_US", "en_GB", "de_DE", "fr_FR")
            )
        groups = ["".join(rng.choices(string.digits, k=rng.randint(2, 5))) for _ in range(rng.randint(2, 3))]
        letters = "".join(rng.choices(string.ascii_uppercase, k=rng.randint(1, 4)))
        if rng.random() < 0.55:
            groups.insert(rng.choice([0, 0, 0, 1, len(groups)]), letters)
        return groups[0] + rng.choice(["", "-"]) + "".join(groups[1:]) if rng.random() < 0.5 else self._join(groups)

    def _join(self, groups: list[str]) -> str:
        return self._rng.choice(["", "-", "-", " ", " ", "/", "."]).join(groups)

    def _draw_date(self, first_year: int, last_year: int) -> str:
        day = date(first_year, 1, 1) + timedelta(self._rng.randrange(365 * (last_year - first_year)))
        worded = _WORDED_DATES.get(self._language, ("{d} {b} %Y",)) if self._language in MONTHS else _NUMERIC_DATES
        form, month = self._rng.choice(self._rng.choice([_NUMERIC_DATES, worded])), self._name_month(day.month)
        return day.strftime(form.format(d=day.day, m=day.month, B=month.capitalize(), b=month))

    def _name_month(self, number: int) -> str:
        name = MONTHS.get(self._language, MONTHS["en"])[number - 1]
        return name.capitalize() if self._language in ("en", "de") else name
