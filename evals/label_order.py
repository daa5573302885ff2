"""Replay a set's labels: the documents that the workbench would choose, against random ones."""

import random
from pathlib import Path
from statistics import mean

from macgraph import learn
from macgraph.evals.data_sets import Records, load_suite_set
from macgraph.labels.dataset import read_dataset
from macgraph.learning.next_document import choose_document, list_features
from macgraph.learning.split import split_off_validation
from macgraph.rules.concept.vector_cache import VECTORS
from macgraph.state.example import Example, Json

SETS, SIZES, DRAWS = ("tab", "meddocan"), (32, 64), 3


def bench_label_order(data: Path) -> dict[str, Json]:
    """The pool is the training and validation documents. Rules are learned as the workbench's drafts are."""
    VECTORS.most_words, rows = 200_000, {}
    for name in SETS:
        train, val, test = load_suite_set(data, name).splits.values()
        pool = read_dataset(train).examples + read_dataset(val).examples
        chances = [random.Random(seed) for seed in range(DRAWS)]
        chosen = _choose(pool, SIZES[0])
        # The same documents each time, with another fifth of them to validate.
        rows[f"{name}, {SIZES[0]} chosen"] = _score([chance.sample(chosen, len(chosen)) for chance in chances], test)
        for size in SIZES:
            rows[f"{name}, {size} random"] = _score([chance.sample(pool, size) for chance in chances], test)
    return {"metric": "F1", "rows": rows}


def _choose(pool: list[Example], size: int) -> list[Example]:
    left = {example: list_features(example.text) for example in pool}
    chosen: dict[Example, frozenset[str]] = {}
    for _ in range(size):
        best = list(left)[choose_document(list(left.values()), chosen.values())]
        chosen[best] = left.pop(best)
    return list(chosen)


def _score(draws: list[list[Example]], test: Records) -> dict[str, Json]:
    scores = []
    for draw in draws:
        train, val = ([example.record() for example in part] for part in split_off_validation(draw))
        with learn(train, val=val, kinds="pattern,concept", quick=True) as rules:
            scores.append(rules.evaluate(test))
    means = {name: round(mean(each[name] for each in scores), 1) for name in ("f1", "leakage", "on_target")}
    characters = round(mean(sum(len(example.text) for example in draw) for draw in draws))
    return {"score": means["f1"], **means, "characters": characters, "leakages": [each["leakage"] for each in scores]}
