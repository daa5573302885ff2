from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from typer import Argument, Context, Option

import macgraph
from macgraph.cli import options as o
from macgraph.state.errors import InputError

Compared = Literal["tab-docs", "tab-passages", "maccrobat", "pupa", "bfcl"]
Fixed = Literal["speed", "round-trip", "label-order", "long-documents", "solver", "gates"]
Name = Literal[Compared, Fixed, "suite", "tab-measures", "overhead", "growth", "probe-words", "distill"]

# What each benchmark's own function takes, in its order. That of "tab-measures" is `tab_measures.bench_tab_measures`.
_TAKES = {
    **dict.fromkeys(get_args(Fixed), ("data",)),
    "gates": (),
    **dict.fromkeys(("overhead", "growth"), ("rows",)),
    **dict.fromkeys(("suite", "tab-measures"), ("data", "out", "rows")),
    "probe-words": ("data", "out", "settings"),
    "distill": ("data", "out", "rows", "settings"),
}


@o.with_options(o.MODEL)
def bench(
    context: Context,
    name: Annotated[Name, Argument(metavar="NAME", help=", ".join(get_args(Name)))],
    data: Annotated[Path, Option(help="The folder that holds the public data sets.", metavar="DIR")] = Path("data"),
    out: Annotated[Path | None, Option(help="Its folder; one that exists is continued. [runs/NAME]")] = None,
    as_json: o.AsJson = False,
    protocol: Annotated[
        Literal["sized", "paper"] | None, Option(help="Sized for two cores, or the MAC paper's set-up. [sized]")
    ] = None,
    rows: Annotated[str | None, Option(help="Only these rows.", metavar="A,B")] = None,
    seeds: Annotated[int | None, Option(help="So many seeds, from --seed on. [1]", min=1)] = None,
    scheduler: Annotated[str | None, Option(help="A Dask scheduler, for the seeds.", metavar="ADDRESS")] = None,
    max_calls: Annotated[int | None, Option(help="Each optimiser's budget.")] = None,
    max_tokens: Annotated[int | None, Option(help="A budget for macgraph's rows.")] = None,
    seed: o.Seed = None,
    concurrency: o.Concurrency = None,
    other_settings: o.Set = None,
) -> None:
    """Run a benchmark, to check a published figure."""
    from macgraph.cli import terminal
    from macgraph.reports.bench import render_bench

    settings = o.read_settings(context)
    named = None if rows is None else [row.strip() for row in rows.split(",")]
    out = out or Path("runs", f"{name}-paper" if protocol == "paper" else name)
    if name != "probe-words" and seeds:
        del settings["seeds"]
    _reject_unused_options(name, context.params, settings)
    if name == "probe-words":
        return _run_probe_words(data, out, settings, as_json)
    with terminal.on_ctrl_c(lambda: "The same command carries on from here."):
        if name in _TAKES:
            module, given = name.replace("-", "_"), {"data": data, "out": out, "rows": named, "settings": settings}
            measure = getattr(import_module(f"macgraph.evals.{module}"), f"bench_{module}")
            result = measure(*map(given.get, _TAKES[name]))
        else:
            from macgraph.evals.comparison import ComparisonPlan, bench_comparison

            plan = ComparisonPlan(name, data, out, protocol == "paper", named, seeds or 1, scheduler)
            result = bench_comparison(plan, settings)
    return terminal.print_json(result) if as_json else terminal.out.print(render_bench(result))


def _reject_unused_options(name: str, given: dict[str, Any], settings: dict[str, Any]) -> None:
    if name in get_args(Compared):
        return
    flags = ["protocol", "scheduler"] + ["seeds"] * (name != "probe-words")
    flags += [flag for flag in ("out", "rows") if flag not in _TAKES[name]]
    if unused := [flag for flag in flags if given[flag]] + list(settings) * ("settings" not in _TAKES[name]):
        raise InputError(f"The benchmark {name} takes no --{unused[0].replace('_', '-')}; leave it out.")


def _run_probe_words(data: Path, out: Path, settings: dict[str, Any], as_json: bool) -> None:
    from macgraph.cli.terminal import print_json
    from macgraph.cli.watching import follow_run, print_result
    from macgraph.evals.probe_words import bench_probe_words

    result = bench_probe_words(data, out, settings, partial(follow_run, out))
    return print_json(result) if as_json else print_result(macgraph.Run(out))
