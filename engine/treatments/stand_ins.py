"""What takes the place of a private phrase."""

import hmac
import os
import re
import unicodedata
from collections.abc import Callable

from macgraph.documents.view import View
from macgraph.state.errors import InputError
from macgraph.state.example import fold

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


def _name(label: str) -> str:
    return label.upper() or "REDACTED"


def read_key() -> bytes | None:
    if (given := os.environ.get(KEY_VARIABLE)) is None:
        return None
    if len(given.strip()) < SHORTEST_KEY:
        raise InputError(f"{KEY_VARIABLE} is short enough to guess; give it {SHORTEST_KEY} or more random characters.")
    return os.fsencode(given.strip())
