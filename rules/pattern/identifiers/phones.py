"""Phone numbers of any country. Without a country code, one is known by its grouping or by the words before it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache

import phonenumbers
from phonenumbers import PhoneNumberFormat, PhoneNumberType

from macgraph.rules.pattern.identifiers.scanning import DATE, Scan, digits_of
from macgraph.state.example import Range

MIN_DIGITS, MAX_DIGITS, MAX_CHUNKS = 7, 17, 8
# Some country would accept almost any run of digits, so one with no grouping is checked against these alone.
UNGROUPED_REGIONS = ("US", "CN", "IN")

_FORMATS = (PhoneNumberFormat.NATIONAL, PhoneNumberFormat.INTERNATIONAL)
_CHUNK = re.compile(r"[^ /]+")
_EXIT_CODE = re.compile(r"\(?\+|00|011(?=[ \-][1-9][0-9]{0,2}[ \-])")
_DIGITS = re.compile(r"[0-9]+")
_NORTH_AMERICAN = re.compile(
    r"(?:(?:00)?1[ .\-]?)?(?:\(\d{3}\) ?-?|\d{3} ?[ .\-–—/] ?)\d{3} ?[ .\-–—] ?\d{4}", re.ASCII
)
_WITH_TRUNK = re.compile(r"\(?0[1-9][0-9]{0,4}\)?(?:[ .\-–—/]{0,3}[0-9]{2,8}){1,5}")
_NOT_A_PHONE = re.compile(
    r"[0-9]+\.[0-9]+|[0-9]{1,3}(?:\.[0-9]{3})+|[0-9]{3}-[0-9]{2}-[0-9]{4}|[0-9 ]+ 000|\d{5}-\d{4}"
)
_IN_A_CODE = re.compile(r"(?:[A-Za-z0-9]|[A-Z][\-/]|[0-9]:|[$€£] ?)\Z")
_SERIAL = re.compile(r"(?:(?<=#)|(?<=# ))[0-9]++(?![ .\-][0-9])")
_SUM = re.compile(r"[1-9][0-9]{0,2}(?:[ .][0-9]{3})++,[0-9]{2}\b(?!,)")
_EXTENSION = re.compile(r"(?: ?x|[,;]? ?ext(?:ension|\.|=)? ?)[0-9]{1,5}\b", re.IGNORECASE)
_CONTINUATION = re.compile(r"[A-Za-z]|(?:,[0-9]{2})? ?[€%°℃℉]")


def find_phones(scan: Scan) -> Iterator[Range]:
    text = scan.text
    for start, end, kinds, is_other, _ in scan.long_numbers:
        is_announced = "phone" in kinds
        if not is_announced and (is_other or _SERIAL.match(text, start) or _SUM.match(text, start)):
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
        if first < reached or DATE.match(text, first):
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
    if _EXIT_CODE.match(text, first) and readings:
        rating, last = max((_rate(written), last) for last, written in readings)
        if rating:
            return last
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


def _rate(written: str) -> int:
    """Rate a number with a country code: 2 if it is in an assigned range, 1 if it looks the part, else 0."""
    try:
        number = phonenumbers.parse("+" + digits_of(_EXIT_CODE.sub("", written.replace("(0)", ""), count=1)))
    except phonenumbers.NumberParseException:
        return 0
    if _NOT_A_PHONE.fullmatch(written[1:]):  # +1.4155550123 is a registrar's form, and +44.2071 a latitude
        return 2 * (len(written) > 12 and phonenumbers.is_valid_number(number))
    is_grouped = len(grouping := _grouping(written)) > 3 and 10 <= sum(grouping) <= 15 and set(grouping[1:]) != {3}
    is_likely = "+" in written and (is_grouped or phonenumbers.is_possible_number(number))  # a former range, say
    return 2 if phonenumbers.is_valid_number(number) else is_likely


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
                home, abroad = (_grouping(phonenumbers.format_number(example, form)) for form in _FORMATS)
                for grouping in (home, abroad, abroad[1:]):
                    regions[grouping].add(region)
    return regions


def _grouping(written: str) -> tuple[int, ...]:
    return tuple(map(len, _DIGITS.findall(written)))
