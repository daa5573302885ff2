"""reMAC: labelled passages to show the annotator beside each text."""

import json
import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

from macgraph.documents.sources import Source
from macgraph.retrieval.own_document import build_own_check
from macgraph.state.checking import validate_input
from macgraph.state.constitution import ConstitutionFile
from macgraph.state.example import Example, Passage, fold
from macgraph.state.settings import DEFAULT_EMBEDDER, ApplySettings
from macgraph.tasks.protocol import Task
from macgraph.tasks.registry import build_task
from macgraph.tasks.tools.task import without_tools

Shot = tuple[str, str]  # a text and the right reply


class _Entry(NamedTuple):
    shot: Shot
    example: Example


class Retriever(BaseRetriever):
    """Finds the labelled passages nearest to a text. Get one from `from_examples` or `load_retriever`.

    A Document's metadata has its example's `id`, the right `answer`, and the `reply` that a model is shown for it.
    """

    def __init__(self, examples: Sequence[Example], task: Task, settings: ApplySettings) -> None:
        super().__init__()
        self._settings, self._index = settings, None
        self._entries = [_Entry(shot, each) for each in examples for shot in task.demonstrations(each)]
        if settings.retrieval == "similar" and self._entries:
            from macgraph.models.embedder import load_embedder
            from macgraph.retrieval.index import PassageIndex

            # Requests to the same functions would all look alike with those.
            texts = [without_tools(entry.shot[0], entry.example.tools) for entry in self._entries]
            self._index = PassageIndex(texts, load_embedder(settings.embedder))

    @classmethod
    def from_examples(cls, examples: Source, *, shots: int = 3, embedder: str = DEFAULT_EMBEDDER) -> Self:
        """Index labelled records, or a file of them, of any task."""
        from macgraph.labels.dataset import read_dataset

        settings = validate_input(ApplySettings, {"shots": shots, "embedder": embedder})
        data = read_dataset(examples)
        labels = sorted({example.label for example in data.examples if example.label})
        return cls(data.examples, build_task(ConstitutionFile(rules=[], task=data.task, labels=labels)), settings)

    def shots(self, queries: Sequence[tuple[Example, Passage]]) -> list[list[Shot]]:
        """For each passage, others that are not from its own document. The nearest goes last, next to the text."""
        is_own = build_own_check()

        def select(example: Example, ranking: Iterator[int]) -> list[Shot]:
            return [entry.shot for entry in reversed(self._select(ranking, partial(is_own, example)))]

        rankings = self._rank([without_tools(passage.text, passage.tools) for _, passage in queries])
        return [*map(select, (example for example, _ in queries), rankings)]

    def _get_relevant_documents(self, query: str, **_: Any) -> list[Document]:
        [ranking], folded = self._rank([query]), fold(query)
        return [
            Document(text, metadata={"id": example.id, "answer": json.loads(reply).popitem()[1], "reply": reply})
            for (text, reply), example in self._select(ranking, lambda other: fold(other.text) in folded)
        ]

    def _rank(self, texts: list[str]) -> list[Iterator[int]]:
        return self._index.nearest(texts) if self._index and texts else [*map(self._rank_randomly, texts)]

    def _rank_randomly(self, query: str) -> Iterator[int]:
        draw, size = random.Random(f"{self._settings.seed}:{query}"), len(self._entries)
        seen: set[int] = set()
        while len(seen) < size:
            if (position := draw.randrange(size)) not in seen:
                seen.add(position)
                yield position

    def _select(self, ranking: Iterator[int], is_own: Callable[[Example], bool]) -> list[_Entry]:
        chosen: dict[str, _Entry] = {}
        for entry in map(self._entries.__getitem__, ranking):
            if len(chosen) == self._settings.shots:
                break
            if not is_own(entry.example):
                chosen.setdefault(entry.shot[0], entry)
        return list(chosen.values())
