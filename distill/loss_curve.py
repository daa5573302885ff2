"""The figures of every training step, as a table and as a picture."""

import csv
from pathlib import Path
from typing import Any


def write_curve(folder: Path, steps: list[dict[str, Any]]) -> None:
    columns = [name for name in ("step", "loss", "reward") if name in steps[0]]
    with (folder / "loss.csv").open("w", newline="") as out:
        csv.writer(out).writerows([columns, *([step[name] for name in columns] for step in steps)])
    (folder / "loss.svg").write_text(_draw_chart(columns[-1], [step[columns[-1]] for step in steps]))


def read_losses(folder: Path) -> list[float]:
    with (folder / "loss.csv").open(newline="") as table:
        return [float(row["loss"]) for row in csv.DictReader(table)]


def _draw_chart(name: str, values: list[float]) -> str:
    """The line is drawn in the figures' own units, and its viewBox stretches it to the frame."""
    highest, points = max(values) or 1, " ".join(f"{step},{-value:.4g}" for step, value in enumerate(values))
    return f"""\
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 220" style="font: 11px sans-serif; background: white">
<svg y="5%" height="85%" viewBox="0 {-highest} {max(1, len(values) - 1)} {highest}" preserveAspectRatio="none">
<polyline points="{points}" fill="none" stroke="steelblue" stroke-width="2" vector-effect="non-scaling-stroke"/>
</svg>
<rect y="5%" width="100%" height="85%" fill="none" stroke="gray"/>
<text y="98%">{name} from 0 to {highest:.2f}, by step from 1 to {len(values)}</text>
</svg>
"""
