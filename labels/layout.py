"""How one annotation tool arranges its records."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from macgraph.documents.records.record import Fields, ReadContext, Record


@dataclass(frozen=True)
class Layout:
    name: str
    fits: Callable[[Fields], bool]
    to_native: Callable[[list[Record], ReadContext], Iterable[Record]]
    answer_keys: tuple[str, ...] = ()
    # For a text that is nested: the key that it is under, and the way to a native record without an answer.
    nested_text: tuple[str, Callable[[Record, ReadContext], Record]] | None = None
    takes_any_answer: bool = False  # it reads whichever column the user names
