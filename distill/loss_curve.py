"""The figures of every training step, as a table and as a picture."""

import csv
from pathlib import Path
from typing import Any

LEFT, RIGHT, TOP, BOTTOM = 36, 700, 12, 192


def write_curve(folder: Path, steps: list[dict[str, Any]]) -> None:
    columns = [name for name in ("step", "loss", "reward") if name in steps[0]]
    with (folder / "loss.csv").open("w", newline="") as out:
        csv.writer(out).writerows([columns, *([step[name] for name in columns] for step in steps)])
    (folder / "loss.svg").write_text(_draw_chart(columns[-1], [step[columns[-1]] for step in steps]))


def read_losses(folder: Path) -> list[float]:
    with (folder / "loss.csv").open(newline="") as table:
        return [float(row["loss"]) for row in csv.DictReader(table)]


def _draw_chart(name: str, values: list[float]) -> str:
    highest, across = max(values) or 1, (RIGHT - LEFT) / max(1, len(values) - 1)
    points = (f"{LEFT + across * n:.1f},{BOTTOM - (BOTTOM - TOP) * v / highest:.1f}" for n, v in enumerate(values))
    return f"""\
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {RIGHT + 20} {BOTTOM + 24}" style="font: 11px sans-serif">
<rect width="100%" height="100%" fill="white"/>
<path d="M{LEFT} {TOP}V{BOTTOM}H{RIGHT}" fill="none" stroke="gray"/>
<polyline points="{" ".join(points)}" fill="none" stroke="steelblue" stroke-width="2"/>
<text x="{LEFT - 4}" y="{TOP + 4}" text-anchor="end">{highest:.2f}</text>
<text x="{LEFT - 4}" y="{BOTTOM}" text-anchor="end">0</text>
<text x="{RIGHT}" y="{BOTTOM + 16}" text-anchor="end">{name} by step, 1 to {len(values)}</text>
</svg>
"""
