from typing import Annotated

from typer import Context, Option

from macgraph.cli import options as o
from macgraph.state.errors import InputError


@o.with_options(o.TRACING)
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
    checkpointer: o.Checkpointer = None,
) -> None:
    """Show or answer a paused run's question, then continue it."""
    from macgraph import Run
    from macgraph.cli import terminal
    from macgraph.cli.asking import can_ask
    from macgraph.cli.watching import watch_run
    from macgraph.reports.steps import render_question
    from macgraph.state.review import Paused

    flags = {"approve": approve, "reword": reword is not None, "refuse": refuse is not None, "latest": latest}
    decisions = [decision for decision, given in flags.items() if given]
    if len(decisions) + as_json > 1:
        raise InputError("Give only one of --approve, --reword, --refuse, --latest and --json.")
    paused = Run(run, **o.read_run_options(context))
    if decisions:
        paused.answer(decisions[0], reason=refuse or reason, by=by, **({} if reword is None else {"text": reword}))
    elif (question := paused.question) is None:
        raise InputError(f"{run} is not waiting for review; `macgraph history {run}` shows where it is.")
    elif as_json or not can_ask():
        terminal.print_json(question) if as_json else terminal.out.print(render_question(question))
        raise Paused(run, question)
    watch_run(run, lambda: paused, by)
