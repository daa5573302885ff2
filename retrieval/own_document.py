"""An example is never shown beside its own document, whose answers it would give away."""

from collections.abc import Callable
from functools import cache

from macgraph.state.example import Example, fold


def build_own_check() -> Callable[[Example, Example], bool]:
    """A test for whether two examples are of one document: by its id, or by one text containing the other."""
    folded = cache(fold)

    def is_own(example: Example, other: Example) -> bool:
        is_same = example.document is not None and example.document == other.document
        return is_same or folded(example.text) in folded(other.text) or folded(other.text) in folded(example.text)

    return is_own
