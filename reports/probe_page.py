"""One self-contained HTML page about a probe."""

from macgraph.probing.folder import ProbeFolder
from macgraph.probing.strategies import holds_strategies, matches_probe, read_unverified_strategies
from macgraph.reports.charts import plot_steering
from macgraph.reports.page import TEMPLATES
from macgraph.reports.probe import format_gain, format_steering, format_surrogate
from macgraph.state.errors import InputError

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
        unverified=(given := folder.probe_manifest().given) and given.has_claims and not given.digest,
        strategies=strategies,
        surrogate=format_surrogate(summary),
        rows=steering and format_steering(steering),
        gain=steering and format_gain(steering),
        plot=steering and plot_steering(steering),
        decisions=folder.audit_log(),
    )


def _is_file_edited(folder: ProbeFolder) -> bool:
    file = folder.constitution_file
    try:
        return not (holds_strategies(file) and matches_probe(read_unverified_strategies(file), folder))
    except InputError:
        return True
