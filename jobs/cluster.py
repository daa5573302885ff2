"""Work for Dask workers. They are sent the engine and what its rules read; kept fields and keys stay here."""

import json
import logging
import pickle
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from macgraph.engine.engine import Engine, Result
from macgraph.jobs.blocks import LocalExecutor
from macgraph.state.errors import InputError, MacgraphError, ModelError
from macgraph.state.example import Cell, Example, Json

CONNECT_SECONDS = 10
RECOUNT_SECONDS = 5

_ERRORS = {error.__name__: error for error in (InputError, ModelError)}

log = logging.getLogger("macgraph")


class Cluster:
    """An executor that answers blocks on Dask workers."""

    def __init__(self, client: Any, job: bytes) -> None:
        # A new id keeps a rerun from finding the failed replies of the last one in a worker's memory.
        self._client, self.id = client, uuid.uuid4().hex
        # Sent once, as a task, which the scheduler can run again for a worker that joins.
        with _wrap_errors():
            self._job = client.submit(bytes, job, pure=False)
        self._threads, self._counted = 0, -float("inf")

    def model_identity(self) -> str:
        if not self.blocks_ahead():
            log.info("The cluster has no workers yet; waiting for one.")
        [identity] = _receive_results(self._send(_identify))
        return str(identity)

    def blocks_ahead(self) -> int:
        """Two blocks for each worker thread. Threads are recounted, since workers come and go."""
        if time.monotonic() - self._counted > RECOUNT_SECONDS or not self._threads:
            with _wrap_errors():
                self._threads, self._counted = sum(self._client.nthreads().values()), time.monotonic()
        return 2 * self._threads

    def submit(self, examples: Sequence[Example]) -> Iterator[Result]:
        return map(Result._make, _receive_results(self._send(answer_block, serialise_block(examples))))

    def _send(self, work: Callable[..., Iterator[Json]], *arguments: str) -> Any:
        # Arguments and not scattered data, which would be lost with the worker that held it.
        with _wrap_errors():
            key = f"macgraph-{uuid.uuid4().hex}"
            return self._client.submit(_run_on_worker, work, self.id, self._job, *arguments, key=key)


@contextmanager
def open_cluster(address: str, engine: Engine, redacts: bool) -> Iterator[Cluster]:
    if engine.objects:
        raise InputError(
            "A Python object, such as a LangChain model, cannot be sent to workers; name a server with base_url."
        )
    with _connect(address) as client:
        yield (cluster := Cluster(client, pickle.dumps((engine, redacts))))
        with suppress(OSError):
            client.run(_release, cluster.id, on_error="ignore")


def run_on_workers(work: Callable[[str], Json], jobs: Sequence[str], address: str) -> list[Json]:
    """Run each job whole on one Dask worker, and return the results in order."""
    with _connect(address) as client:
        with _wrap_errors():
            futures = [client.submit(_run_whole_job, work, job, key=f"macgraph-{uuid.uuid4().hex}") for job in jobs]
        return [result for future in futures for result in _receive_results(future)]


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask; install it with `pip install 'macgraph[scale]'`.") from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {address}; start one or correct --scheduler.") from None


def serialise_block(examples: Sequence[Example]) -> str:
    return json.dumps(
        [(each.text, each.document, each.tools, each.turns, each.cells) for each in examples], check_circular=False
    )


@contextmanager
def _wrap_errors() -> Iterator[None]:
    """Turn any exception into a MacgraphError: Dask's errors share no base class."""
    try:
        yield
    except Exception as error:
        from macgraph.models.servers.failures import get_error_message

        raise MacgraphError(
            f"The cluster failed ({type(error).__name__}: {get_error_message(error)}); "
            "check that it is up and that its workers have this version of macgraph, then run this again."
        ) from None


def _receive_results(future: Any) -> Iterator[Any]:
    with _wrap_errors():
        serialised = future.result()
    yield from parse_results(serialised)


def parse_results(serialised: str) -> Iterator[Any]:
    reply = json.loads(serialised)
    yield from reply["results"]
    if "error" in reply:
        raise _ERRORS.get(reply["error"], MacgraphError)(reply["message"])


# What follows runs on the workers.

MAX_OPEN_JOBS = 8

_open: dict[str, tuple[Engine, bool]] = {}
_lock = threading.Lock()


def _run_on_worker(work: Callable[..., Iterator[Json]], name: str, job: bytes, *arguments: str) -> str:
    with _lock:
        if name not in _open:
            if len(_open) == MAX_OPEN_JOBS:  # a client that was killed released nothing
                del _open[next(iter(_open))]
            _open[name] = pickle.loads(job)
        executor = LocalExecutor(*_open[name])
    return serialise_results(lambda: work(executor, *arguments))


def _run_whole_job(work: Callable[[str], Json], job: str) -> str:
    return serialise_results(lambda: [work(job)])


def serialise_results(work: Callable[[], Iterable[Json]]) -> str:
    """Serialise results and any error as JSON, so that partial results survive and Dask logs no task's text."""
    results: list[Json] = []
    try:
        for result in work():
            results.append(result)
    except MacgraphError as error:
        return json.dumps({"results": results, "error": type(error).__name__, "message": str(error)})
    return json.dumps({"results": results}, check_circular=False)


def _identify(worker: LocalExecutor) -> Iterator[str]:
    yield worker.model_identity()


def answer_block(worker: LocalExecutor, block: str) -> Iterator[Result]:
    examples = []
    for number, (text, document, tools, turns, listed) in enumerate(json.loads(block)):
        cells = tuple([Cell(start, end, tuple(headings)) for start, end, headings in listed])
        examples.append(Example(str(number), text, (), document, tools=tools, turns=turns, cells=cells))
    return worker.submit(examples)


def _release(name: str) -> None:
    if job := _open.pop(name, None):
        job[0].close()
