from typing import Annotated

from typer import Context, Option

from macgraph.cli import options as o


@o.with_options(o.CONCEPTS, o.MODEL, o.BUDGETS, o.TRACING, o.OTHERS, o.SCORING)
def fork(
    context: Context,
    run: o.Run,
    out: o.NewRun,
    step: Annotated[int | None, Option(help="The step to branch after; `history` lists them. [the last]")] = None,
    start_from: o.From = None,
    preset: o.Preset = None,
    review: o.Review = None,
    adapters: o.Adapters = None,
    agent_model: o.AgentModel = None,
    guidelines: o.Guidelines = None,
    shots: o.LearnShots = None,
    describe: o.Describe = None,
    epochs: o.Epochs = None,
    max_rules: o.MaxRules = None,
    checkpointer: o.Checkpointer = None,
) -> None:
    """Start a new run from a past step, with other rules or settings."""
    from macgraph import Run
    from macgraph.cli.watching import watch_run

    parent, changes = Run(run, **o.read_run_options(context)), o.read_settings(context)
    watch_run(out, lambda: parent.fork(out=out, step=step, start_from=start_from, **changes))
