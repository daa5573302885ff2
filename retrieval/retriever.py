"""reMAC: labelled passages to show the annotator beside each text."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from macgraph.state.example import Example, Passage, fold
from macgraph.state.settings import ApplySettings
from macgraph.tasks.protocol import Task

Shot = tuple[str, str]  # a text and the right reply


@dataclass(frozen=True)
class _Entry:
    shot: Shot
    document: str | None
    document_text: str  # folded


class Retriever:
    """Picks labelled passages to show with a text, never from its own document."""

    def __init__(self, examples: Sequence[Example], task: Task, settings: ApplySettings) -> None:
        self._settings = settings
        self._entries: list[_Entry] = []
        for example in examples:
            folded = fold(example.text)
            self._entries += [_Entry(shot, example.document, folded) for shot in task.demonstrations(example)]
        self._index = None
        if settings.retrieval == "similar" and self._entries:
            from macgraph.models.embedder import load_embedder
            from macgraph.retrieval.index import PassageIndex

            self._index = PassageIndex([entry.shot[0] for entry in self._entries], load_embedder(settings.embedder))

    def shots(self, queries: Sequence[tuple[Example, Passage]]) -> list[list[Shot]]:
        texts = [passage.text for _, passage in queries]
        rankings = self._index.nearest(texts) if self._index and texts else map(self._rank_randomly, texts)
        folded = {text: fold(text) for text in {example.text for example, _ in queries}}
        return [
            self._select_shots(ranking, example.document, folded[example.text])
            for (example, _), ranking in zip(queries, rankings, strict=True)
        ]

    def _rank_randomly(self, query: str) -> Iterator[int]:
        draw, size = random.Random(f"{self._settings.seed}:{query}"), len(self._entries)
        seen: set[int] = set()
        while len(seen) < size:
            if (position := draw.randrange(size)) not in seen:
                seen.add(position)
                yield position

    def _select_shots(self, ranking: Iterator[int], document: str | None, text: str) -> list[Shot]:
        chosen: dict[str, Shot] = {}
        for entry in (self._entries[position] for position in ranking):
            same_name = document is not None and document == entry.document
            if not (same_name or text in entry.document_text or entry.document_text in text):
                chosen.setdefault(entry.shot[0], entry.shot)
            if len(chosen) == self._settings.shots:
                break
        # The nearest goes last, next to the text, where a model heeds it most.
        return list(reversed(chosen.values()))
