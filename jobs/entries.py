"""A job's input as entries: for each document, what the rules read and the way from their answer to the output."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from macgraph.documents.outputs import Output, OutputRecord
from macgraph.documents.records.record import ReadContext
from macgraph.state.example import Example, Json


class Entry(NamedTuple):
    example: Example
    finish: Callable[[Json], OutputRecord | None]  # None for a table's title. Raises UnreadableError.
    counts: bool = True  # a table's title is no document, nor a mailbox's second volume


@dataclass
class Entries:
    """One pass over a source, with what was noticed on the way."""

    reading: ReadContext
    output: Output
    left_out: dict[str, Counter[str]] = field(default_factory=dict)  # by file

    def __iter__(self) -> Iterator[Entry]:
        raise NotImplementedError

    def list_warnings(self) -> list[str]:
        return self.reading.warnings()
