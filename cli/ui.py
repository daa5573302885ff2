from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from macgraph.cli import options as o


@o.with_options(o.MODEL)
def ui(
    context: Context,
    project: Annotated[Path, Argument(help="The workbench's folder, or one that holds runs.")] = Path("workbench"),
    port: o.Port = 0,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
    kinds: Annotated[str | None, Option(help="The kinds of rule to learn. [pattern,concept]", metavar="KINDS")] = None,
    encoder: o.Encoder = None,
) -> None:
    """Open the workbench in a browser: label, review, sign off and redact."""
    import os
    import secrets
    import webbrowser

    from macgraph.cli.terminal import say
    from macgraph.web.hosting import host_app
    from macgraph.web.workbench.app import build_workbench
    from macgraph.web.workbench.bench import open_workbench

    # Threads that spin while they wait learn ten times slower when the browser takes one of their cores.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    token = secrets.token_urlsafe(24)

    def announce(address: str) -> None:
        say(f"The workbench is at {address}/#token={token}")  # what follows a # is never sent, and so never logged
        if browser:
            webbrowser.open(f"{address}/#token={token}")

    with open_workbench(project, o.read_settings(context)) as bench:
        host_app(build_workbench(bench, token), "127.0.0.1", port, announce)
