"""Payment cards and bank accounts, by their check digits or by the name that they are given."""

import re
from collections.abc import Iterator

import regex
from stdnum import iban, luhn

from macgraph.rules.pattern.identifiers.scanning import Scan, digits_of, stands_alone
from macgraph.state.example import Range

SHORTEST_CARD, SHORTEST_IBAN, LONGEST_IBAN = 12, 15, 34

_GAP = r"(?:[ ]{1,2}|[ ]?[\-–—][ ]?|[.\n])"
_SHAPES = (  # the longest first
    rf"(?:\d{{4}}{_GAP}){{4}}\d{{3}}",
    rf"(?:\d{{4}}{_GAP}){{3}}\d{{1,4}}|\d{{4}}{_GAP}\d{{5,6}}{_GAP}\d{{4,6}}|\d{{8}}{_GAP}\d{{8}}",
    r"\d{14,19}|4\d{12}",  # with fewer digits, too much else would pass
)
# The large networks start with 2 to 6. A bare run may also be one of JCB, RuPay, UnionPay, Uzcard, Humo, Napas or Troy.
_NETWORK = r"(?=[2-6]|[7-9]\d{3}\D|1\d{3}\D\d{5}\D|1800|81|82|8600|9860|9704|9792)"
_CARDS = [regex.compile(rf"(?<!\d){_NETWORK}(?:{shape})(?!\d)") for shape in _SHAPES]
# Each issuer's prefixes at its own lengths: Visa; Mastercard, Mir, JCB, Maestro and others; Amex; Diners; old JCB.
_ISSUED = re.compile(
    r"(?:4\d{12}(?:\d{3}){0,2}|(?:2[2-7]|35|[56]\d|8[126]|9[78])\d{14}|6\d{18}|3[47]\d{13}|3[0689]\d{12}"
    r"|(?:1800|2131)\d{11})(?:\.0)?"
)
_ANNOUNCED_CARD = re.compile(rf"(?:{_SHAPES[1]}|\d(?:[ \-]?\d){{11,18}})(?!\d)")
_CHECK_DIGITS = re.compile(r"[0-9](?<=(?<![A-Za-z0-9])[A-Za-z]{2}[0-9])[0-9](?:[ .\-\n]{0,2}[A-Za-z0-9]){11,32}")
_ANNOUNCED_IBAN = re.compile(r"(?ai)\w{4}(?:[ .\-]?[a-z]{4})?(?:[ .\-\n]?(?=[a-z]{0,3}\d)[a-z\d]{1,4}+){2,8}[a-z]*")
_GROUP = re.compile(r"[A-Za-z0-9]+")


def find_cards(scan: Scan) -> Iterator[Range]:
    text = scan.text
    for start, end, kinds, is_other, is_surely_other in scan.long_numbers:
        if "card" in kinds and (announced := _ANNOUNCED_CARD.match(text, start, end)):
            yield announced.span()
        elif is_surely_other or (is_other and not _ISSUED.fullmatch(text, start, end)):
            continue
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


def find_ibans(scan: Scan) -> Iterator[Range]:
    text, at = scan.text, 0
    while found := _CHECK_DIGITS.search(text, at):
        start, at = found.start() - 2, found.start() + 2
        # Words may follow, and each country has its own length.
        for group in _GROUP.finditer(text, start, found.end()):
            account = "".join(_GROUP.findall(text, start, group.end()))
            if SHORTEST_IBAN <= len(account) <= LONGEST_IBAN and iban.is_valid(account, check_country=False):
                yield start, (at := group.end())
                break
        else:
            typed = _ANNOUNCED_IBAN.match(text, start)
            if typed and "iban" in next(scan.read_numbers([typed.span()])).kinds:
                yield start, (at := typed.end())
