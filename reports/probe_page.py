"""One self-contained HTML page about a probe."""

from macgraph.probing.folder import ProbeFolder
from macgraph.probing.strategies import holds_strategies, matches_probe, read_unverified_strategies
from macgraph.reports.curve import BOTTOM, LEFT, RIGHT, TOP
from macgraph.reports.page import TEMPLATES
from macgraph.reports.probe import format_gain, format_steering, format_surrogate
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.state.probe import STEERED

MOST_TRACES = 12  # for each strategy


def render_probe_page(folder: ProbeFolder, with_text: bool) -> str:
    if (summary := folder.summary()) is None:
        raise InputError(f"{folder.path} is still probing; finish it with `macgraph resume {folder.path}`.")
    steering = summary["steering"]
    strategies = [
        {**strategy, "traces": folder.traces(strategy["support"][:MOST_TRACES]) if with_text else []}
        for strategy in summary["strategies"]
    ]
    return TEMPLATES.get_template("probe.jinja").render(
        name=folder.path.resolve().name,
        with_text=with_text,
        summary=summary,
        file_differs=summary["status"] == "done" and _is_file_edited(folder),
        strategies=strategies,
        surrogate=format_surrogate(summary),
        rows=steering and format_steering(steering),
        gain=steering and format_gain(steering),
        plot=steering and _plot_steering(steering),
        decisions=folder.audit_log(),
    )


def _is_file_edited(folder: ProbeFolder) -> bool:
    file = folder.constitution_file
    try:
        return not (holds_strategies(file) and matches_probe(read_unverified_strategies(file), folder))
    except InputError:
        return True


def _plot_steering(steering: dict[str, Json]) -> dict[str, Json]:
    steps = len(steering["guided"]["within"])

    def x(step: int) -> float:
        return round(LEFT + (RIGHT - LEFT) * step / steps, 1)

    def y(share: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * min(100, max(0, share)) / 100, 1)

    def point(step: int, mean: float, spread: float | None) -> dict[str, float]:
        return {"x": x(step), "y": y(mean), "low": y(mean - (spread or 0)), "high": y(mean + (spread or 0))}

    return {
        "lines": {
            arm: [point(0, 0, 0), *(point(step, **share) for step, share in enumerate(steering[arm]["within"], 1))]
            for arm in STEERED
        },
        "steps": {step: x(step) for step in range(steps + 1)},
        "levels": {share: y(share) for share in range(0, 101, 25)},
        "left": LEFT,
        "right": RIGHT,
    }
