"""A benchmark's rows for a terminal."""

from rich import box
from rich.console import Group
from rich.table import Column, Table

from macgraph.reports.text import plain_text
from macgraph.state.example import Json

_PERCENTS = ("leakage", "on_target", "direct_recall", "quasi_recall", "token_precision")
_COUNTS = (
    *_PERCENTS,
    *("learned_rules", "examples", "characters", "calls", "tokens", "steps", "seconds"),
    *("megabytes", "added_megabytes", "times_the_memory", "unanswered", "repeats", "95th_percentile", "wrong"),
)
_WITH_A_DECIMAL = (*_PERCENTS, "times_the_memory", "95th_percentile")


def render_bench(result: dict[str, Json]) -> Group:
    rows = result["rows"]
    counts = [
        name for name in _COUNTS if any(row.get(name) or (name == "wrong" and name in row) for row in rows.values())
    ]
    headings = result["metric"], "95% interval", *(name.replace("_", " ").capitalize() for name in counts)
    columns = Column(result["name"], no_wrap=True), *(Column(heading, justify="right") for heading in headings)
    table = Table(*columns, box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False)
    for name, row in rows.items():
        score = "" if row["score"] is None else f"{row['score']:g}"
        interval = "{:g} to {:g}".format(*row["interval"]) if row.get("interval") else ""
        table.add_row(name, score, interval, *(_format_count(count, row.get(count)) for count in counts))
    notes = [_format_seeds(name, row["by_seed"]) for name, row in rows.items() if len(row.get("by_seed", ())) > 1]
    notes += [f"Skipped {name}: {why}." for name, why in result.get("skipped", {}).items()]
    return Group(table, *map(plain_text, notes))


def _format_count(count: str, value: float | None) -> str:
    return "" if value is None else f"{value:,.{int(count in _WITH_A_DECIMAL)}f}"


def _format_seeds(name: str, scores: list[float | None]) -> str:
    """A row's score for each seed, which shows the variance of learning that the interval leaves out."""
    return f"{name}, seed by seed: {', '.join('none' if score is None else f'{score:g}' for score in scores)}."
