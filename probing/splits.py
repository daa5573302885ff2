"""Explored traces, split by starting prompt, with as many successes as failures in each part."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from macgraph.probing.traces import EditTrace

_DEAL = ("train", "val", "test", "train", "train")


@dataclass(frozen=True)
class TraceSplits:
    train: list[EditTrace]
    val: list[EditTrace]
    test: list[EditTrace]
    all_of_train: list[EditTrace]  # before balancing


def split_traces(traces: Sequence[EditTrace], seed: int) -> TraceSplits:
    rated = list({(t.start, t.before, t.prompt): t for t in traces if t.success is not None}.values())
    rng = random.Random(seed)
    starts = list(dict.fromkeys(trace.start for trace in rated))
    rng.shuffle(starts)
    # Successes are rare, so the prompts that led to one are dealt out first, and every part gets some.
    winners = {trace.start for trace in rated if trace.success}
    part_of = {start: _DEAL[n % len(_DEAL)] for n, start in enumerate(sorted(starts, key=lambda s: s not in winners))}
    train, val, test = ([trace for trace in rated if part_of[trace.start] == part] for part in _DEAL[:3])
    return TraceSplits(_balance(train, rng), _balance(val, rng), _balance(test, rng), train)


def _balance(traces: list[EditTrace], rng: random.Random) -> list[EditTrace]:
    sides = [[trace for trace in traces if trace.success is outcome] for outcome in (True, False)]
    return [trace for side in sides for trace in rng.sample(side, min(map(len, sides)))]
