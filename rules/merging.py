"""Marks, and the one way in which those of all kinds of rule come together."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from macgraph.rules.ranges import covered_by
from macgraph.state.example import Range
from macgraph.tasks.spans.grounding import build_container_finder


@dataclass(slots=True)
class Marks:
    """The marked and the excepted ranges of one text, in the offsets of its view."""

    named: dict[Range, str | None] = field(default_factory=dict)  # each with its rule's id; None for a model's
    excepted: list[Range] = field(default_factory=list)
    confidence: dict[Range, float | None] = field(default_factory=dict)  # of the marks that have one
    labels: dict[Range, str] = field(default_factory=dict)  # of those that know more than their rule's


def merge_marks(sources: Sequence[Marks]) -> Marks:
    """Merge the marks of several sources. One that lies within an earlier source's mark or exception is dropped."""
    merged = sources[0] if sources else Marks()
    for source in sources[1:]:
        is_taken = covered_by([*merged.named, *merged.excepted])
        added = {place: rule for place, rule in source.named.items() if not is_taken(place)}
        # A rule's longer mark takes a shorter one in. A model's edges are too loose for that.
        is_taken_in = covered_by(place for place, rule in added.items() if rule)
        kept = {place: rule for place, rule in merged.named.items() if not is_taken_in(place)}
        confidence = merged.confidence | {place: value for place, value in source.confidence.items() if place in added}
        # A mark that took in a card number, say, is not to be doubted.
        find_holder = build_container_finder([*added, *merged.named]) if len(kept) < len(merged.named) else None
        confidence |= {h: None for p in merged.named if p not in kept and find_holder and (h := find_holder(p))}
        labels = merged.labels | {place: label for place, label in source.labels.items() if place in added}
        merged = Marks(kept | added, merged.excepted + source.excepted, confidence, labels)
    return merged
