"""The `macgraph` command. Commands import the library inside their bodies, so that --help is quick."""

import sys
from typing import Annotated

import typer

from macgraph.cli import apply, bench, continuing, diff, distill, evaluate, fetch, inspect, serve, showing, starting, ui
from macgraph.cli.shortage import explain_shortage
from macgraph.state.errors import InputError, MacgraphError

app = typer.Typer(
    help="Learn a short list of rules from labelled examples, and apply it to new text.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they would print local variables: documents and keys
)
for command in (
    *(starting.demo, starting.learn, continuing.resume, apply.apply, apply.restore, serve.serve, evaluate.evaluate),
    *(ui.ui, continuing.correct, inspect.inspect, continuing.review),
    *(showing.report, showing.export, showing.lint, showing.history, diff.diff, continuing.fork, starting.probe),
    *(distill.distill, bench.bench, fetch.fetch, showing.prompt),
):
    app.command("eval" if command is evaluate.evaluate else command.__name__)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("macgraph"))
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    """Run the command, and turn an expected error into one sentence and its exit status."""
    try:
        app()
    except Exception as error:
        if shortage := explain_shortage(error):
            print(f"Error: {shortage}", file=sys.stderr)  # there may be no memory left to import anything
            sys.exit(1)
        if not isinstance(error, MacgraphError | OSError):
            raise
        from macgraph.cli.terminal import say
        from macgraph.state.review import Paused

        say(str(error) if isinstance(error, Paused) else f"Error: {error}")
        sys.exit(3 if isinstance(error, Paused) else 2 if isinstance(error, InputError) else 1)
