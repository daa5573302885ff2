"""What leaks with no labels at all: the built-in rules and their peers, on six sets that none was taught on."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import mean

from macgraph import load
from macgraph.evals.data_sets import locate_data
from macgraph.evals.peers.with_privacy_filter import mark_by_privacy_filter
from macgraph.evals.rows import select_rows
from macgraph.labels.dataset import read_dataset
from macgraph.state.example import Example, Json, Range
from macgraph.tasks.whole_text import percent

SETS = ("clinical-queries", "forms", "sentences", "spanish", "booking", "social")
OPTIONAL = "OPTIONAL"  # the label of what may be marked or left, since policies differ on it

Mark = Callable[[list[str]], list[list[Range]]]


def bench_day_one(data: Path, rows: list[str] | None) -> dict[str, Json]:
    """The row `validation` is `personal` on the files that choices may be made on."""
    systems: dict[str, Mark] = {
        **dict.fromkeys(("personal", "validation"), partial(_mark_by_rules, "builtin:personal")),
        "identifiers": partial(_mark_by_rules, ["builtin:identifiers"]),
        "presidio": _mark_by_presidio,
        "privacy-filter": mark_by_privacy_filter,
    }
    results: dict[str, Json] = {}
    for name in select_rows(systems, rows)[0]:
        split = "val" if name == "validation" else "test"
        sets = {each: read_dataset(locate_data(data, f"day_one/{each}-{split}.jsonl")).examples for each in SETS}
        began = time.monotonic()
        marks = iter(systems[name]([example.text for examples in sets.values() for example in examples]))
        own = {f"{name}, {each}": measure_cover(own, [next(marks) for _ in own]) for each, own in sets.items()}
        means = {figure: round(mean(row[figure] for row in own.values()), 1) for figure in ("score", "on_target")}
        results |= own | {f"{name}, mean": means | {"seconds": time.monotonic() - began}}
    return {"metric": "Leaked", "rows": results}


def measure_cover(examples: Sequence[Example], marks: Sequence[Sequence[Range]]) -> dict[str, float]:
    """In per cent of letters and digits: the required ones that leak, and the marked ones that may be marked."""
    required: set[tuple[int, int]] = set()
    allowed, marked = required.copy(), required.copy()
    for number, (example, own) in enumerate(zip(examples, marks, strict=True)):
        must = [span.place for span in example.spans if span.label != OPTIONAL]
        for found, places in ((required, must), (allowed, [span.place for span in example.spans]), (marked, own)):
            found.update((number, at) for place in places for at in range(*place) if example.text[at].isalnum())
    leaked, on_target = percent(len(required - marked), len(required)), percent(len(marked & allowed), len(marked))
    return {"score": round(leaked, 1), "on_target": round(on_target, 1)}


def _mark_by_rules(source: str | list[str], texts: list[str]) -> list[list[Range]]:
    return [[(span["start"], span["end"]) for span in spans] for spans in load(source).batch([*texts])]


def _mark_by_presidio(texts: list[str]) -> list[list[Range]]:
    from macgraph.evals.peers.with_presidio import build_analyser

    analyse = build_analyser("spacy").analyze
    return [[(found.start, found.end) for found in analyse(text, language="en")] for text in texts]
