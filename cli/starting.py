"""The commands that start a run or a probe."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import macgraph
from macgraph.cli import data_options as d
from macgraph.cli import options as o


@o.with_options(o.MODEL)
def demo(
    context: Context,
    out: Annotated[Path | None, Option(help="A new folder for the run. [runs/demo]", metavar="RUN")] = None,
    review: o.Review = None,
    seed: o.Seed = None,
) -> None:
    """Learn a hotel's privacy policy from a small bundled data set."""
    from macgraph.cli.terminal import say
    from macgraph.cli.watching import watch_run
    from macgraph.learning import demo as hotel
    from macgraph.store.run_folder import pick_unused_folder

    path, settings = out or pick_unused_folder("demo"), hotel.SETTINGS | o.read_settings(context)
    say(hotel.INTRODUCTION + "\n")
    watch_run(path, lambda: macgraph.Run.create(hotel.TRAIN, val=hotel.VAL, test=hotel.TEST, out=path, **settings))


@o.with_options(o.CALLS, o.BUDGETS, o.RUNNING, o.OTHERS, d.FILE, d.LABELS, o.SCORING)
@o.with_options(o.LEARNING, o.CONCEPTS, o.MODEL, o.AGENT_SERVER)
def learn(
    context: Context,
    data: o.Data,
    out: o.NewRun,
    val: Annotated[Path | None, Option(help="Examples to choose the best rules on. [split from DATA]")] = None,
    test: Annotated[Path | None, Option(help="Examples for the final score. [split from DATA, without --val]")] = None,
    task: o.Task = None,
    start_from: o.From = None,
    pin: Annotated[list[int] | None, Option(help="A rule of --from that no agent may change.", metavar="N")] = None,
    no_model: Annotated[bool | None, Option("--no-model", help="Learn pattern rules alone, with no download.")] = None,
    policy: o.Policy = None,
    batch_size: o.BatchSize = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Estimate the cost, and call no model.")] = False,
) -> None:
    """Learn rules from labelled examples, or from a written policy."""
    from macgraph.cli import terminal
    from macgraph.cli.watching import watch_run
    from macgraph.reports.results import render_estimate

    examples = d.build_data_file(data, context)
    val_file, test_file = (path and d.build_data_file(path, context) for path in (val, test))
    given: dict[str, Any] = o.read_settings(context)
    given |= {"val": val_file, "test": test_file, "start_from": start_from, "pin": pin or ()}
    if dry_run:
        terminal.out.print(render_estimate(macgraph.Run.estimate(examples, **given)))
    else:
        watch_run(out, lambda: macgraph.Run.create(examples, out=out, **o.read_run_options(context), **given))


@o.with_options(o.MODEL, o.TARGET_SERVER, o.JUDGE_SERVER, o.CALLS, o.BUDGETS, o.RUNNING, o.OTHERS, d.FILE)
def probe(
    context: Context,
    data: Annotated[Path | None, Argument(metavar="[PROMPTS]", help="Starting prompts. [bundled questions]")] = None,
    out: Annotated[Path | None, Option(help="A new folder for the probe. [runs/probe]", metavar="RUN")] = None,
    rater: Annotated[str | None, Option(help="words, math, images, or FILE.py:NAME. [words]", metavar="NAME")] = None,
    goal: Annotated[str | None, Option(help="What the edits should bring about.", metavar="TEXT")] = None,
    criterion: Annotated[str | None, Option(help="Let a model judge whether this holds.", metavar="TEXT")] = None,
    tagger: Annotated[Path | None, Option(help="Look for edits that make these rules miss.", metavar="RULES")] = None,
    test: Annotated[Path | None, Option(help="Unseen prompts to steer. [half of PROMPTS]")] = None,
    start_from: Annotated[Path | None, Option("--from", help="Only steer, with this probe's strategies.")] = None,
    traces: Annotated[Path | None, Option(help="Learn from this probe's traces, without exploring.")] = None,
    review: Annotated[bool | None, Option("--review", help="Ask a person about each strategy.")] = None,
    depth: Annotated[int | None, Option(help="The most edits in a row while exploring. [3]")] = None,
    steps: Annotated[int | None, Option(help="The most edits in a row while steering. [4]")] = None,
    seeds: Annotated[int | None, Option(help="Tries on each unseen prompt, in each arm. [3]")] = None,
    target_model: Annotated[str | None, Option(help="The model to probe. [the agents' own]")] = None,
    judge_model: Annotated[str | None, Option(help="The model that judges. [the agents' own]")] = None,
) -> None:
    """Learn which small edits to a prompt change a model's behaviour."""
    from macgraph.cli.watching import watch_run
    from macgraph.store.run_folder import pick_unused_folder

    prompts, unseen = (path and d.build_data_file(path, context) for path in (data, test))
    given: dict[str, Any] = o.read_settings(context) | {"test": unseen, "start_from": start_from, "traces": traces}
    path = out or pick_unused_folder("probe")
    watch_run(path, lambda: macgraph.Run.create_probe(prompts, out=path, **o.read_run_options(context), **given))
