"""The commands that go on from a run: in its own folder, or in a new one."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

import macgraph
from macgraph.cli import data_options as d
from macgraph.cli import options as o
from macgraph.state.errors import InputError, MacgraphError


@o.with_options(o.AGENT_SERVER, o.TARGET_SERVER, o.CALLS, o.BUDGETS, o.RUNNING)
def resume(
    context: Context,
    run: o.Run,
    base_url: o.BaseUrl = None,
    api_key_env: o.ApiKeyEnv = None,
    adapters: o.Adapters = None,
    other_settings: o.Set = None,
) -> None:
    """Continue a run or a probe where it stopped."""
    from macgraph.cli.watching import watch_run

    watch_run(run, lambda: macgraph.Run(run, **o.read_run_options(context)), **o.read_settings(context))


@o.with_options(o.RUNNING)
def review(
    context: Context,
    run: o.Run,
    approve: Annotated[bool, Option("--approve", help="Accept the edit, or sign off the constitution.")] = False,
    reword: Annotated[str | None, Option(help="Try this wording instead, and show its score.", metavar="TEXT")] = None,
    refuse: Annotated[str | None, Option(help="Refuse, and tell the agents why.", metavar="REASON")] = None,
    latest: Annotated[bool, Option("--latest", help="At sign-off: ship every approved edit.")] = False,
    reason: Annotated[str, Option(help="A note for the audit log.")] = "",
    by: Annotated[str, Option(help="Who decides. [the user who is logged in]", metavar="NAME")] = "",
    as_json: o.AsJson = False,
) -> None:
    """Show or answer a paused run's question, then continue it."""
    from macgraph.cli import terminal
    from macgraph.cli.asking import can_ask
    from macgraph.cli.watching import watch_run
    from macgraph.reports.steps import render_question
    from macgraph.state.review import Paused

    flags = {"approve": approve, "reword": reword is not None, "refuse": refuse is not None, "latest": latest}
    decisions = [decision for decision, given in flags.items() if given]
    if len(decisions) + as_json > 1:
        raise InputError("Give only one of --approve, --reword, --refuse, --latest and --json.")
    paused = macgraph.Run(run, **o.read_run_options(context))
    if decisions:
        paused.answer(decisions[0], reason=refuse or reason, by=by, **({} if reword is None else {"text": reword}))
    elif (question := paused.question) is None:
        raise InputError(f"{run} is not waiting for review; `macgraph history {run}` shows where it is.")
    elif as_json or not can_ask():
        terminal.print_json(question) if as_json else terminal.out.print(render_question(question))
        raise Paused(run, question)
    watch_run(run, lambda: paused, by)


@o.with_options(o.LEARNING, o.CONCEPTS, o.MODEL, o.BUDGETS, o.RUNNING, o.OTHERS, o.SCORING)
def fork(
    context: Context,
    run: o.Run,
    out: o.NewRun,
    step: Annotated[int | None, Option(help="The step to branch after; `history` lists them. [the last]")] = None,
    start_from: o.From = None,
) -> None:
    """Start a new run from a past step, with other rules or settings."""
    from macgraph.cli.watching import watch_run

    parent, changes = macgraph.Run(run, **o.read_run_options(context)), o.read_settings(context)
    watch_run(out, lambda: parent.fork(out=out, step=step, start_from=start_from, **changes))


@o.with_options(o.MODEL, d.FILE, d.LABELS)
def correct(
    context: Context,
    run: o.Run,
    labelled: Annotated[Path, Argument(metavar="LABELLED", help="Texts with all that is private in them labelled.")],
    out: o.NewRun,
    review: o.Review = None,
    max_rules: o.MaxRules = None,
) -> None:
    """Mend misses and false alarms, and keep them mended."""
    from macgraph.cli.watching import follow_run, print_result

    data, changes = d.build_data_file(labelled, context), o.read_settings(context)
    print_result(corrected := follow_run(out, lambda: macgraph.Run(run).correct(data, out=out, **changes)))
    if not all(change["by"] for change in (corrected.summary or {})["corrections"]["changes"]):
        raise MacgraphError("Some corrections do not hold; see whether they contradict each other.")
