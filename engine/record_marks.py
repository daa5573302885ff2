"""From marks in a record's joined text to changes in its keys and values."""

import re
from collections.abc import Iterable

from macgraph.documents.document import replace_ranges
from macgraph.documents.records.fields import RecordDocument
from macgraph.engine.rewriters import Rewriter
from macgraph.engine.treatments.rewriting import Mark
from macgraph.rules.everyday_words import is_everyday, is_never_a_name
from macgraph.rules.pattern.tokens import TITLES

_WORD = re.compile(r"[^\W_]+")


def group_marks(document: RecordDocument, marks: Iterable[Mark]) -> dict[int, list[Mark]]:
    by_segment: dict[int, list[Mark]] = {}
    for start, end, label in marks:
        for number, place in document.segments_in(start, end):
            by_segment.setdefault(number, []).append((*place, label))
    return by_segment


def rewrite_segments(document: RecordDocument, marks: dict[int, list[Mark]], rewriter: Rewriter) -> dict[int, str]:
    return {
        number: replace_ranges(text := document.segment(number), rewriter.plan(text, own))
        for number, own in marks.items()
        if not (document.is_key(number) and _is_field_name(document.segment(number), document.text))
    }


def _is_field_name(key: str, text: str) -> bool:
    """Whether a key is an ordinary field name, such as "first_name", which must survive a broad rule."""
    words = _WORD.findall(key)
    is_plain = bool(words) and all(map(is_everyday, words)) and words[0].lower() not in TITLES
    is_a_name_in_the_text = len(words) > 1 and " ".join(words).title() in text  # mark_green, beside Mark Green
    return is_plain and ((key.islower() and not is_a_name_in_the_text) or is_never_a_name(words[-1]))
