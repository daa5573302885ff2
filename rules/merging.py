"""Marks, and the one way in which those of all kinds of rule come together."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from macgraph.rules.ranges import covered_by
from macgraph.state.example import Range, Span
from macgraph.tasks.spans.grounding import build_container_finder


@dataclass(slots=True)
class Marks:
    """The marked and the excepted ranges of one text, in the offsets of its view."""

    spans: list[Span] = field(default_factory=list)
    excepted: list[Range] = field(default_factory=list)


def merge_marks(sources: Sequence[Marks]) -> Marks:
    """Merge the marks of several sources. One that lies within an earlier source's mark or exception is dropped."""
    merged = sources[0] if sources else Marks()
    for source in sources[1:]:
        is_taken = covered_by([*merged.spans, *merged.excepted])
        added = [span for span in source.spans if not is_taken(span)]
        # A rule's longer mark takes a shorter one in. A model's edges are too loose for that.
        is_taken_in = covered_by(span for span in added if span.rule)
        kept = [span for span in merged.spans if not is_taken_in(span)]
        if len(kept) < len(merged.spans):  # a mark that took in a card number, say, is not to be doubted
            find_holder = build_container_finder(span.place for span in (*added, *merged.spans))
            sure = {find_holder(span.place) for span in merged.spans if is_taken_in(span)}
            added = [span._replace(confidence=None) if span.place in sure else span for span in added]
        merged = Marks(kept + added, merged.excepted + source.excepted)
    return merged
