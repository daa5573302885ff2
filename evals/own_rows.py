"""macgraph's rows of a benchmark, learned and applied as a user would."""

import os
import time
from contextlib import closing
from dataclasses import replace
from unittest.mock import patch

from macgraph._constitution import Constitution, load
from macgraph._learning import learn, resume
from macgraph.applying.evaluation import match_examples
from macgraph.evals.contest import Contest, Entry
from macgraph.evals.meter import Cost, cost
from macgraph.models.embedded.server import STOCK_ENGINE
from macgraph.state.example import Json
from macgraph.store.calls import CallRecord, Usage, total_usage
from macgraph.store.run_folder import RunFolder

SHOTS = 3
# With a budget to spend, a run neither gives up early nor pays for a report.
_TO_THE_BUDGET = {"patience": 0, "weigh_prose": False}
RUNS: dict[str, dict[str, Json]] = {
    "paper": {"preset": "paper"},
    "rules": {**_TO_THE_BUDGET, "patterns": False},
    "patterns": {"no_model": True},
    "whole": {**_TO_THE_BUDGET, "shots": SHOTS},
}


def without_rules(contest: Contest, **retrieval: Json) -> Entry:
    rules = load({"task": contest.data.task, "rules": []}, **contest.model)
    return _tested(contest, rules, retrieval)


def one_call_at_a_time(contest: Contest) -> Entry:
    """It is there for its time, so it shares no reply with other rows."""
    with patch.dict(os.environ, {STOCK_ENGINE: "1"}):
        return without_rules(replace(contest, folder=contest.folder / "plain"), shots=SHOTS, concurrency=1)


def with_rules(run: str, contest: Contest, **retrieval: Json) -> Entry:
    rules, learning = learned(run, contest)
    return replace(_tested(contest, rules, retrieval), learning=learning, learned=rules.rules)


def learned(run: str, contest: Contest) -> tuple[Constitution, Cost]:
    model: dict[str, Json] = {"seed": contest.seed} if RUNS[run].get("no_model") else contest.model
    is_to_the_budget = _TO_THE_BUDGET.items() <= RUNS[run].items()
    budget: dict[str, Json] = contest.budget | ({"max_calls": most_calls(contest)} if is_to_the_budget else {})
    folder, began = RunFolder(contest.folder / run), time.monotonic()
    earlier = _usage(folder).seconds
    if folder.manifest_file.exists():
        rules = resume(folder.path, **{} if folder.summary() else model)
    else:
        rules = learn(contest.data.train, val=contest.data.val, out=folder.path, **RUNS[run] | model | budget)
    spent = cost(replace(_usage(folder), seconds=earlier + time.monotonic() - began))
    return Constitution(rules.applier.with_options(**model)), spent


def most_calls(contest: Contest) -> int:
    """The same for every optimiser."""
    return int(contest.budget.get("max_calls") or learned("paper", contest)[1]["calls"])


def _usage(folder: RunFolder) -> Usage:
    if not folder.calls_file.exists():
        return Usage()
    with closing(CallRecord(folder.calls_file)) as record:
        return total_usage(record.usage().values())


def _tested(contest: Contest, rules: Constitution, retrieval: dict[str, Json]) -> Entry:
    meter = contest.meter()
    applier = rules.applier.with_options(**retrieval, examples=contest.data.train) if retrieval else rules.applier
    applier.open_record = lambda: meter
    with closing(applier):
        matches, _ = match_examples(applier, contest.examples("test"))
        return Entry(matches, meter.spent())
