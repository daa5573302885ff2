from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from macgraph.cli import options as o

_Format = Annotated[
    Literal["markdown", "prompt", "langchain"], Option(help="`prompt` is the exact request, with its schema.")
]
_Out = Annotated[Path | None, Option(help="Where to write. [standard output]", metavar="FILE", show_default=False)]


def export(constitution: o.Rules, format: _Format = "markdown", out: _Out = None) -> None:
    """Write the rules as Markdown, as a request to a model, or as a LangChain prompt."""
    import macgraph
    from macgraph.cli.terminal import say
    from macgraph.reports.text import reveal_invisible

    to_file = out if str(out) != "-" else None
    exported = macgraph.export(constitution, format, out=to_file)
    if to_file:
        say(f"Wrote {to_file}.")
    else:
        print(reveal_invisible(exported) if format == "markdown" else exported, end="")
