"""reMAC: labelled passages to show the annotator beside each text."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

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
    def __init__(self, examples: Sequence[Example], task: Task, settings: ApplySettings) -> None:
        self._settings = settings
        self._entries: list[_Entry] = []
        for example in examples:
            folded = fold(example.text)
            self._entries += [_Entry(shot, example.document, folded) for shot in task.demonstrations(example)]
        self._index = None
        if settings.retrieval == "similar" and self._entries:
            from macgraph.retrieval.embedder import load_embedder
            from macgraph.retrieval.index import PassageIndex

            self._index = PassageIndex([entry.shot[0] for entry in self._entries], load_embedder(settings.embedder))
        self._shared = self._typical(settings.shared_shots) if settings.shared_shots else []

    def shots(self, queries: Sequence[tuple[Example, Passage]]) -> list[list[Shot]]:
        texts = [passage.text for _, passage in queries]
        rankings = self._index.nearest(texts) if self._index and texts else [self._shuffled(text) for text in texts]
        folded = {text: fold(text) for text in {example.text for example, _ in queries}}
        return [
            self._chosen(ranking, example.document, folded[example.text])
            for (example, _), ranking in zip(queries, rankings, strict=True)
        ]

    def _typical(self, count: int) -> list[int]:
        return self._index.typical(count, self._settings.seed) if self._index else [*islice(self._shuffled(""), count)]

    def _shuffled(self, query: str) -> Iterator[int]:
        draw, size = random.Random(f"{self._settings.seed}:{query}"), len(self._entries)
        seen: set[int] = set()
        while len(seen) < size:
            if (position := draw.randrange(size)) not in seen:
                seen.add(position)
                yield position

    def _chosen(self, ranking: Iterator[int], document: str | None, text: str) -> list[Shot]:
        """What every call shares goes first, for a server's cache. The nearest goes last, where it is heeded most."""
        seen: set[str] = set()

        def allowed(positions: Iterable[int]) -> Iterator[Shot]:
            for entry in (self._entries[position] for position in positions):
                same_name = document is not None and document == entry.document
                is_own = same_name or text in entry.document_text or entry.document_text in text
                if not is_own and entry.shot[0] not in seen:
                    seen.add(entry.shot[0])
                    yield entry.shot

        shared = list(allowed(self._shared))
        return shared + list(islice(allowed(ranking), self._settings.shots))[::-1]
