"""Whole judgments by TAB's own measures, which published results use: macgraph, and a pretrained detector."""

from collections import Counter
from pathlib import Path

from macgraph.engine.entity_measures import count_entities, summarise_entities
from macgraph.evals.data_sets import DataSet, split_tab
from macgraph.evals.peers.with_privacy_filter import mark_by_privacy_filter
from macgraph.evals.rows import select_rows
from macgraph.evals.stages import learn_once
from macgraph.evals.suite import KINDS
from macgraph.state.example import Json
from macgraph.state.settings import Settings
from macgraph.tasks.registry import build_task
from macgraph.tasks.scoring import summarise_matches


def bench_tab_measures(data: Path, out: Path, rows: list[str] | None) -> dict[str, Json]:
    train, val, test = split_tab(data)
    sets, texts = DataSet([e.record() for e in train], [e.record() for e in val], []), [e.text for e in test]
    results, task = {}, build_task(Settings())
    for name in select_rows(KINDS | {"privacy-filter": None}, rows)[0]:
        if name in KINDS:
            with learn_once(sets, out / name, kinds=KINDS[name]) as rules:
                marks = [[(span["start"], span["end"]) for span in spans] for spans in rules.batch([*texts])]
        else:
            marks = mark_by_privacy_filter(texts)
        matches = [task.match(e, {"spans": spans, "dropped": 0}) for e, spans in zip(test, marks, strict=True)]
        entities = sum(map(count_entities, test, marks), Counter[str]())
        results[name] = summarise_matches(task, matches) | summarise_entities(entities)
    return {"metric": "F1", "rows": results}
