"""reMAC for questions: phrases of the labelled examples that are like the one being asked about."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from macgraph.documents.view import View
from macgraph.retrieval.own_document import build_own_check
from macgraph.rules.prose.candidates import find_figures, find_names
from macgraph.state.example import Example, one_line

LEAST_COSINE = 0.8  # below it, a neighbour's label misleads more often than it corrects
CONTEXT_CHARS = 60


class Precedent(NamedTuple):
    phrase: str
    context: str
    label: str | None  # None if it was left unmarked


class Precedents:
    def __init__(self, examples: Sequence[Example], count: int, embedder: str) -> None:
        from macgraph.models.embedder import load_embedder  # PyTorch takes long to import
        from macgraph.retrieval.index import PassageIndex

        self._count = count
        self._entries = [(precedent, example) for example in examples for precedent in _list_precedents(example)]
        phrases = [precedent.phrase for precedent, _ in self._entries]
        self._index = PassageIndex(phrases, load_embedder(embedder)) if phrases else None

    def find(self, example: Example, phrases: Sequence[str]) -> dict[str, list[Precedent]]:
        """For each phrase of a text, the nearest from other documents. The nearest of all goes last."""
        if not (self._index and phrases):
            return {}
        is_own = build_own_check()

        def select(ranking: Iterator[int]) -> list[Precedent]:
            others = (each for each, source in map(self._entries.__getitem__, ranking) if not is_own(example, source))
            return [*islice(others, self._count)][::-1]

        return dict(zip(phrases, map(select, self._index.nearest(phrases, LEAST_COSINE)), strict=True))


def _list_precedents(example: Example) -> list[Precedent]:
    """Its labelled spans, and what the finders propose elsewhere. One place stands for a phrase's repeats."""
    view, labels = View(example.text), dict[tuple[int, int], str | None]()
    for start, end in (view.to_source(*place) for place in find_names(view.text) + find_figures(view.text)):
        if not any(span.start < end and start < span.end for span in example.spans):
            labels[start, end] = None
    labels |= {span.place: span.label for span in example.spans}

    def read(start: int, end: int) -> str:
        return one_line(View(example.text[max(0, start) : end]).text)

    found = (
        Precedent(read(a, b), read(a - CONTEXT_CHARS, b + CONTEXT_CHARS), label) for (a, b), label in labels.items()
    )
    return list({each.phrase: each for each in found}.values())  # a marked place wins, since those come last
