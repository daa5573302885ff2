"""The charts of the HTML pages, as coordinates for the macro in chart.jinja."""

import math
from collections.abc import Mapping, Sequence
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


class Point(NamedTuple):
    x: float
    y: float
    note: str = ""
    spread: float | None = None  # drawn as a bar
    is_chosen: bool = False


class Chart(NamedTuple):
    lines: Mapping[str, list[Point]]
    width: float  # the highest x
    ticks: Sequence[int]
    levels: Sequence[int] = PERCENT_LEVELS

    def x(self, value: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * value / self.width, 1)

    def y(self, value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * value / self.levels[-1], 1)


def plot_curve(steps: Sequence[Step]) -> Chart:
    """Scores by version. Only pattern rules are tried on all the training data; batches differ too much to join up."""
    validation = [(step["version"], step["score"]) for step in steps if "score" in step]
    training = [
        (step["version"], trial["after"])
        for step in steps
        if step["verdict"] == "accepted" and (trial := step.get("trial")) and (edit := step.get("edit"))
        if not needs_model(edit)
    ]
    lines = {
        name: [Point(version, score, f"Version {version}: {score:.1f}") for version, score in scores]
        for name, scores in (("training", training), ("validation", validation))
    }
    last = max(1, *(step["version"] for step in steps))
    return Chart(lines, last, range(0, last + 1, last // MOST_VERSION_TICKS + 1))


def plot_tradeoff(evidence: Evidence) -> Chart | None:
    """Leakage against over-marking; nothing for a list without concepts."""
    if not (curve := evidence.get("tradeoff")):
        return None
    in_use = {own.threshold for own in parse_concept_rules([entry["rule"] for entry in evidence["rules"]]).values()}
    note = "Threshold {threshold:g}: {leakage}% leaked, {over_marking}% over-marked"
    points = [Point(p["over_marking"], p["leakage"], note.format(**p), None, p["threshold"] in in_use) for p in curve]
    ticks, levels = _fit_axis([point.x for point in points]), _fit_axis([point.y for point in points])
    return Chart({"validation": points}, ticks[-1], ticks, levels)


def _fit_axis(values: list[float]) -> list[int]:
    return [n * math.ceil(max(1, *values) / TRADEOFF_TICKS) for n in range(TRADEOFF_TICKS + 1)]


def plot_steering(steering: dict[str, Json]) -> Chart:
    """Each arm's success within so many edits, with its spread over seeds."""
    steps = len(steering["guided"]["within"])
    lines: dict[str, list[Point]] = {
        arm: [Point(0, 0), *(Point(n, s["mean"], "", s["spread"]) for n, s in enumerate(steering[arm]["within"], 1))]
        for arm in STEERED
    }
    return Chart(lines, steps, range(steps + 1))
