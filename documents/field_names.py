"""Whether a cell's text reads as the name of a field, by the words that such names are made of."""

import re
from functools import lru_cache
from typing import NamedTuple

LONGEST_LABEL = 160
# In {"columns": ["ssn"], "row": [...]}, the first names the items of the second, or of each row in a list of rows.
COLUMNS_KEY = re.compile(r"(?i:cols|columns?|column_?(?:names|headers)|headers?|fields|schema|keys)")
ROW_KEY = re.compile(r"(?i:row|values|data)")
# In {"name": "ssn", "value": "..."}, the first says what the second is.
is_naming_key = re.compile(
    r"(?i)(?:field|attribute)?[_ ]?(?:name|key|label|title|type|id|question|system|kind|)"
).fullmatch
is_value_key = lru_cache(4096)(re.compile(r"(?i)\w*values?|value\w*|val|answer|text|content|data|number").fullmatch)

# Words that say what a value is, and words that only say whose or which it is.
_AMOUNTS = frozenset(
    """amount total sum cost price revenue sale profit income expense fee salary balance budget count quantity qty unit
    order invoice product sku score""".split()  # noqa: SIM905
)
_SPECIFIC = _AMOUNTS | frozenset(
    """name firstname lastname surname username login email mail phone telephone tel mobile cell fax address street city
    town state country zip postcode ip url ssn sin tin itin social security insurance national tax passport licence
    license nino nhs medicare dni nif bsn pesel cpf aadhaar personnummer password passwd pwd pw passphrase passcode pin
    cvv cvc secret token apikey credential card iban bank account date dob birth birthday age gender time year month
    department dept team role title company region room status category topic subject description note comment message
    vorname nachname ort telefon passwort kennwort datum betrag nom prénom ville téléphone passe nombre apellido ciudad
    teléfono contraseña pasaporte nome telefone senha имя телефон пароль 姓名 电话 密码 身份证""".split()  # noqa: SIM905
)
_GENERAL = frozenset(
    """id no nr num number code value answer detail data field key setting type api access old new current first last
    full home work primary other contact user customer client employee staff person patient guest member applicant
    spouse holder owner credit item site service""".split()  # noqa: SIM905
)
_TROUBLE = re.compile(r"(?i)(?:invalid|wrong|incorrect|bad|forgot\w*|lost|reset|change|show|hide) ")
_ASIDE = re.compile(r"\(.*\)|\b(?:of|the|or|and|your|de|mot|e|s)\b", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]+s?(?![^\W\d_A-Z])|[^\W\d_][^\W\d_A-Z]*")
_VALUE = re.compile(r"\d{3}(?<!\b19\d)(?<!\b20\d)(?<!\b[12][09]\d\d)|\d{5}|@|^(?!(?:19|20)\d\d$)[\W\d]+$")


class Label(NamedTuple):
    text: str
    is_name: bool  # half of its words or more are known
    is_specific: bool
    is_amount: bool
    has_colon: bool


@lru_cache(maxsize=4096)
def read_label(text: str) -> Label | None:
    """None for what can only be a value."""
    if len(text) > LONGEST_LABEL or _VALUE.search(text):
        return None
    words = [word.lower() for word in _WORD.findall(_ASIDE.sub(" ", text))]
    known = [form for word in words for form in {word, word.removesuffix("s")} if form in _SPECIFIC or form in _GENERAL]
    is_name = 2 * len(known) >= len(words) > 0
    is_specific, label = is_name and not _SPECIFIC.isdisjoint(known), " ".join(text.split())
    is_amount = is_specific and _SPECIFIC.intersection(known) <= _AMOUNTS
    return Label(label.strip(" :"), is_name, is_specific, is_amount, label.endswith(":"))


@lru_cache(maxsize=4096)
def complete_name(text: str) -> str:
    """A text that may be cut at either end, with the names that it may have been: "Passw/passwd/password"."""
    whole, shorter = f" {text.lower()} ", text.rpartition(" ")[0]
    found = [shorter] if (label := read_label(shorter)) and label.is_specific and len(text) - len(shorter) < 5 else []
    for name in sorted(_SPECIFIC - _AMOUNTS | {"social security", "national insurance"}):
        stubs = range(max(4, len(name) // 2), len(name))
        found += [name] * any(whole.endswith(f" {name[:n]} ") or whole.startswith(f" {name[-n:]} ") for n in stubs)
    return "/".join([text, *found]) if read_label(text) and text.lower() not in _SPECIFIC else text


def is_bare_label(text: str) -> bool:
    """Whether a line is only the name of a field, as "Wi-Fi password" is."""
    label = read_label(text.replace("-", "").capitalize()) if len(text) <= 40 and text.count(" ") < 4 else None
    return bool(label and label.is_specific and not label.is_amount and not _TROUBLE.match(text))
