"""The math autorater's solver against GSME's published answers."""

import csv
import math
from pathlib import Path

from macgraph.evals.data_sets import locate_data
from macgraph.probing.raters.arithmetic import solve_problem
from macgraph.state.example import Json

PROBLEMS = "gsme/gsm_CSP_heldout_pilot.csv"


def bench_solver(data: Path) -> dict[str, Json]:
    with locate_data(data, PROBLEMS).open(encoding="utf-8", newline="") as file:
        pairs = [(solve_problem(row["Full Problem"]), float(row["Full Answer"])) for row in csv.DictReader(file)]
    right = sum(not isinstance(found, str) and math.isclose(found, published) for found, published in pairs)
    row = {"score": round(100 * right / len(pairs), 1), "examples": len(pairs)}
    return {"metric": "As published, %", "rows": {"solver": row}}
