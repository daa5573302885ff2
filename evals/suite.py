"""Six labelled sets, without a language model, beside Presidio."""

from pathlib import Path

from macgraph._learning import learn
from macgraph.evals.benchmark import Benchmark
from macgraph.evals.data_sets import DataSet, locate_data
from macgraph.formats.labels.dataset import read_dataset
from macgraph.state.example import Json
from macgraph.tasks.scoring import summarise_matches

SETS = ("tab", "meddocan", "maccrobat", "booking", "wnut", "pupa")


def bench_suite(data: Path) -> dict[str, Json]:
    from macgraph.evals.peers.with_presidio import score_presidio

    rows = {}
    for name in SETS:
        train, val, test = (locate_split(data, name, split) for split in ("train", "val", "test"))
        rows[f"{name}: patterns"] = learn(train, val=val, no_model=True).evaluate(test)
        records = [example.record() for example in read_dataset(test).examples]
        benchmark = Benchmark(DataSet([], [], records), Path(), {}, {})
        matches = score_presidio(benchmark, "spacy").matches
        rows[f"{name}: presidio"] = summarise_matches(benchmark.task, list(matches.values()))
    return {"name": "suite", "metric": "F1", "rows": rows}


def locate_split(data: Path, name: str, split: str) -> Path:
    return locate_data(data, f"suite/{name}-{split}.jsonl")
