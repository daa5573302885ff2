"""Marks, and the one way in which those of all kinds of rule come together."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from macgraph.rules.ranges import covered_by
from macgraph.state.example import Range


@dataclass(slots=True)
class Marks:
    """The marked and the excepted ranges of one text, in the offsets of its view."""

    named: dict[Range, str | None] = field(default_factory=dict)  # each with its rule's id; None for a model's
    excepted: list[Range] = field(default_factory=list)


def merge_marks(sources: Sequence[Marks]) -> Marks:
    """Merge the marks of several sources. One that lies within an earlier source's mark or exception is dropped."""
    merged = sources[0] if sources else Marks()
    for source in sources[1:]:
        is_taken = covered_by([*merged.named, *merged.excepted])
        added = {place: rule for place, rule in source.named.items() if not is_taken(place)}
        merged = Marks(merged.named | added, merged.excepted + source.excepted)
    return merged
