"""A text with stand-ins where its spans were. Its markup, its escapes and any JSON that it spells stay valid."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import lru_cache

from macgraph.documents.document import Replacement, replace_ranges
from macgraph.documents.token_lines import find_sentences, may_have_tags
from macgraph.documents.view import View
from macgraph.engine.treatments.stand_ins import StandIn, placeholder
from macgraph.state.example import Span

_MARKUP_OR_BREAK = re.compile(r"[<*_~`\[\x1b\\\r\n]")
_JSON_VALUE = re.compile(r'"(?:[^"\\]++|\\.)*+"|(?P<number>-?[0-9][0-9.eE+\-]*+)')


def merge_spans(spans: Iterable[Span]) -> list[Span]:
    """Merge overlapping spans, under the label of the longest."""
    joined: list[Span] = []
    longest = 0
    for span in sorted(spans):
        length = span.end - span.start
        if joined and span.start < (last := joined[-1]).end:
            joined[-1] = (span if length > longest else last).at(last.start, max(span.end, last.end))
            longest = max(length, longest)
        else:
            joined.append(span)
            longest = length
    return joined


def redact_text(text: str, spans: Iterable[Span], stand_in: StandIn) -> str:
    return replace_ranges(text, plan_replacements(text, spans, stand_in))


def plan_replacements(
    text: str, spans: Iterable[Span], stand_in: StandIn, is_restorable: bool = False, may_be_empty: bool = True
) -> list[Replacement]:
    """The markup and line breaks within a span stay, unless a vault will bring them back with the value."""
    view = View(text) if not is_restorable and _MARKUP_OR_BREAK.search(text) else None
    numbers = _find_json_numbers(text)
    planned = []
    for start, end, label, _, _ in merge_spans(_widen_to_numbers(spans, numbers) if numbers else spans):
        new = stand_in(text[start:end], label, text, start)
        if not new and (not may_be_empty or _is_tagged(text)):  # a field, a file and a tagged token need a name
            new = placeholder("", "")
        if view:
            new += view.markup_within(start, end, with_breaks="\n" not in new)  # a mask keeps its own
        planned.append((start, end, json.dumps(new) if numbers.get(start) == end else new))
    return planned


@lru_cache(maxsize=1)
def _is_tagged(text: str) -> bool:
    return may_have_tags(text) and any(find_sentences(text))


def _find_json_numbers(text: str) -> dict[int, int]:
    """The start and end of each number in a text that is JSON, where a stand-in needs quotes."""
    if not text.startswith(("{", "[")):
        return {}
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return dict(value.span() for value in _JSON_VALUE.finditer(text) if value["number"])


def _widen_to_numbers(spans: Iterable[Span], numbers: dict[int, int]) -> list[Span]:
    starts, widened = [-1, *numbers], []
    for span in spans:
        first = starts[bisect_right(starts, span.start) - 1]
        widened.append(span.at(first, numbers[first]) if span.end <= numbers.get(first, 0) else span)
    return widened
