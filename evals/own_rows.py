"""macgraph's rows of a benchmark, learned and applied as a user would."""

import os
import time
from contextlib import closing
from dataclasses import replace
from unittest.mock import patch

from macgraph import Constitution, learn, load, resume
from macgraph.engine.evaluation import match_examples
from macgraph.engine.loading import configure
from macgraph.evals.benchmark import Benchmark, RowResult
from macgraph.evals.meter import Cost, summarise_usage
from macgraph.models.embedded.server import STOCK_ENGINE
from macgraph.rules.labels import describe_label
from macgraph.rules.prose.candidates import find_figures, find_names
from macgraph.state.example import Json
from macgraph.store.calls import CallRecord, Usage, total_usage
from macgraph.store.run_folder import RunFolder

SHOTS = 3
# With a budget to spend, a run neither gives up early nor pays for a report.
_SPEND_BUDGET = {"patience": 0, "weigh_prose": False}
RUNS: dict[str, dict[str, Json]] = {
    "paper": {"preset": "paper"},
    "rules": {**_SPEND_BUDGET, "patterns": False, "questions": False},
    "questions": {"patterns": False, "questions": True, "weigh_prose": False},
    "patterns": {"no_model": True},
    "whole": {**_SPEND_BUDGET, "shots": SHOTS},
}


def score_without_rules(benchmark: Benchmark, **retrieval: Json) -> RowResult:
    rules = load({"task": benchmark.data.task, "rules": []}, **benchmark.model)
    return _score_test(benchmark, rules, retrieval)


def score_all_candidates(benchmark: Benchmark) -> RowResult:
    """What the finders propose, with no question asked. Whatever leaks here, only the model's own listing can find."""
    return benchmark.score_finder(lambda text: find_names(text) + find_figures(text))


def score_label_names(benchmark: Benchmark) -> RowResult:
    """Questions that no agent wrote, asked about all that the finders propose."""
    labels = sorted({span.label for example in benchmark.examples("train") for span in example.spans} - {""})
    rules = [{"text": f"Mark {describe_label(label)}.", "question": "names, figures >= 0.5"} for label in labels]
    return _score_test(benchmark, load(rules, **benchmark.model), {})


def score_serially(benchmark: Benchmark) -> RowResult:
    """Time retrieval on the stock engine, one call at a time and with no reply shared with other rows."""
    with patch.dict(os.environ, {STOCK_ENGINE: "1"}):
        return score_without_rules(replace(benchmark, folder=benchmark.folder / "plain"), shots=SHOTS, concurrency=1)


def score_with_rules(run: str, benchmark: Benchmark, **retrieval: Json) -> RowResult:
    rules, learning = learn_rules(run, benchmark)
    return replace(_score_test(benchmark, rules, retrieval), learning=learning, learned=rules.rules)


def learn_rules(run: str, benchmark: Benchmark) -> tuple[Constitution, Cost]:
    model: dict[str, Json] = {"seed": benchmark.seed} if RUNS[run].get("no_model") else benchmark.model
    spends_budget = _SPEND_BUDGET.items() <= RUNS[run].items()
    budget: dict[str, Json] = benchmark.budget | ({"max_calls": find_call_budget(benchmark)} if spends_budget else {})
    if run == "questions":  # a question is a fraction of a call, so only seconds compare
        budget = {name: limit for name, limit in budget.items() if name == "max_seconds"}
    folder, began = RunFolder(benchmark.folder / run), time.monotonic()
    earlier = _read_usage(folder).seconds
    if folder.manifest_file.exists():
        rules = resume(folder.path, **{} if folder.summary() else model)
    else:
        rules = learn(benchmark.data.train, val=benchmark.data.val, out=folder.path, **RUNS[run] | model | budget)
    spent = summarise_usage(replace(_read_usage(folder), seconds=earlier + time.monotonic() - began))
    return Constitution(configure(rules.engine, **model)), spent


def find_call_budget(benchmark: Benchmark) -> int:
    """The number of calls that every optimiser gets: as given, or else what the paper's preset took."""
    return int(benchmark.budget.get("max_calls") or learn_rules("paper", benchmark)[1]["calls"])


def _read_usage(folder: RunFolder) -> Usage:
    if not folder.calls_file.exists():
        return Usage()
    with closing(CallRecord(folder.calls_file)) as record:
        return total_usage(record.usage().values())


def _score_test(benchmark: Benchmark, rules: Constitution, retrieval: dict[str, Json]) -> RowResult:
    meter = benchmark.meter()
    engine = configure(rules.engine, **retrieval, examples=benchmark.data.train) if retrieval else rules.engine
    engine.open_record = lambda: meter
    with closing(engine):
        matches, _ = match_examples(engine, benchmark.examples("test"))
        return RowResult(matches, meter.spent())
