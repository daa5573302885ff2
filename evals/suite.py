"""Six labelled sets without a language model, beside Presidio; a learning curve; and classes."""

import csv
import random
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from macgraph.evals.benchmark import Benchmark
from macgraph.evals.data_sets import DataSet, load_suite_set, locate_data
from macgraph.evals.stages import learn_once
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.state.rules import count_budgeted
from macgraph.store.run_folder import RunFolder
from macgraph.tasks.scoring import summarise_matches

SETS = ("tab", "meddocan", "maccrobat", "booking", "wnut", "pupa")
KINDS = {"concepts": "pattern,concept", "patterns": "pattern"}
JUDGMENTS = (4, 16)
CLOSE_INTENTS = ("card_arrival", "card_delivery_estimate", "card_linking", "get_physical_card", "order_physical_card")
ROWS = [
    *(f"{name}-{row}" for name in SETS for row in (*KINDS, "presidio")),
    *(f"tab-{count}-judgments" for count in JUDGMENTS),
    *("banking-5", "banking-77"),
]


def bench_suite(data: Path, out: Path, rows: list[str] | None) -> dict[str, Json]:
    """A row whose run is in `out` is not learned again. One that is named by its start, as "tab-", is chosen too."""
    if unknown := [start for start in rows or () if not any(row.startswith(start) for row in ROWS)]:
        raise InputError(f'The suite has no row "{unknown[0]}"; choose from {", ".join(ROWS)}.')
    chosen = [row for row in ROWS if row.startswith(tuple(rows or [""]))]
    return {"metric": "F1 or accuracy", "rows": {row: _score_row(row, data, out / row) for row in chosen}}


def _score_row(row: str, data: Path, folder: Path) -> dict[str, Json]:
    name, variant, *_ = row.split("-")
    sets = _load_banking(data, int(variant)) if name == "banking" else load_suite_set(data, name)
    if variant == "presidio":
        from macgraph.evals.peers.with_presidio import score_presidio

        benchmark = Benchmark(sets, folder, {}, {})
        return summarise_matches(benchmark.task, list(score_presidio(benchmark, "spacy").matches.values()))
    if name == "tab" and variant.isdecimal():
        sets = replace(sets, train=sets.train[: int(variant)])
    began, was_learned = time.monotonic(), RunFolder(folder).summary()
    with learn_once(sets, folder, kinds=KINDS.get(variant, KINDS["concepts"])) as rules:
        learning = {} if was_learned else {"seconds": time.monotonic() - began}
        return rules.evaluate(sets.test) | learning | {"learned_rules": count_budgeted(rules.engine.stored.rules)}


def _load_banking(data: Path, classes: int) -> DataSet:
    """Of each close intent, 16 examples teach and 8 validate; of each of all 77, 10 and 2. The test file is whole."""
    files = []
    for name in ("train", "test"):
        with locate_data(data, f"banking77/{name}.csv").open(encoding="utf-8", newline="") as file:
            records = [{"text": row["text"], "label": row["category"]} for row in csv.DictReader(file)]
        files.append([record for record in records if classes > len(CLOSE_INTENTS) or record["label"] in CLOSE_INTENTS])
    by_label = defaultdict(list)
    for record in random.Random(0).sample(files[0], len(files[0])):
        by_label[record["label"]].append(record)
    taught, held = (10, 12) if classes > len(CLOSE_INTENTS) else (16, 24)
    train, val = ([r for own in by_label.values() for r in own[a:b]] for a, b in ((0, taught), (taught, held)))
    return DataSet(train, val, files[1], "label")
