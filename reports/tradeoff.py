"""Leakage against over-marking, as coordinates for an SVG chart."""

import math
from typing import NamedTuple

from macgraph.reports.curve import BOTTOM, LEFT, RIGHT, TOP
from macgraph.rules.concept.definition import parse_concept_rules
from macgraph.state.evidence import Evidence

TICKS = 5


class Dot(NamedTuple):
    x: float
    y: float
    note: str
    is_chosen: bool = False


def plot_tradeoff(evidence: Evidence) -> dict[str, list[Dot]]:
    """The `points`, and the `ticks` and `levels` of the axes; nothing for a list without concepts."""
    if not (curve := evidence.get("tradeoff")):
        return {}
    in_use = {own.threshold for own in parse_concept_rules([entry["rule"] for entry in evidence["rules"]]).values()}
    across = math.ceil(max(1, *(point["over_marking"] for point in curve)) / TICKS)
    up = math.ceil(max(1, *(point["leakage"] for point in curve)) / TICKS)

    def place(over_marking: float, leakage: float, note: str, is_chosen: bool = False) -> Dot:
        x, y = (RIGHT - LEFT) * over_marking / across / TICKS, (BOTTOM - TOP) * leakage / up / TICKS
        return Dot(round(LEFT + x, 1), round(BOTTOM - y, 1), note, is_chosen)

    note = "Threshold {threshold:g}: {leakage}% leaked, {over_marking}% over-marked"
    return {
        "points": [place(p["over_marking"], p["leakage"], note.format(**p), p["threshold"] in in_use) for p in curve],
        "ticks": [place(n * across, 0, f"{n * across}%") for n in range(TICKS + 1)],
        "levels": [place(0, n * up, f"{n * up}%") for n in range(TICKS + 1)],
    }
