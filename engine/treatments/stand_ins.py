"""What takes the place of a private phrase."""

import hmac
import os
import re
import unicodedata
from collections.abc import Callable
from functools import partial
from typing import Literal, get_args

from macgraph.documents.view import View
from macgraph.state.errors import InputError
from macgraph.state.example import fold

Style = Literal["placeholder", "mask", "pseudonym", "surrogate"]
StandIn = Callable[[str, str, str, int], str]  # for a phrase, its label, the text that it is in, and its start there

KEY_VARIABLE = "MACGRAPH_PSEUDONYM_KEY"
SHORTEST_KEY = 16
PSEUDONYM_DIGITS = 12  # among a million distinct values, the chance that any two share a pseudonym is 0.2%

_CHARACTER = re.compile(r"([\r\n][ \t>]*)|.")  # a line break keeps its indent and quote marks


def placeholder(phrase: str, label: str, *_: object) -> str:
    return f"[{_name(label)}]"


def mask(phrase: str, *_: object) -> str:
    return _CHARACTER.sub(lambda found: found[1] or "*", phrase)


def pseudonym(key: bytes, phrase: str, label: str, *_: object) -> str:
    """A stand-in with a keyed hash of the value: it needs no table, and no guess can be checked without the key."""
    value = fold(unicodedata.normalize("NFKC", View(phrase).text)).encode(errors="replace")
    return f"[{_name(label)}-{hmac.digest(key, value, 'sha256').hex()[:PSEUDONYM_DIGITS]}]"


def choose_stand_in(style: str, random_key: bytes) -> StandIn:
    """`random_key` serves unless the environment has one."""
    if style not in get_args(Style):
        raise InputError(f'"{style}" is not a way to redact; choose placeholder, mask, pseudonym or surrogate.')
    if style == "surrogate":
        from macgraph.engine.treatments.surrogates import Surrogates

        return Surrogates(_read_key() or random_key)
    if style == "pseudonym":
        return partial(pseudonym, _read_key() or random_key)
    return mask if style == "mask" else placeholder


def _name(label: str) -> str:
    return label.upper() or "REDACTED"


def _read_key() -> bytes | None:
    if (given := os.environ.get(KEY_VARIABLE)) is None:
        return None
    if len(given.strip()) < SHORTEST_KEY:
        raise InputError(f"{KEY_VARIABLE} is short enough to guess; give it {SHORTEST_KEY} or more random characters.")
    return os.fsencode(given.strip())
