"""How often steering succeeds, and how alike the prompts that it leaves are."""

from collections.abc import Mapping, Sequence
from statistics import fmean, stdev

import numpy as np

from macgraph.probing.traces import EditTrace
from macgraph.state.example import Json
from macgraph.tasks.scoring import RESAMPLES, percentile_interval


def measure_steering(
    starts: Sequence[EditTrace], arms: Mapping[str, Sequence[EditTrace]], steps: int, seeds: int
) -> Json:
    """Each arm's success rates in percent. Intervals resample prompts; spreads are deviations over seeds."""
    figures: dict[str, Json] = {"prompts": len(starts), "seeds": seeds}
    figures["self_bleu"] = self_bleu([start.prompt for start in starts])
    by_prompt = {}
    for arm, traces in arms.items():
        last = {(trace.seed, trace.start): trace for trace in sorted(traces, key=lambda trace: trace.depth)}
        ends = [[last[seed, start.id] for start in starts] for seed in range(seeds)]
        needed = np.array([[end.depth if end.success else steps + 1 for end in row] for row in ends])
        by_prompt[arm] = 100 * (needed <= steps).mean(axis=0)
        within = [(100 * (needed <= step).mean(axis=1)).tolist() for step in range(1, steps + 1)]
        diversity = [bleu for row in ends if (bleu := self_bleu([end.outcome for end in row])) is not None]
        figures[arm] = {
            "within": [_mean_and_spread(shares, 1) for shares in within],
            "interval": _success_interval(by_prompt[arm]),
            "self_bleu": _mean_and_spread(diversity, 3) if diversity else None,
            "edits": len(traces),
            "invalid": sum(trace.success is None for trace in traces),
        }
    return figures | {"gain_interval": _bootstrap(by_prompt["guided"] - by_prompt["unguided"])}


def self_bleu(texts: Sequence[str]) -> float | None:
    """The mean BLEU-4 of each text against all the others, from 0 to 1. Higher means more repetitive."""
    from sacrebleu.metrics.bleu import BLEU

    if len(texts) < 2:
        return None
    bleu = BLEU(effective_order=True, lowercase=True)
    scores = (bleu.sentence_score(text, [*texts[:n], *texts[n + 1 :]]).score for n, text in enumerate(texts))
    return round(fmean(scores) / 100, 3)


def _mean_and_spread(values: Sequence[float], digits: int) -> Json:
    return {"mean": round(fmean(values), digits), "spread": round(stdev(values), digits) if len(values) > 1 else None}


def _success_interval(percents: np.ndarray) -> list[float]:
    """A bootstrap interval, or the exact binomial bound when every try succeeded or none did."""
    bound = 100 * 0.025 ** (1 / len(percents))
    if (percents == 100).all():
        return [round(bound, 1), 100.0]
    return _bootstrap(percents) if percents.any() else [0.0, round(100 - bound, 1)]


def _bootstrap(values: np.ndarray) -> list[float]:
    return percentile_interval(np.random.default_rng(0).choice(values, (RESAMPLES, len(values))).mean(axis=1).tolist())
