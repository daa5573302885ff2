"""The learning curve, as coordinates for an SVG chart."""

from collections.abc import Sequence
from dataclasses import dataclass

from macgraph.state.rules import needs_model
from macgraph.store.journal import Step

LEFT, RIGHT, TOP, BOTTOM = 36, 700, 12, 192
MOST_TICKS = 12


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    version: int
    score: float


@dataclass(frozen=True)
class Curve:
    validation: list[Point]
    training: list[Point]  # only pattern rules are tried on all of it; batches differ too much to join up
    versions: list[Point]
    levels: list[Point]


def plot_curve(steps: Sequence[Step]) -> Curve:
    last = max(1, *(step["version"] for step in steps))

    def point(version: int, score: float) -> Point:
        x, y = LEFT + (RIGHT - LEFT) * version / last, BOTTOM - (BOTTOM - TOP) * score / 100
        return Point(round(x, 1), round(y, 1), version, score)

    training = [
        point(step["version"], trial["after"])
        for step in steps
        if step["verdict"] == "accepted" and (trial := step.get("trial")) and (edit := step.get("edit"))
        if not needs_model(edit)
    ]
    return Curve(
        validation=[point(step["version"], step["score"]) for step in steps if "score" in step],
        training=training,
        versions=[point(version, 0) for version in range(0, last + 1, last // MOST_TICKS + 1)],
        levels=[point(0, score) for score in range(0, 101, 25)],
    )
