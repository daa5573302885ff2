from functools import partial
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Annotated, Literal, get_args

from typer import Argument, Context, Option

import macgraph
from macgraph.cli import options as o
from macgraph.state.errors import InputError

Compared = Literal["tab-docs", "tab-passages", "maccrobat", "pupa", "bfcl"]
Other = Literal["suite", "tab-measures", "label-order", "long-documents", "solver", "gates", "probe-words", "distill"]
Name = Literal[Compared, Other, "day-one", "speed", "round-trip", "overhead", "growth"]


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
    max_seconds: Annotated[float | None, Option(help="A budget for macgraph's rows.")] = None,
    seed: o.Seed = None,
    concurrency: o.Concurrency = None,
    other_settings: o.Set = None,
) -> None:
    """Run a benchmark, to check a published figure."""
    from macgraph.cli import terminal
    from macgraph.cli.watching import follow_run, print_result
    from macgraph.reports.bench import render_bench

    # "tab-measures" is `tab_measures.bench_tab_measures`, whose parameters say which options it takes.
    module = "comparison" if name in get_args(Compared) else name.replace("-", "_")
    measure = getattr(import_module(f"macgraph.evals.{module}"), f"bench_{module}")
    takes, settings = signature(measure).parameters, o.read_settings(context, but="seeds")
    named = None if rows is None else [row.strip() for row in rows.split(",")]
    flags = {"protocol": protocol, "scheduler": scheduler, "seeds": seeds, "out": out, "rows": named}
    unused = [flag for flag, value in flags.items() if value and flag not in takes]
    if unused := unused + list(settings) * ("settings" not in takes):
        raise InputError(f"The benchmark {name} takes no --{unused[0].replace('_', '-')}; leave it out.")
    out = out or Path("runs", f"{name}-paper" if protocol == "paper" else name)
    given = flags | {"name": name, "data": data, "out": out, "settings": settings, "follow": partial(follow_run, out)}
    with terminal.on_ctrl_c():
        result = {"name": name} | measure(**{parameter: given[parameter] for parameter in takes})
    if as_json:
        terminal.print_json(result)
    else:
        print_result(macgraph.Run(out)) if "follow" in takes else terminal.out.print(render_bench(result))
