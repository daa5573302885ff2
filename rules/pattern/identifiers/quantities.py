"""Dates, times, ages and sums of money, in their usual spellings."""

import re
from collections.abc import Iterator

from macgraph.rules.months import MONTH_NAMES
from macgraph.rules.pattern.identifiers.scanning import Scan
from macgraph.rules.pattern.tokens import NUMBER_NAMES
from macgraph.state.example import Range

_DAY = r"(?:3[01]|[12][0-9]|0?[1-9])(?![0-9])(?i:st|nd|rd|th|er)?"
_YEAR = r"(?:1[89]|20)[0-9]{2}(?![0-9])"
_ANY_YEAR = r"[12][0-9]{3}(?![0-9])"  # where a day and a month leave no doubt
_GAP = r"(?:[ \t]{1,3}|[ \t]?\r?\n[ \t]{0,12})"
_WORD = r"(?P<month>[^\W\d_]{3,10}+)"
_SHORT_NUMBER = re.compile(r"[0-9](?<![0-9][0-9])[0-9]{0,3}+(?![0-9])")
_NUMERIC = re.compile(
    rf"(?<![0-9][./])(?:{_YEAR}([./\-])(?:1[0-2]|0?[1-9])\1{_DAY}|{_DAY}([./\-]){_DAY}\2(?:{_YEAR}|[0-9]{{2}}(?![0-9]))"
    rf"|{_YEAR}年 ?[0-9]{{1,2}}月(?: ?[0-9]{{1,2}}日)?)(?![./][0-9])"
)
_DAY_FIRST = re.compile(
    rf"{_DAY}(?:[\-–]{_DAY}(?= ))?(?:\.?{_GAP}(?:(?:of|de){_GAP})?|[\-/_]?){_WORD}"
    rf"(?P<year>(?:[.,]{{0,2}}{_GAP}(?:del?{_GAP})?|[\-/_]?){_ANY_YEAR}|[\-/][0-9]{{2}}\b)?"
)
_MONTH_BEFORE = re.compile(rf"(?<![^\W\d_]){_WORD}(?:[.,]?{_GAP}(?:(?:of|the|del?){_GAP})?|[\-_])\Z")
_DAYS = rf"{_DAY}(?:[\-–]{_DAY})?"
_AFTER_MONTH = re.compile(rf"(?P<year>{_YEAR}|{_DAYS}(?:,?{_GAP}|[,\-_]){_ANY_YEAR})|{_DAYS}(?![\w:]|[.,][0-9])")
_WEEKDAY = re.compile(r"\b(?:mon|tues|wednes|thurs|fri|satur|sun)day,? (?:the )?\Z", re.IGNORECASE)
_TIME = re.compile(
    r"(?i)[0-9](?<![\w:.,][0-9])[0-9]?"
    r"(?:(?:[:.][0-5][0-9])? ?(?:[ap]\.m\b\.?|[ap]m\b|o['’]?clock\b)|(?::[0-5][0-9]){1,2}\b)"
)
_SPELT = "|".join(sorted(NUMBER_NAMES))
_YEARS = rf"(?:[0-9]{{1,3}}|(?:{_SPELT})(?:(?:[ \-]| and )(?:{_SPELT})){{0,3}})"
_AGE = re.compile(
    rf"(?i)\b(?:aged?(?:\s?[:=]| of| is)?\s{{1,3}}({_YEARS})\b(?![.,][0-9])"
    rf"|({_YEARS})(?=[ \-]?(?:(?:years?|yrs?\.?)[ \-](?:old|of age)|y[/.]?o)\b))"
)

_CODES = """USD EUR GBP JPY CNY RMB CHF CAD AUD NZD SEK NOK DKK PLN CZK HUF RON BGN RUB UAH TRY TRL INR BRL MXN ZAR KRW
SGD HKD ILS AED SAR"""
_UNITS = "dollar euro pound cent pence yen yuan franc rupee peso rouble ruble lira zloty zł kr"
_CODE, _UNIT = "|".join(_CODES.split()), "|".join(_UNITS.split())
_SYMBOLS = "$€£¥₹₽₩₺₪"
_SIGN = rf"(?:US|[ACR]|HK|NZ)?\$|[{_SYMBOLS}]"
# Most numbers are no sum, and the lookarounds tell so without a second search.
_SUM = re.compile(
    rf"(?P<amount>[0-9](?:(?P<follows_a_sign>(?<=[{_SYMBOLS}A-Z].)|(?<=[{_SYMBOLS}A-Z] .)))?"
    r"(?:[0-9]{0,2}(?: [0-9]{3}(?![0-9]))++|[0-9]*+)(?:[.,'’][0-9]++)*+"
    r"(?: ?(?i:thousand|million|billion|bn)\b|[kKmM]\b)?)"
    rf"(?=(?P<sign> ?(?:(?:{_SIGN})(?![0-9])|(?:{_CODE}|(?i:{_UNIT})(?i:s)?)\b(?: sterling)?))|)"
)
_SIGN_BEFORE = re.compile(rf"(?:{_SIGN}|(?<![A-Za-z])(?:{_CODE}|YEN)) ?\Z")


def find_dates(scan: Scan) -> Iterator[Range]:
    text, reached = scan.text, 0
    for number in _SHORT_NUMBER.finditer(text):
        if (start := number.start()) >= reached and (date := _match_date(text, start, reached)):
            weekday = _WEEKDAY.search(text, max(reached, date[0] - 16), date[0])
            yield weekday.start() if weekday else date[0], date[1]
            reached = date[1]


def _match_date(text: str, start: int, earliest: int) -> Range | None:
    if (date := _DAY_FIRST.match(text, start)) and _is_month(date["month"], bool(date["year"])):
        return date.span()
    if date := _NUMERIC.match(text, start):
        return date.span()
    rest = _AFTER_MONTH.match(text, start)
    if rest and (month := _MONTH_BEFORE.search(text, max(earliest, start - 18), start)):
        return (month.start(), rest.end()) if _is_month(month["month"], bool(rest["year"])) else None
    return None


def _is_month(word: str, has_year: bool) -> bool:
    return word.lower() in MONTH_NAMES and (has_year or word not in ("may", "mar", "mars"))


def find_times(scan: Scan) -> Iterator[Range]:
    return (time.span() for time in _TIME.finditer(scan.text))


def find_sums(scan: Scan) -> Iterator[Range]:
    for found in _SUM.finditer(scan.text):
        start, end = found.span("amount")
        if found["follows_a_sign"] is not None and (sign := _SIGN_BEFORE.search(scan.text, max(0, start - 4), start)):
            yield sign.start(), end
        elif found["sign"]:
            yield start, found.end("sign")


def find_ages(scan: Scan) -> Iterator[Range]:
    return (found.span(found.lastindex or 0) for found in _AGE.finditer(scan.text))
