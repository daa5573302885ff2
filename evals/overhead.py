"""Time to learn against a server that answers in 100 ms, over the time that the calls must take."""

import logging
import math
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path
from statistics import mean

import numpy as np

from macgraph import learn
from macgraph.evals.benchmark import Benchmark
from macgraph.evals.data_sets import TRAIN, VAL, DataSet
from macgraph.evals.peers.harness import BATCH, Harness
from macgraph.evals.peers.with_mac_prompt import KEEP_ALIVE, run_mac_prompt
from macgraph.evals.rows import ROWS, select_rows
from macgraph.evals.simulated_model import Call, invent_notes, serve_simulated_model
from macgraph.state.example import Json
from macgraph.tasks.scoring import RESAMPLES, percentile_interval

DELAY, REPEATS = 0.1, 5
_NO_LIMIT = 10**6

log = logging.getLogger("macgraph")


def bench_overhead(rows: list[str] | None) -> dict[str, Json]:
    rows, skipped = select_rows({name: ROWS[name] for name in _LEARNERS}, rows)
    return {"metric": "time / ideal", "rows": {name: _measure_overhead(name) for name in rows}, "skipped": skipped}


def count_rounds(calls: Sequence[Call]) -> int:
    """The fewest sequential rounds that the calls need: those in a row with the same rules go out in batches."""
    return sum(math.ceil(len(list(alike)) / BATCH) for _, alike in groupby(group for group, _ in calls))


def _measure_overhead(name: str) -> dict[str, Json]:
    log.info("Timing %s.", name)
    runs = [_run(name, seed) for seed in range(REPEATS)]
    ratios = [run["seconds"] / run["ideal_seconds"] for run in runs]
    means = np.random.default_rng(0).choice(ratios, (RESAMPLES, REPEATS)).mean(axis=1)
    usual = {figure: round(mean(run[figure] for run in runs), 1) for figure in runs[0]}
    return {"score": round(mean(ratios), 2), "interval": percentile_interval(means.tolist(), digits=2), **usual}


def _run(name: str, seed: int) -> dict[str, float]:
    data = DataSet(invent_notes(TRAIN), invent_notes(VAL, first=TRAIN), [])
    keep_alive = name != "mac-prompt" or KEEP_ALIVE
    with tempfile.TemporaryDirectory() as folder, serve_simulated_model(DELAY, keep_alive) as server:
        model = {"base_url": server.url, "model": "stand-in", "seed": seed, "concurrency": BATCH}
        seconds = _LEARNERS[name](Benchmark(data, Path(folder), model, {}))
    repeats = len(server.calls) - len(set(server.calls))
    ideal = DELAY * count_rounds(server.calls)
    return {"calls": len(server.calls), "seconds": seconds, "ideal_seconds": ideal, "repeats": repeats}


def _time_macgraph(benchmark: Benchmark) -> float:
    data, began = benchmark.data, time.monotonic()
    learn(data.train, val=data.val, out=benchmark.folder, preset="paper", epochs=1, **benchmark.model)
    return time.monotonic() - began


def _time_gepa(benchmark: Benchmark) -> float:
    from macgraph.evals.peers.with_gepa import optimise

    began = time.monotonic()
    with closing(Harness(benchmark, _NO_LIMIT)) as harness:
        optimise(harness, iterations=len(harness.train) // BATCH)
    return time.monotonic() - began


def _time_mac_prompt(benchmark: Benchmark) -> float:
    """Time mac-prompt, with no relay between it and the server."""
    with closing(Harness(benchmark)) as harness:
        return float(run_mac_prompt(harness, benchmark.model["base_url"], epochs=1)["seconds"])


_LEARNERS = {"macgraph": _time_macgraph, "gepa": _time_gepa, "mac-prompt": _time_mac_prompt}
