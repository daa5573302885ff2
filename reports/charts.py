"""The charts of the HTML pages, as coordinates for SVG."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from macgraph.rules.concept.definition import parse_concept_rules
from macgraph.state.evidence import Evidence
from macgraph.state.example import Json
from macgraph.state.probe import STEERED
from macgraph.state.rules import needs_model
from macgraph.store.journal import Step

LEFT, RIGHT, TOP, BOTTOM = 36, 700, 12, 192
MOST_VERSION_TICKS, TRADEOFF_TICKS = 12, 5
PERCENT_LEVELS = range(0, 101, 25)


class Dot(NamedTuple):
    x: float
    y: float
    note: str
    is_chosen: bool = False


def plot_curve(steps: Sequence[Step]) -> dict[str, list[Dot]]:
    """Scores by version. Only pattern rules are tried on all the training data; batches differ too much to join up."""
    last = max(1, *(step["version"] for step in steps))

    def dot(version: int, score: float) -> Dot:
        return Dot(_x(version, last), _y(score), f"Version {version}: {score:.1f}")

    return {
        "validation": [dot(step["version"], step["score"]) for step in steps if "score" in step],
        "training": [
            dot(step["version"], trial["after"])
            for step in steps
            if step["verdict"] == "accepted" and (trial := step.get("trial")) and (edit := step.get("edit"))
            if not needs_model(edit)
        ],
        "ticks": [Dot(_x(n, last), _y(0), f"v{n}") for n in range(0, last + 1, last // MOST_VERSION_TICKS + 1)],
        "levels": [Dot(_x(0, last), _y(score), str(score)) for score in PERCENT_LEVELS],
    }


def plot_tradeoff(evidence: Evidence) -> dict[str, list[Dot]]:
    """Leakage against over-marking; nothing for a list without concepts."""
    if not (curve := evidence.get("tradeoff")):
        return {}
    in_use = {own.threshold for own in parse_concept_rules([entry["rule"] for entry in evidence["rules"]]).values()}
    across = math.ceil(max(1, *(point["over_marking"] for point in curve)) / TRADEOFF_TICKS)
    up = math.ceil(max(1, *(point["leakage"] for point in curve)) / TRADEOFF_TICKS)

    def dot(over_marking: float, leakage: float, note: str, is_chosen: bool = False) -> Dot:
        return Dot(_x(over_marking, across * TRADEOFF_TICKS), _y(leakage, up * TRADEOFF_TICKS), note, is_chosen)

    note = "Threshold {threshold:g}: {leakage}% leaked, {over_marking}% over-marked"
    return {
        "points": [dot(p["over_marking"], p["leakage"], note.format(**p), p["threshold"] in in_use) for p in curve],
        "ticks": [dot(n * across, 0, f"{n * across}%") for n in range(TRADEOFF_TICKS + 1)],
        "levels": [dot(0, n * up, f"{n * up}%") for n in range(TRADEOFF_TICKS + 1)],
    }


def plot_steering(steering: dict[str, Json]) -> dict[str, Json]:
    """Each arm's success within so many edits, with its spread over seeds."""
    steps = len(steering["guided"]["within"])

    def point(step: int, mean: float, spread: float | None) -> dict[str, float]:
        low, high = max(0, mean - (spread or 0)), min(100, mean + (spread or 0))
        return {"x": _x(step, steps), "y": _y(mean), "low": _y(low), "high": _y(high)}

    lines = {
        arm: [point(0, 0, 0), *(point(step, **share) for step, share in enumerate(steering[arm]["within"], 1))]
        for arm in STEERED
    }
    ticks, levels = {n: _x(n, steps) for n in range(steps + 1)}, {share: _y(share) for share in PERCENT_LEVELS}
    return {"lines": lines, "steps": ticks, "levels": levels, "left": LEFT, "right": RIGHT}


def _x(value: float, highest: float) -> float:
    return round(LEFT + (RIGHT - LEFT) * value / highest, 1)


def _y(value: float, highest: float = 100) -> float:
    return round(BOTTOM - (BOTTOM - TOP) * value / highest, 1)
