"""Patterns on all of this machine's cores. Run as a program, this file is one worker.

Workers are fresh interpreters that read and write JSON. A fork is not safe beside threads, and `multiprocessing` would
run the caller's script again.
"""

import os
import pickle
import queue
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial

from macgraph.engine.engine import Engine, Result
from macgraph.jobs.blocks import LocalExecutor
from macgraph.jobs.cluster import answer_block, parse_results, serialise_block, serialise_results
from macgraph.models.cores import count_cores
from macgraph.rules.concept.definition import list_sourced_concepts
from macgraph.state.errors import MacgraphError
from macgraph.state.example import Example

MOST_WORKERS = 8  # reading and writing stay with the command, and could not keep more of them busy
CHARACTERS_ALONE = 500_000  # a smaller job is done before a worker has started
PIPE_BYTES = 1 << 20  # at one read. After each, a thread waits 5 ms for the GIL, and its worker with it.


def count_workers() -> int:
    return min(count_cores(), MOST_WORKERS)


def suits_processes(engine: Engine) -> bool:
    """A model and an encoder use every core by themselves."""
    has_encoder = engine.weights or list_sourced_concepts(engine.stored.rules)
    return count_workers() > 1 and engine.is_self_contained and not (has_encoder or engine.objects)


class ProcessExecutor(LocalExecutor):
    """Answers in this process until the job proves large. `stack` ends the workers."""

    def __init__(self, engine: Engine, redacts: bool, stack: ExitStack) -> None:
        super().__init__(engine, redacts)
        self._job, self._stack, self._characters = pickle.dumps((engine, redacts)).hex(), stack, 0
        self._idle: queue.SimpleQueue[tuple[subprocess.Popen[bytes], str]] = queue.SimpleQueue()
        self._threads: ThreadPoolExecutor | None = None

    def blocks_ahead(self) -> int:
        return 2 * count_workers() if self._threads else 0

    def submit(self, examples: Sequence[Example]) -> Iterator[Result]:
        if self._characters < CHARACTERS_ALONE:
            self._characters += sum(len(example.text) for example in examples)
            return super().submit(examples)
        self._threads = self._threads or self._start()
        return _await_results(self._threads.submit(self._ask, serialise_block(examples)))

    def _start(self) -> ThreadPoolExecutor:
        threads = ThreadPoolExecutor(count_workers())
        self._stack.callback(threads.shutdown, cancel_futures=True)
        surroundings = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OMP_NUM_THREADS": "1"}
        for _ in range(count_workers()):
            # In a session of its own, Ctrl-C does not reach it. It ends when its input does.
            worker = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                bufsize=PIPE_BYTES,
                env=surroundings,
                start_new_session=True,
            )
            self._stack.callback(_stop, worker)
            self._idle.put((worker, f"{self._job}\n"))
        return threads

    def _ask(self, block: str) -> str:
        worker, job = self._idle.get()  # the job goes before a worker's first block
        try:
            assert worker.stdin
            assert worker.stdout
            worker.stdin.write(f"{job}{block}\n".encode())
            worker.stdin.flush()
            return worker.stdout.readline().decode()
        except (OSError, ValueError):
            return ""
        finally:
            self._idle.put((worker, ""))


def _await_results(future: Future[str]) -> Iterator[Result]:
    if not (reply := future.result()).endswith("\n"):
        raise MacgraphError("A worker process died, perhaps for lack of memory; the same command carries on from here.")
    yield from map(Result._make, parse_results(reply))


def _stop(worker: subprocess.Popen[bytes]) -> None:
    worker.kill()
    with suppress(OSError), worker:
        pass


if __name__ == "__main__":
    import gc

    gc.set_threshold(100_000)  # a block is all alive at once, and then all freed
    executor = LocalExecutor(*pickle.loads(bytes.fromhex(sys.stdin.readline())))
    for block in sys.stdin:
        print(serialise_results(partial(answer_block, executor, block)), flush=True)
