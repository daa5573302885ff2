"""Answers for a stream of documents, a block at a time and in order, without working any out twice."""

import hashlib
import json
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from itertools import chain, islice
from typing import Protocol

from macgraph.engine.engine import BLOCK_PER_WORKER, BLOCK_WITHOUT_MODEL, Engine, OnProgress, Result
from macgraph.jobs.entries import Entries, Entry
from macgraph.jobs.job_folder import JobFolder
from macgraph.rules.concept.sources import identify_sources
from macgraph.state.errors import ModelError
from macgraph.state.example import Example, Json

BLOCK_CHARACTERS = 1_000_000
CELL_CHARACTERS = 500  # what a cell counts as, since it takes a dozen objects to read it and write it back
MIN_BLOCK_SIZE = 32
FILES_PER_BLOCK = 4  # a document file stays in memory until it is written, and may be large for its text
# So many failures in a row are the server's fault and not the documents', and stop the job.
MAX_CONSECUTIVE_FAILURES = 5

# The model's id covers where it runs. The other settings cannot change an answer that has arrived.
_IN_FINGERPRINT = {"seed", "shots", "retrieval", "embedder", "encoder", "typed", "always", "never"}

_Answered = deque[tuple[Entry, Result]]


class Executor(Protocol):
    """Answers blocks of documents: in this process, or on a cluster."""

    def model_identity(self) -> str: ...

    def blocks_ahead(self) -> int:
        """How many more blocks to hand out while the oldest is awaited."""

    def submit(self, examples: Sequence[Example]) -> Iterator[Result]: ...


class LocalExecutor:
    """Answers blocks in this process."""

    def __init__(self, engine: Engine, redacts: bool) -> None:
        self._engine, self._redacts = engine, redacts

    def model_identity(self) -> str:
        return self._engine.gateway.backends["annotator"].identity

    def blocks_ahead(self) -> int:
        return 0

    def submit(self, examples: Sequence[Example]) -> Iterator[Result]:
        done = 0
        try:
            for result in self._engine.answer(examples, self._redacts):
                yield result
                done += 1
        except ModelError:
            yield from self._submit_singly(examples[done:])

    def _submit_singly(self, examples: Sequence[Example]) -> Iterator[Result]:
        """Retry each document alone, so that one that breaks the server does not fail the others."""
        failures = 0
        for example in examples:
            try:
                [result] = self._engine.answer([example], self._redacts)
                failures = 0
            except ModelError as error:
                if (failures := failures + 1) == MAX_CONSECUTIVE_FAILURES:
                    raise
                result = Result(None, str(error).rstrip("."))
            yield result


class BlockRunner:
    """Hands blocks to an executor, and keeps their answers in the job's folder for another attempt."""

    def __init__(
        self, engine: Engine, redacts: bool, executor: Executor, folder: JobFolder | None, holds_files: bool
    ) -> None:
        self.reused = 0
        self._executor, self._folder = executor, folder
        self._fingerprint = _fingerprint(engine, redacts, executor.model_identity())
        self._with_model = engine.combination["model"]
        concurrency = engine.settings.concurrency
        self._size = max(MIN_BLOCK_SIZE, BLOCK_PER_WORKER * concurrency) if self._with_model else BLOCK_WITHOUT_MODEL
        self._size = FILES_PER_BLOCK if holds_files else self._size
        self._weight = 2 if holds_files else 1  # files take far more memory than their text, so fewer wait

    def run(self, entries: Entries, on_progress: OnProgress | None) -> Iterator[tuple[Entry, Result]]:
        """Every entry with its result, in order."""
        waiting: deque[Iterator[_Answered]] = deque()
        read = done = 0
        for block in chain(_split_into_blocks(entries, self._size), [[]]):
            read += sum(entry.counts for entry in block)
            waiting += [self._start(block)] if block else []
            ahead = self._executor.blocks_ahead() // self._weight if block else 0
            while len(waiting) > ahead:
                for batch in waiting.popleft():
                    while batch:  # a document is far quicker to free while the processor still has it at hand
                        done += batch[0][0].counts
                        yield batch.popleft()
                    if on_progress:
                        share = entries.output.source.share_read()
                        on_progress(done, round(read / share) if share else 0)

    def _start(self, block: list[Entry]) -> Iterator[_Answered]:
        # A model's answer is worth a row of its own, which finds it again wherever its document has moved.
        batches = [[entry] for entry in block] if self._with_model else [block]
        keys = [self._key(batch) for batch in batches]
        cached = [self._folder.get(key) if self._folder else None for key in keys]
        new = [entry for batch, kept in zip(batches, cached, strict=True) if kept is None for entry in batch]
        if self._folder and self._folder.had_answers:
            self.reused += sum(entry.counts for entry in block) - sum(entry.counts for entry in new)
        fresh = self._executor.submit([entry.example for entry in new]) if new else iter(())

        def finish(batch: list[Entry], key: bytes, answers: list[Json] | None) -> _Answered:
            results = list(islice(fresh, len(batch)) if answers is None else map(Result, answers))
            if self._folder and answers is None and not any(failure for _, failure in results):
                self._folder.put(key, [answer for answer, _ in results])
            answered = deque(zip(batch, results, strict=True))
            batch.clear()
            return answered

        return map(finish, batches, keys, cached)

    def _key(self, batch: list[Entry]) -> bytes:
        texts = [entry.example.text for entry in batch]
        others = [(at, e.cells, e.tools) for at, (e, _, _) in enumerate(batch) if e.cells or e.tools]
        origin = batch[0].example.document if self._with_model else None  # it bears on retrieved examples
        joined = hashlib.sha256("".join(texts).encode(errors="surrogatepass")).hexdigest()
        return _digest([self._fingerprint, joined, list(map(len, texts)), others, origin])


def _fingerprint(engine: Engine, redacts: bool, model: str) -> str:
    """A digest of all that an answer depends on, but for its document."""
    settings = engine.settings.model_dump(include=_IN_FINGERPRINT)
    examples = [example.record() for example in engine.examples or ()]
    stored = engine.stored.model_dump(mode="json") | {"weights": engine.weights and engine.weights.digest}
    stored["sources"] = identify_sources(engine.stored.rules)
    return _digest([version("macgraph"), stored, settings, redacts, examples, model]).hex()


def _digest(value: Json) -> bytes:
    return hashlib.sha256(json.dumps(value, default=repr).encode()).digest()


def _split_into_blocks(entries: Iterable[Entry], size: int) -> Iterator[list[Entry]]:
    block, characters = [], 0
    for entry in entries:
        block.append(entry)
        characters += len(entry.example.text) + CELL_CHARACTERS * len(entry.example.cells)
        if len(block) == size or characters >= BLOCK_CHARACTERS:
            yield block
            block, characters = [], 0
    if block:
        yield block
