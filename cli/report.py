from pathlib import Path
from typing import Annotated

from typer import Option

from macgraph.cli import options as o


def report(
    run: o.Run,
    out: Annotated[Path | None, Option(help="Where to write the page. [RUN/report.html]", metavar="FILE")] = None,
    no_text: Annotated[bool, Option("--no-text", help="Leave out all document text.")] = False,
) -> None:
    """Write one HTML page with a run's rules and their evidence. It calls no model."""
    from macgraph import Run

    print(Run(run).report(out, with_text=not no_text))
