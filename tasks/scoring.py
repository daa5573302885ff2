"""Scores over a set of examples, with bootstrap intervals. An example with no answer is never scored."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from macgraph.state.example import Json
from macgraph.state.tries import Counts
from macgraph.tasks.protocol import Match, Scorer, Task, sum_counts

RESAMPLES = 1000

Matches = Mapping[str, Match]  # by example id


def list_shared(old: Matches, new: Matches) -> list[str]:
    return [name for name in old if name in new]


def score_pair(task: Scorer, old: Matches, new: Matches) -> tuple[float, float]:
    """Both scores, on the examples that both answered."""
    shared = list_shared(old, new)
    return task.score(sum_counts(old[name] for name in shared)), task.score(sum_counts(new[name] for name in shared))


def compute_z_score(task: Scorer, old: Matches, new: Matches) -> float:
    """The gain in standard errors, supposing that each example that changed could as well have gone the other way."""
    shared = list_shared(old, new)
    counts = sum_counts(old[name] for name in shared)
    before, deltas = task.score(counts), []
    for name in shared:
        if new[name].counts != old[name].counts:
            swapped = Counter(counts)
            swapped.subtract(old[name].counts)
            swapped.update(new[name].counts)
            deltas.append(task.score(swapped) - before)
    return round(sum(deltas) / math.hypot(*deltas), 2) if any(deltas) else 0.0


def summarise_matches(task: Task, matches: Sequence[Match]) -> dict[str, Json]:
    counts = sum_counts(matches)
    return {
        "metric": task.metric,
        "score": round(task.score(counts), 1),
        "interval": percentile_interval(bootstrap_scores(task.score, matches)),
        **task.report(counts),
        "examples": len(matches),
    }


def summarise_gain(task: Task, old: Matches, new: Matches) -> dict[str, Json] | None:
    shared = list_shared(old, new)
    if not shared:
        return None
    interval = bootstrap_gain(task, old, new)
    before, after = (summarise_matches(task, [side[name] for name in shared]) for side in (old, new))
    return {"before": before, "after": after, "gain_interval": interval}


def bootstrap_gain(task: Task, old: Matches, new: Matches) -> list[float]:
    shared = list_shared(old, new)
    before, after = (bootstrap_scores(task.score, [side[name] for name in shared]) for side in (old, new))
    return percentile_interval([b - a for a, b in zip(before, after, strict=True)])


def bootstrap_scores(score: Callable[[Counts], float], matches: Sequence[Match]) -> list[float]:
    """Bootstrap the score. The seed is fixed, so two lists of one length are resampled alike and can be paired."""
    names = sorted({name for match in matches for name in match.counts})
    columns = {name: column for column, name in enumerate(names)}
    # Only the cells that are filled: a corpus metric has a name for each example.
    cells = [(row, columns[name], count) for row, match in enumerate(matches) for name, count in match.counts.items()]
    rows, places, counts = np.array(cells, dtype=np.int64).reshape(-1, 3).T
    draws, size = np.random.default_rng(0), len(matches)
    drawn = (np.bincount(draws.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
    totals = (np.bincount(places, times[rows] * counts, len(names)) for times in drawn)
    return [score(dict(zip(names, row.astype(int).tolist(), strict=True))) for row in totals]


def percentile_interval(values: list[float], digits: int = 1) -> list[float]:
    return [round(float(bound), digits) for bound in np.percentile(values, [2.5, 97.5])]
