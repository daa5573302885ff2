"""Six labelled sets, without a language model, beside Presidio."""

from pathlib import Path

from macgraph._learning import learn
from macgraph.evals.contest import Contest
from macgraph.evals.data_sets import DataSet, located
from macgraph.formats.labels.dataset import read
from macgraph.state.example import Json
from macgraph.tasks.scoring import figures

SETS = ("tab", "meddocan", "maccrobat", "booking", "wnut", "pupa")


def bench_suite(data: Path) -> dict[str, Json]:
    from macgraph.evals.peers.with_presidio import tagged

    rows = {}
    for name in SETS:
        train, val, test = (suite_file(data, name, split) for split in ("train", "val", "test"))
        rows[f"{name}: patterns"] = learn(train, val=val, no_model=True).evaluate(test)
        contest = Contest(DataSet([], [], [example.record() for example in read(test).examples]), Path(), {}, {})
        rows[f"{name}: presidio"] = figures(contest.task, list(tagged(contest, "spacy").matches.values()))
    return {"name": "suite", "metric": "F1", "rows": rows}


def suite_file(data: Path, name: str, split: str) -> Path:
    return located(data, f"suite/{name}-{split}.jsonl")
