"""What ten times the examples cost, in time and memory. Each job runs in a new process, against the stand-in."""

import logging
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path

from macgraph import Constitution, apply, learn
from macgraph.evals.data_sets import VAL
from macgraph.evals.rows import select_rows
from macgraph.evals.simulated_model import invent_note, invent_notes, serve_simulated_model
from macgraph.labels.dataset import read_dataset
from macgraph.labels.texts import open_texts
from macgraph.retrieval.retriever import Retriever
from macgraph.state.example import Json
from macgraph.state.settings import ApplySettings, Settings
from macgraph.store.files import write_json_lines
from macgraph.tasks.registry import build_task
from macgraph.web.workbench.bench import open_workbench

WARM_UP = 8  # examples, so that imports and loading are not timed
_VAL = invent_notes(VAL, first=10**6)

log = logging.getLogger("macgraph")


def _index(examples: Path, url: str) -> None:
    Retriever(read_dataset(examples).examples, build_task(Settings()), ApplySettings(shots=3))


def _apply(rules: Json, examples: Path, **options: Json) -> None:
    apply(rules, examples, out=examples.with_stem("out"), **options)


@cache
def _teach_concepts() -> Constitution:
    """Once, in the warm-up."""
    return learn(invent_notes(40), val=_VAL, kinds="concept", quick=True)


def _redact_mailbox(examples: Path, url: str) -> None:
    notes = (example.text for example in read_dataset(examples).examples)
    mails = (f"From a\nFrom: guest{n}@example.org\nSubject: Note\n\n{note}\n\n" for n, note in enumerate(notes))
    (mailbox := examples.with_name("in.mbox")).write_text("".join(mails), encoding="utf-8")
    _apply([{"pattern": "code"}, {"pattern": "email"}], mailbox, redact=True)


def _open_workbench(examples: Path, url: str) -> None:
    """Add the documents, and choose the next to label ten times."""
    with open_workbench(examples.with_name("workbench"), {"kinds": "pattern"}) as bench:
        bench.project.add_documents(open_texts(examples), are_labelled=False)
        for _ in range(10):
            if number := bench.choose_next():
                bench.project.save_labels(number, [], "skipped", revision=0)
        bench.wait()


# Each job takes a file of examples and the model's address. The number is its smaller size.
JOBS: dict[str, tuple[Callable[[Path, str], object], int]] = {
    "learn": (lambda examples, url: learn(examples, val=_VAL, base_url=url, preset="paper", epochs=1), 80),
    "learn-patterns": (lambda examples, _: learn(examples, val=_VAL, no_model=True), 400),
    "index": (_index, 400),
    "apply": (lambda examples, url: _apply(["Mark kind01 codes."], examples, base_url=url), 400),
    "apply-patterns": (lambda examples, _: _apply([{"pattern": "code"}], examples, redact=True), 10_000),
    "apply-concepts": (lambda examples, _: _apply(_teach_concepts(), examples, redact=True), 200),
    "documents": (_redact_mailbox, 300),
    "workbench": (_open_workbench, 1000),
}


def bench_growth(rows: list[str] | None) -> dict[str, Json]:
    return {"metric": "times as long", "rows": {name: _measure_growth(name) for name in select_rows(JOBS, rows)[0]}}


def _measure_growth(name: str) -> dict[str, Json]:
    log.info("Timing %s.", name)
    size = JOBS[name][1]
    small, large = _measure_job(name, size), _measure_job(name, 10 * size)
    memory = round(large["added_megabytes"] / max(1, small["added_megabytes"]), 1)
    ratios = {"score": round(large["seconds"] / small["seconds"], 1), "interval": None, "times_the_memory": memory}
    return ratios | large | {"a_tenth": small}


def _measure_job(name: str, size: int) -> dict[str, float]:
    with serve_simulated_model(delay=0) as server, ProcessPoolExecutor(1, get_context("spawn")) as process:
        figures = process.submit(_run_job, name, size, server.url).result()
    return {"examples": size, "calls": len(server.calls), **figures}


def _run_job(name: str, size: int, url: str) -> dict[str, float]:
    _time_job(name, WARM_UP, url)
    warm, seconds, peak = _peak_megabytes(), _time_job(name, size, url), _peak_megabytes()
    return {"seconds": round(seconds, 2), "megabytes": peak, "added_megabytes": peak - warm}


def _time_job(name: str, size: int, url: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        write_json_lines(examples := Path(folder, "notes.jsonl"), map(invent_note, range(size)))
        began = time.monotonic()
        JOBS[name][0](examples, url)
        return time.monotonic() - began


def _peak_megabytes() -> int:
    if (status := Path("/proc/self/status")).exists():  # on Linux, getrusage starts from the parent's peak
        return round(int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6)
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)
