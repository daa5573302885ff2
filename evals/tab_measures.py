"""Whole judgments by TAB's own measures, which published results use: macgraph, and a pretrained detector."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from macgraph._constitution import load
from macgraph._learning import learn, resume
from macgraph.engine.entity_measures import count_entities, summarise_entities
from macgraph.evals.data_sets import split_tab
from macgraph.evals.rows import select_rows
from macgraph.state.example import Example, Json, Range
from macgraph.state.settings import Settings
from macgraph.store.run_folder import RunFolder
from macgraph.tasks.registry import build_task
from macgraph.tasks.scoring import summarise_matches

DETECTOR = "openai/privacy-filter"

Mark = Callable[[Sequence[Example]], list[list[Range]]]


def bench_tab_measures(data: Path, out: Path, named: list[str] | None) -> dict[str, Json]:
    train, val, test = split_tab(data)
    markers: dict[str, Mark] = {
        "concepts": partial(_mark_by_rules, train, val, out / "concepts", "pattern,concept"),
        "patterns": partial(_mark_by_rules, train, val, out / "patterns", "pattern"),
        "privacy-filter": _mark_by_detector,
    }
    rows, task = {}, build_task(Settings())
    for name in select_rows(dict.fromkeys(markers), named)[0]:
        marked = list(zip(test, markers[name](test), strict=True))
        matches = [task.match(example, {"spans": spans, "dropped": 0}) for example, spans in marked]
        entities = sum((count_entities(*pair) for pair in marked), Counter())
        rows[name] = summarise_matches(task, matches) | summarise_entities(entities)
    return {"name": "tab-measures", "metric": "F1", "rows": rows}


def _mark_by_rules(
    train: list[Example], val: list[Example], out: Path, kinds: str, test: Sequence[Example]
) -> list[list[Range]]:
    if RunFolder(out).manifest_file.exists():
        resume(out)
    else:
        learn([each.record() for each in train], val=[each.record() for each in val], out=out, kinds=kinds)
    with load(out) as rules:
        return [[(span["start"], span["end"]) for span in spans] for spans in rules.batch([each.text for each in test])]


def _mark_by_detector(test: Sequence[Example]) -> list[list[Range]]:
    """It learns nothing from the labels. Its pieces are joined where they touch, and trimmed of spaces."""
    from transformers import pipeline

    detect, marked = pipeline("token-classification", DETECTOR, aggregation_strategy="simple", dtype="float32"), []
    for example in test:
        spans: list[Range] = []
        for found in detect(example.text):
            start, end = int(found["start"]), int(found["end"])
            spans.append((spans.pop()[0] if spans and spans[-1][1] >= start else start, end))
        marked.append(
            [(end - len(phrase), end) for start, end in spans if (phrase := example.text[start:end].lstrip())]
        )
    return marked
