"""Payment cards and bank accounts, by their check digits."""

import re
from collections.abc import Iterator

import regex
from stdnum import iban, luhn

from macgraph.rules.pattern.identifiers.scanning import digits_of, find_long_numbers, stands_alone
from macgraph.state.example import Range

SHORTEST_CARD, SHORTEST_IBAN, LONGEST_IBAN = 12, 15, 34

_GAP = r"(?:[ ]{1,2}|[ ]?[\-–—][ ]?|[.\n])"
# The longest first. Cards start with 2 to 6, but for JCB's 1800. With under 14 digits, too much else would pass.
_CARDS = [
    regex.compile(rf"(?<!\d)(?=[2-6]|1800)(?:{shape})(?!\d)")
    for shape in (
        rf"(?:\d{{4}}{_GAP}){{4}}\d{{3}}",
        rf"(?:\d{{4}}{_GAP}){{3}}\d{{1,4}}|\d{{4}}{_GAP}\d{{6}}{_GAP}\d{{4,5}}|\d{{8}}{_GAP}\d{{8}}",
        r"\d{14,19}|4\d{12}|(?<=(?i:card|cc)\b[^\d\0]{1,14})\d{12,13}",
    )
]
_CHECK_DIGITS = re.compile(r"[0-9](?<=(?<![A-Za-z0-9])[A-Za-z]{2}[0-9])[0-9](?:[ \-\n]?[A-Za-z0-9]){11,32}")
_GROUP = re.compile(r"[A-Za-z0-9]+")


def find_cards(text: str) -> Iterator[Range]:
    for start, end in find_long_numbers(text):
        if text[end : end + 1] == "\n" or text[start - 1 : start] == "\n":  # it may be wrapped
            start, end = max(0, start - 10), end + 10
        if end - start < SHORTEST_CARD:
            continue
        for shape in _CARDS:
            # An expiry date or another card may follow in the same run, and a quantity may come before.
            reached = 0
            for found in shape.finditer(text, start, end, overlapped=True):
                is_whole = not text[found.end() : found.end() + 1].isdigit()
                is_whole = is_whole and (not found[0].isdigit() or stands_alone(text, *found.span()))
                if found.start() >= reached and is_whole and luhn.is_valid(digits_of(found[0])):
                    yield found.span()
                    reached = found.end()


def find_ibans(text: str) -> Iterator[Range]:
    at = 0
    while found := _CHECK_DIGITS.search(text, at):
        start, at = found.start() - 2, found.start() + 2
        # Words may follow, and each country has its own length.
        for group in _GROUP.finditer(text, start, found.end()):
            account = "".join(_GROUP.findall(text, start, group.end()))
            if SHORTEST_IBAN <= len(account) <= LONGEST_IBAN and iban.is_valid(account, check_country=False):
                yield start, (at := group.end())
                break
