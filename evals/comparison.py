"""macgraph beside its peers on one labelled set, for one seed or several."""

import json
from collections import defaultdict
from dataclasses import asdict
from functools import partial
from pathlib import Path
from statistics import mean

from macgraph.evals.benchmark import Benchmark
from macgraph.evals.data_sets import DATA_SETS, DataSet
from macgraph.evals.rows import ROWS, list_rows, select_rows
from macgraph.evals.stages import Stages
from macgraph.jobs.cluster import run_on_workers
from macgraph.models.roles import connect_endpoint
from macgraph.state.checking import validate_input
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.state.settings import DEFAULT_MODEL, ModelSettings, Settings
from macgraph.tasks.protocol import Match, Task, sum_counts
from macgraph.tasks.registry import build_task
from macgraph.tasks.scoring import summarise_matches

CALLS = {"tab-docs": 720}  # one validation of whole judgments takes 60 to 200, by the size of a chunk
USUAL_CALLS = 240
_BUDGETS = ("max_calls", "max_tokens", "max_seconds")
_MAY_CHANGE = ("base_url", "api_key_env", "concurrency", "timeout", "retries")  # when a benchmark is continued


def bench_comparison(
    name: str,
    data: Path,
    out: Path,
    protocol: str | None,
    rows: list[str] | None,
    seeds: int | None,
    scheduler: str | None,
    settings: dict[str, Json],
) -> dict[str, Json]:
    as_in_paper, (model, budget) = protocol == "paper", _split_settings(settings)
    budget = budget if as_in_paper else {"max_calls": CALLS.get(name, USUAL_CALLS)} | budget
    sets = DATA_SETS[name](data, as_in_paper)
    rows, skipped = select_rows(list_rows(sets.task, as_in_paper), rows)
    peer = next((row for row in rows if ROWS[row].is_optimiser), None)
    if peer and (unit := next((unit for unit in ("tokens", "seconds") if f"max_{unit}" in budget), None)):
        raise InputError(f"The row {peer} takes no budget of {unit}; leave out --max-{unit}, or choose --rows.")
    if model.get("base_url"):  # the server may be another when this is continued, but not the model
        model["model"] = connect_endpoint(ModelSettings(**model).endpoint("annotator"), {}, None).model.name
    each_seed = [model.get("seed", 0) + later for later in range(seeds or 1)]
    common = {"data": asdict(sets), "rows": rows, "budget": budget, "out": str(out.absolute())}
    jobs = [json.dumps(common | {"model": model | {"seed": seed}}) for seed in each_seed]
    results = run_on_workers(run_seed, jobs, scheduler) if scheduler else [run_seed(job) for job in jobs]
    task = build_task(Settings(task=sets.task))
    return {
        "metric": task.metric,
        "model": model.get("model") or DEFAULT_MODEL,
        "protocol": protocol or "sized",
        "examples": {split: len(records) for split, records in sets.splits.items()},
        "budget": budget,
        "seeds": each_seed,
        "rows": {row: _summarise_row(task, [result[row] for result in results], len(sets.test)) for row in rows},
        "skipped": skipped,
    }


def run_seed(job: str) -> dict[str, Json]:
    """Run every row for one seed. The job is JSON, since it may run on a Dask worker."""
    given = json.loads(job)
    folder = Path(given["out"], f"seed-{given['model']['seed']}")
    benchmark = Benchmark(DataSet(**given["data"]), folder, given["model"], given["budget"])
    fixed = {name: value for name, value in benchmark.model.items() if name not in _MAY_CHANGE} | benchmark.budget
    with (stages := Stages(benchmark.folder)).open(fixed | {"data": benchmark.data.digest()}):
        benchmark.data.save(benchmark.folder)
        return {name: stages.once(name, partial(_run_row, name, benchmark)) for name in given["rows"]}


def _run_row(name: str, benchmark: Benchmark) -> dict[str, Json]:
    result = ROWS[name].run(benchmark)
    counts = {example: match.counts for example, match in result.matches.items()}
    return {"counts": counts, "learning": result.learning, "testing": result.testing, "learned": result.learned}


def _split_settings(options: dict[str, Json]) -> tuple[dict[str, Json], dict[str, Json]]:
    allowed = {*ModelSettings.model_fields, *_BUDGETS} - {"program", "adapters"}
    if unknown := sorted(options.keys() - allowed):
        raise InputError(f'A benchmark fixes "{unknown[0]}"; it takes only {", ".join(sorted(allowed))}.')
    given = validate_input(Settings, options).model_dump(include=set(options))
    budget = {name: given.pop(name) for name in _BUDGETS if name in given}
    return given, budget


def _summarise_row(task: Task, entries: list[dict[str, Json]], examples: int) -> dict[str, Json]:
    """Pool a row over seeds. An example's counts are summed, so the interval resamples examples and not repeats."""
    by_example: defaultdict[str, list[Match]] = defaultdict(list)
    by_seed = [{name: Match(counts, []) for name, counts in entry["counts"].items()} for entry in entries]
    for matches in by_seed:
        for name, match in matches.items():
            by_example[name].append(match)
    pooled = [Match(sum_counts(matches), []) for matches in by_example.values()]
    costs = {
        stage: {unit: round(mean(entry[stage][unit] for entry in entries), 1) for unit in entries[0][stage]}
        for stage in ("learning", "testing")
    }
    return {
        **(summarise_matches(task, pooled) if pooled else {"score": None, "interval": None}),
        **{unit: round(spent + costs["learning"][unit], 1) for unit, spent in costs["testing"].items()},
        **costs,
        "unanswered": sum(examples - len(matches) for matches in by_seed),
        "by_seed": [round(task.score(sum_counts(matches.values())), 1) if matches else None for matches in by_seed],
        "learned": [entry["learned"] for entry in entries],
    }
