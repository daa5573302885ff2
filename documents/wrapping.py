"""Line breaks that only wrap a text, and the quote marks and indents that come with them."""

import re
from collections.abc import Iterator

from stdnum import luhn

REACH = 80  # characters on either side of a break that decide what it is

_QUOTE = re.compile(r"(?: {0,3}>)++ ?")
_BREAK = re.compile(rf"\n(?:(?P<quote>{_QUOTE.pattern})|(?<!\n\n)(?=[ \t]*+(?:[\d(@.a-z]|[A-Z][A-Z\d])))[ \t]*+")
_FOLDED = re.compile(r"(?is)(?<![ \t])BEGIN:(VCARD|VCALENDAR|VEVENT)\s.*?(?:END:\1|\Z)")
CARD_OR_CALENDAR = re.compile(r":(?i:v(?:card|calendar|event))")  # a prefilter; opening with a literal keeps it quick
FOLD = re.compile(r"(?:\r\n?|\n)[ \t]")
LONE_RETURN = re.compile(r"\r(?!\r?\n)")

_ENDING = r"(?:com|org|net|edu|gov|info|co|ac|uk|de|fr|es|nl|ch|ca|au|eu|io)\b"
# Matched against the last word of a line, a line break, and the first word of the next.
_BROKEN_ADDRESS = re.compile(
    rf"""\w@\n | \w[._+]?\n@[\w.\-]+\.{_ENDING} | \w(?:_\n|\n\.)[\w.]+@
    | \w@(?: [\w\-]+(?:\.\n[a-z]{{2}}|\n[\w\-]*\.\w)  # a domain that has no dot so far
           | [\w.\-]+(?:(?:\.\n(?!www)|\n\.|\.[a-z]{{4,}}\n(?!www))(?:[a-z\d\-]+\.)*{_ENDING}|\.[a-z]\n[a-z])
      )(?!\S*@)""",
    re.VERBOSE,
)
# "Write to ilse.⏎roe@example.org", but not "Thanks for writing.⏎ilse@example.org"
_BROKEN_MAILBOX = re.compile(
    r"(?:^|\b(?:to|at|is|or|and|mail|contact|cc) |: |[<(])(?!(?:me|us|you|him|her|them|it)\.)[a-z.]+\.\n[\w.]+@"
)
_NUMBER_BEFORE = re.compile(r"(?:^|(?<=[^\W\d]|[:#.]) |(?<=:)|(?=\(?\+|\())(\(?\+?\(?\d[\d ().\-]*)(?<![ \-])$")
_NUMBER_AFTER = re.compile(r"\(?\d(?:[ ().\-]{0,2}\d)*+(?![ ]*[\t|│]|  )(?=[.,;)!?\"']*(?:[\s\"}]|$))")
_WHOLE = re.compile(r"\d{4}([ \-])\d{4}\1\d{4}\1\d{4}|\(?\d{3}\)?[ .\-]\d\d\d?[ .\-]\d{4}")
_GROUPS = re.compile(r"[A-Z\d]{4}\n[A-Z\d]")

_LINK = re.compile(r'(?:https?://|www\.)[^\s<>"]*+')
_LINK_GAP = r"(?P<gap>[ ]*+\r?\n[ \t>]*+)(?!https?:|www\.|\S*@)"
# A link goes on if it stops where none can end, or if the next word is none of prose, a list or a setting.
_MORE_LINK = re.compile(
    rf"""(?x)(?P<is_open>(?<=[?&=_%\-])(?<!==)|(?<=://)|(?<=www\.))?{_LINK_GAP}
    (?(is_open)(?=\w)|(?!\w++[:=][^\s&]*+(?!&))(?=\S*?(?:[/?&%_]\w|[a-z][\-.][a-z]{{2}}|[A-Za-z]\d|\d[A-Za-z])|\S+>))
    [^\s<>"]++"""
)


def may_have_wraps(text: str) -> bool:
    """A quick prefilter, which is False for most short texts."""
    return ">" in text or "\\n" in text or ("\n" in text and text.count("\n") > 2 * text.count("\n\n"))


def find_wraps(text: str) -> Iterator[tuple[int, int, str]]:
    """Ranges, each with what it reads as: nothing or a space within a value, and else a bare line break."""
    if "\\n" in text:  # as in a JSON string; the offsets stay
        text = text.replace("\\r\\n", "  \r\n").replace("\\n", "\r\n").replace("\\t", "\t\t")
    if first := _QUOTE.match(text):
        yield 0, first.end(), ""
    if CARD_OR_CALENDAR.search(text):
        yield from ((*fold.span(), "") for card in _FOLDED.finditer(text) for fold in FOLD.finditer(text, *card.span()))
        text = _FOLDED.sub(lambda card: "\0" * len(card[0]), text)
    reached = 0
    for found in _BREAK.finditer(text):
        written = text[max(reached, found.start() - REACH) : found.start()].rpartition("\n")[2]
        before, reached = written.rstrip(" \r"), found.end()
        start = found.start() - len(written) + len(before)
        seen = _read_break(before, text[reached : reached + REACH].partition("\n")[0].rstrip())
        if seen is not None and text[start:reached] != seen:
            yield start, reached, seen
        elif found["quote"]:
            yield found.start("quote"), found.end("quote"), ""


def find_wrapped_links(text: str) -> Iterator[tuple[int, int, list[tuple[int, int, str]]]]:
    """The range of each link that seems to go on in the next line, and the breaks within it."""
    end = 0
    while link := _LINK.search(text, end):
        end, breaks = link.end(), []
        while more := _MORE_LINK.match(text, end):
            end = more.end()
            breaks.append((*more.span("gap"), ""))
        yield from [(link.start(), end, breaks)] if breaks else ()


def _read_break(before: str, after: str) -> str | None:
    words = f"{before.rpartition(' ')[2]}\n{after.partition(' ')[0]}"
    if "@" in words and (_BROKEN_ADDRESS.search(words) or _BROKEN_MAILBOX.search(f"{before}\n{after}")):
        return ""
    if (tail := _NUMBER_AFTER.match(after)) and (head := _NUMBER_BEFORE.search(before)):
        joined = head[1] + tail[0]
        if _WHOLE.fullmatch(joined) or (re.fullmatch(r"[2-6]\d{14,15}", joined) and luhn.is_valid(joined)):
            return ""
        if _is_one_number(head[1], tail[0], is_a_column=head[1] == before.lstrip() and tail[0] == after):
            return " "
    # Only its check digits show whether these are the groups of one card or account, so the break stays.
    return "\n" if _GROUPS.search(words) else None


def _is_one_number(head: str, tail: str, is_a_column: bool) -> bool:
    """Whether two runs of digits are each too short to be a phone or identity number, and long enough together."""
    before, after = (sum(map(str.isdigit, each)) for each in (head, tail))
    if "+" in head:
        return before < 11 and 8 <= before + after <= 14 and after > 1
    if (is_a_column and head[0] not in "(0") or re.fullmatch(r"\d|\d{6,}|[1-9]\d\d[ .\-]\d{4}|.* .*\.|\d+\.", head):
        return False
    return before <= 8 and 1 < after <= 8 and 7 <= before + after <= 12
