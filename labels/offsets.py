"""From marks to spans. Browser tools count UTF-16 units, in which an emoji is two; Python counts it as one."""

import re
from bisect import bisect_left
from typing import NamedTuple

from macgraph.documents.records.record import ReadContext, Record
from macgraph.labels.marks import Mark, is_inside_word
from macgraph.state.errors import InputError
from macgraph.state.example import Span

_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")


class Marked(NamedTuple):
    record: Record
    text: str
    marks: list[Mark]


def resolve_spans(texts: list[Marked], reading: ReadContext, from_a_tool: bool) -> list[tuple[Span, ...]]:
    """Turn marks into spans. The unit of offsets is decided for the whole file, since one program wrote it."""
    converted = [_from_utf16(marked) for marked in texts]
    differing = [
        (marked, as_given, as_utf16)
        for marked, marks in zip(texts, converted, strict=True)
        for as_given, as_utf16 in zip(marked.marks, marks, strict=True)
        if as_given != as_utf16
    ]
    unit = reading.file.offsets
    is_utf16 = unit == "utf-16" if unit else _detect_utf16(differing, reading, from_a_tool)
    return [_build_spans(marked, marks, is_utf16, reading) for marked, marks in zip(texts, converted, strict=True)]


def _from_utf16(marked: Marked) -> list[Mark]:
    """Convert marks from UTF-16 units. An offset into the middle of a character becomes -1, which fits no text."""
    wide = [] if marked.text.isascii() else [found.start() for found in _TWO_UNITS.finditer(marked.text)]
    second_units = [start + before + 1 for before, start in enumerate(wide)]

    def converted(unit: int) -> int:
        before = bisect_left(second_units, unit)
        return -1 if second_units[before : before + 1] == [unit] else unit - before

    return [mark._replace(start=converted(mark.start), end=converted(mark.end)) for mark in marked.marks]


def _from_unix_lines(text: str, mark: Mark) -> Mark:
    """A browser shows, and counts, each Windows line end as one character."""
    breaks = [found.start() - before for before, found in enumerate(re.finditer("\r\n", text))]
    start, end = (at + bisect_left(breaks, at) for at in (mark.start, mark.end))
    return mark._replace(start=start, end=end)


def _detect_utf16(differing: list[tuple[Marked, Mark, Mark]], reading: ReadContext, from_a_tool: bool) -> bool:
    proof = sum(_fits(utf16, marked.text) - _fits(given, marked.text) for marked, given, utf16 in differing)
    if proof or not differing:
        return proof > 0
    hint = sum(_count_bad_edges(given, m.text) - _count_bad_edges(utf16, m.text) for m, given, utf16 in differing)
    # Native offsets are code points by definition, so a hint is not enough to move them.
    if hint > 0 and from_a_tool:
        return True
    if hint > 0 or (hint == 0 and from_a_tool):
        doubt = "span(s) follow an emoji and were read as code points, but may count UTF-16 units; see --offsets"
        reading.note(doubt, differing[0][0].record, len(differing))
    return False


def _fits(mark: Mark, text: str) -> bool:
    if not 0 <= mark.start < mark.end <= len(text):
        return False
    words = text[mark.start : mark.end].split()
    # Label Studio writes a line break in a phrase as a backslash and an n.
    return bool(words) and (mark.quote is None or words in (mark.quote.split(), mark.quote.replace("\\n", " ").split()))


def _count_bad_edges(mark: Mark, text: str) -> int:
    marked = text[mark.start : mark.end]
    return is_inside_word(text, mark.start) + is_inside_word(text, mark.end) + (marked != marked.strip())


def _build_spans(marked: Marked, converted: list[Mark], is_utf16: bool, reading: ReadContext) -> tuple[Span, ...]:
    record, text, spans = marked.record, marked.text, set()
    for given, utf16 in zip(marked.marks, converted, strict=True):
        mark, other = (utf16, given) if is_utf16 else (given, utf16)
        # A model's suggestions and a person's corrections can count differently within one file.
        if mark.quote is not None and not _fits(mark, text):
            readings = other, _from_unix_lines(text, mark), _from_unix_lines(text, other)
            mark = next((each for each in readings if _fits(each, text)), mark)
        if not _fits(mark, text):
            raise InputError(f"{record.where}: {_explain_misfit(given, mark, text)}.")
        phrase = text[mark.start : mark.end]
        start = mark.end - len(phrase.lstrip())
        span = Span(start, start + len(phrase.strip()), mark.label)
        for what, happened in {
            "span(s) had offsets in UTF-16 units, which were converted": mark != given and mark == utf16,
            "span(s) counted a Windows line end as one character, and were moved": mark not in (given, utf16),
            "span(s) differ from their quoted phrase in spacing alone": mark.quote not in (None, phrase),
            # They could never be matched by a phrase.
            "span(s) have outer spaces, which were trimmed": phrase != phrase.strip(),
            "span(s) repeat another's offsets and label, and were left out": span in spans,
        }.items():
            reading.note(what, record, happened)
        spans.add(span)
    return tuple(sorted(spans))


def _explain_misfit(given: Mark, mark: Mark, text: str) -> str:
    if not 0 <= mark.start < mark.end <= len(text):
        return (
            f"span {given.start}-{given.end} is empty or outside the text of {len(text)} characters; "
            "count offsets in characters from 0, with the end exclusive"
        )
    if text[mark.start : mark.end].isspace():
        return f"span {given.start}-{given.end} holds only spaces; mend its offsets or remove it"
    return f'the offsets {given.start}-{given.end} do not hold that span\'s own "text"; mend the offsets'
