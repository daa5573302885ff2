"""Phone numbers of any country. Without a country code, one is known by its grouping or by the words before it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache

import phonenumbers
import regex
from phonenumbers import PhoneNumberFormat, PhoneNumberType

from macgraph.rules.pattern.identifiers.scanning import WORD_END, WORD_START, digits_of, find_long_numbers
from macgraph.state.example import Range

MIN_DIGITS, MAX_DIGITS, MAX_CHUNKS = 7, 17, 8
CUE_REACH = 40  # characters before a number in which a word can announce it
# Some country would accept almost any run of digits, so one with no grouping is checked against these alone.
UNGROUPED_REGIONS = ("US", "CN", "IN")

# Read backwards, from the number.
_CUE = regex.compile(
    rf"(?ri)(?:{WORD_START}(?:tel|tlf|tfno|tél|fax|mob|cell|call|ring|dial|sms|handy|m[oó]vil|portable|whatsapp"
    r"|text me|reach me)(?:ed|ing|[eé]fono|efon[eo]?|ile|ular)?|phone|телефон|тел|电话|手机|電話|전화|هاتف)"
    rf"s?{WORD_END}"
    r"(?:[^\p{L}\d\0]{0,4}(?:me|us|him|her|them|back|on|at|is|was|to|from|no|nr|number|home|work|office|mobile|main"
    rf"|primary|other|[1-9](?=\W?:)){WORD_END}){{0,3}}[^\p{{L}}\d\0]{{0,6}}+"
)
_CHUNK = re.compile(r"[^ /]+")
_DIGITS = re.compile(r"[0-9]+")
_NORTH_AMERICAN = re.compile(r"(?:1[ .\-]?)?(?:\([0-9]{3}\) ?-?|[0-9]{3} ?[ .\-–—/] ?)[0-9]{3} ?[ .\-–—] ?[0-9]{4}")
_WITH_TRUNK = re.compile(r"\(?0[1-9][0-9]{0,4}\)?(?:[ .\-–—/]{0,3}[0-9]{2,8}){1,5}")
_DATE = re.compile(
    r"(?:[0-9]{1,2}([./\-])[0-9]{1,2}\1(?:19|20)[0-9]{2}|(?:19|20)[0-9]{2}([./\-])[01][0-9]\2[0-3][0-9])\b"
    r"|[0-3][0-9]\.[01][0-9]\.[0-9]{2} [0-2][0-9][.:]|[01][0-9]\.?[03]0 ?[\-–] ?[12][0-9]\.?[03]0(?![ .\-]?[0-9])"
)
_NOT_A_PHONE = re.compile(r"[0-9]+\.[0-9]+|[0-9]{1,3}(?:\.[0-9]{3})+|[0-9]{3}-[0-9]{2}-[0-9]{4}|[0-9 ]+ 000")
_IN_A_CODE = re.compile(r"(?:[A-Za-z0-9]|[A-Z][\-/]|[0-9]:|[$€£] ?)\Z")
_SERIAL = re.compile(r"(?:(?<=#)|(?<=# ))[0-9]++(?![ .\-][0-9])")
_SUM = re.compile(r"[1-9][0-9]{0,2}(?:[ .][0-9]{3})++,[0-9]{2}\b(?!,)")
_EXTENSION = re.compile(r" ?(?:x|ext\.? ?)[0-9]{1,5}\b", re.IGNORECASE)
_CONTINUATION = re.compile(r"[A-Za-z]|(?:,[0-9]{2})? ?[€%]")


def find_phones(text: str) -> Iterator[Range]:
    for start, end in find_long_numbers(text):
        is_announced = bool(_CUE.match(text, max(0, start - CUE_REACH), start))
        if not is_announced and (_SERIAL.match(text, start) or _SUM.match(text, start)):
            continue
        end -= len(".0") * text.endswith(".0", start, end)
        if end - start > 9 or is_announced or text[start - 1 : start] == "+" or text[start] == "0":
            yield from _split_run(text, _include_prefix(text, start), end, is_announced)


def _include_prefix(text: str, start: int) -> int:
    for opening in ("(+", "+(", "+ ", "+", "("):
        if text.endswith(opening, 0, start) and ("(" not in opening or ")" in text[start : start + 6]):
            return start - len(opening)
    return start


def _split_run(text: str, start: int, end: int, is_announced: bool) -> Iterator[Range]:
    """Find the phone numbers in a run of digits, which may hold several, or one beside a date."""
    chunks = [chunk.span() for chunk in _CHUNK.finditer(text, start, end)]
    extension = _EXTENSION.match(text, end)
    is_in_code = not is_announced and text[start].isdigit() and _IN_A_CODE.search(text, max(0, start - 2), start)
    chunks = chunks[bool(is_in_code) : len(chunks) - bool(not extension and _CONTINUATION.match(text, end))]
    reached = start
    for number, (first, stop) in enumerate(chunks):
        if first < reached or _DATE.match(text, first):
            continue
        # Like groups in a row are those of a card or a large sum.
        continues = number > 0 and first - 1 > reached and chunks[number - 1][1] - chunks[number - 1][0] == stop - first
        ends = [last for _, last in reversed(chunks[number : number + MAX_CHUNKS])]
        continues = continues and not _NORTH_AMERICAN.fullmatch(text, first, end)
        if not continues and (last := _find_end(text, first, ends, is_announced and not number, (start, end))):
            yield first, extension.end() if extension and last == end else last
            reached = last


def _find_end(text: str, first: int, ends: list[int], is_announced: bool, run: Range) -> int | None:
    readings = [(last, text[first:last]) for last in ends if len(digits_of(text[first:last])) <= MAX_DIGITS]
    readings = [(last, written) for last, written in readings if len(digits_of(written)) >= MIN_DIGITS]
    if text.startswith(("+", "(+", "00"), first):
        ranked = [(_validity(written), last) for last, written in readings if not _NOT_A_PHONE.fullmatch(written[1:])]
        if ranked and max(ranked)[0]:
            return max(ranked)[1]
    for last, written in readings:
        if _NORTH_AMERICAN.fullmatch(written):
            return last
    for last, written in readings:
        if _NOT_A_PHONE.fullmatch(written) and not is_announced:
            continue
        has_trunk = _WITH_TRUNK.fullmatch(written) and 9 <= len(digits_of(written)) <= 13
        if has_trunk or ((first, last) == run and (is_announced or _is_national(written))):
            return last
    return readings[0][0] if readings and is_announced else None


def _validity(written: str) -> int:
    """Rate a number with a country code: 2 if it is in an assigned range, 1 if it has a possible length, else 0."""
    try:
        number = phonenumbers.parse("+" + digits_of(written.replace("(0)", "")).removeprefix("00"))
    except phonenumbers.NumberParseException:
        return 0
    return 2 if phonenumbers.is_valid_number(number) else "+" in written and phonenumbers.is_possible_number(number)


@lru_cache(maxsize=4096)
def _is_national(written: str) -> bool:
    """Whether it is valid in a country that groups its digits like this."""
    grouping = _grouping(written)
    is_short = sum(grouping) < 9 and len(grouping) < 4
    if "/" in written or is_short or (len(grouping) == 1 and grouping[0] not in (10, 11)):
        return False
    regions = UNGROUPED_REGIONS if len(grouping) == 1 else _regions_by_grouping()[grouping]
    for region in regions:
        try:
            number = phonenumbers.parse(written, region)
        except phonenumbers.NumberParseException:
            continue
        is_mobile = phonenumbers.number_type(number) in (PhoneNumberType.MOBILE, PhoneNumberType.FIXED_LINE_OR_MOBILE)
        if is_mobile or (len(grouping) > 1 and phonenumbers.is_valid_number(number)):
            return True
    return False


@cache
def _regions_by_grouping() -> defaultdict[tuple[int, ...], set[str]]:
    regions = defaultdict(set)
    for region in phonenumbers.SUPPORTED_REGIONS:
        for kind in (PhoneNumberType.FIXED_LINE, PhoneNumberType.MOBILE):
            if example := phonenumbers.example_number_for_type(region, kind):
                regions[_grouping(phonenumbers.format_number(example, PhoneNumberFormat.NATIONAL))].add(region)
                abroad = phonenumbers.format_number(example, PhoneNumberFormat.INTERNATIONAL)
                regions[_grouping(abroad)[1:]].add(region)
    return regions


def _grouping(written: str) -> tuple[int, ...]:
    return tuple(map(len, _DIGITS.findall(written)))
