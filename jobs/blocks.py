"""Answers for a stream of documents, a block at a time and in order, without working any out twice."""

import hashlib
import json
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from typing import Protocol

from macgraph.engine.applier import BLOCK_PER_WORKER, BLOCK_WITHOUT_MODEL, Applier
from macgraph.jobs.job_folder import JobFolder
from macgraph.state.errors import ModelError
from macgraph.state.example import Example, Json

Result = tuple[Json, str | None]  # an answer, or why there is none

BLOCK_CHARACTERS = 1_000_000
MIN_BLOCK_SIZE = 32
FILES_PER_BLOCK = 4  # a document file stays in memory until it is written, and may be large for its text
# So many failures in a row are the server's fault and not the documents', and stop the job.
MAX_CONSECUTIVE_FAILURES = 5

# The model's identity stands for the first five. The others cannot change an answer that has arrived.
_NOT_IN_FINGERPRINT = {"model", "base_url", "api_key_env", "program", "adapters", "concurrency", "timeout"}
_NOT_IN_FINGERPRINT |= {"retries", "reply_tokens", "cache", "trace", "weights", "examples", "metric", "corpus_metric"}
_NOT_IN_FINGERPRINT |= {"corrections"}  # the rules hold their digest


class Executor(Protocol):
    """Answers blocks of documents: in this process, or on a cluster."""

    def model_identity(self) -> str: ...

    def blocks_ahead(self) -> int:
        """How many more blocks to hand out while the oldest is awaited."""

    def submit(self, examples: Sequence[Example]) -> Iterator[Result]: ...


class LocalExecutor:
    """Answers blocks in this process."""

    def __init__(self, applier: Applier) -> None:
        self._applier = applier

    def model_identity(self) -> str:
        return self._applier.pipeline.gateway.backends["annotator"].identity

    def blocks_ahead(self) -> int:
        return 0

    def submit(self, examples: Sequence[Example]) -> Iterator[Result]:
        done = 0
        try:
            for _, answer, failure in self._applier.answer(examples):
                yield answer, failure
                done += 1
        except ModelError:
            yield from self._submit_singly(examples[done:])

    def _submit_singly(self, examples: Sequence[Example]) -> Iterator[Result]:
        """Retry each document alone, so that one that breaks the server does not fail the others."""
        failures = 0
        for example in examples:
            try:
                [(_, answer, failure)] = self._applier.answer([example])
                failures = 0
            except ModelError as error:
                if (failures := failures + 1) == MAX_CONSECUTIVE_FAILURES:
                    raise
                answer, failure = None, str(error).rstrip(".")
            yield answer, failure


class BlockRunner:
    """Hands blocks to an executor, and keeps their answers in the job's folder for another attempt."""

    def __init__(self, applier: Applier, executor: Executor, folder: JobFolder | None, holds_files: bool) -> None:
        self.read = self.reused = 0
        self._executor, self._folder = executor, folder
        self._fingerprint = _fingerprint(applier, executor.model_identity())
        self._with_model = applier.plan.combination["model"]
        concurrency = applier.settings.concurrency
        self._size = max(MIN_BLOCK_SIZE, BLOCK_PER_WORKER * concurrency) if self._with_model else BLOCK_WITHOUT_MODEL
        self._size = FILES_PER_BLOCK if holds_files else self._size

    def batches(self, documents: Iterable[Example]) -> Iterator[Iterable[tuple[Example, Result]]]:
        """Every document with its outcome, in the batches in which they are recorded."""
        waiting: deque[Iterator[Iterable[tuple[Example, Result]]]] = deque()
        for block in _split_into_blocks(documents, self._size):
            self.read += len(block)
            waiting.append(self._start(block))
            while len(waiting) > self._executor.blocks_ahead():
                yield from waiting.popleft()
        for started in waiting:
            yield from started

    def _start(self, block: list[Example]) -> Iterator[Iterable[tuple[Example, Result]]]:
        # A model's answer is worth a row of its own, which finds it again wherever its document has moved.
        batches = [[example] for example in block] if self._with_model else [block]
        keys = [self._key(batch) for batch in batches]
        cached = [self._folder.get(key) if self._folder else None for key in keys]
        new = [example for batch, answers in zip(batches, cached, strict=True) if answers is None for example in batch]
        self.reused += len(block) - len(new) if self._folder and self._folder.had_answers else 0
        fresh = self._executor.submit(new) if new else iter(())

        def finish(batch: list[Example], key: bytes, answers: list[Json] | None) -> Iterable[tuple[Example, Result]]:
            outcomes = [next(fresh) for _ in batch] if answers is None else [(answer, None) for answer in answers]
            if self._folder and answers is None and not any(failure for _, failure in outcomes):
                self._folder.put(key, [answer for answer, _ in outcomes])
            return zip(batch, outcomes, strict=True)

        return map(finish, batches, keys, cached)

    def _key(self, batch: list[Example]) -> bytes:
        return _digest([self._fingerprint, [(example.text, example.document, example.tools) for example in batch]])


def _fingerprint(applier: Applier, model: str) -> str:
    """A digest of all that an answer depends on, but for its document."""
    options = {name: v for name, v in applier.options.items() if name not in _NOT_IN_FINGERPRINT and v}
    examples = [example.record() for example in applier.plan.examples]
    stored = applier.stored.model_dump(mode="json") | {"weights": applier.weights and applier.weights.digest}
    return _digest([version("macgraph"), stored, sorted(options.items()), examples, model]).hex()


def _digest(value: Json) -> bytes:
    return hashlib.sha256(json.dumps(value, default=repr).encode()).digest()


def _split_into_blocks(documents: Iterable[Example], size: int) -> Iterator[list[Example]]:
    block, characters = [], 0
    for example in documents:
        block.append(example)
        characters += len(example.text)
        if len(block) == size or characters >= BLOCK_CHARACTERS:
            yield block
            block, characters = [], 0
    if block:
        yield block
