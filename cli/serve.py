import os
from typing import Annotated

from typer import Context, Option

from macgraph.cli import options as o


@o.with_options(o.MODEL, o.CALLS, o.RETRIEVAL, o.LISTS)
def serve(
    context: Context,
    constitution: o.Rules,
    host: Annotated[str, Option(help="Any address but loopback needs a token in MACGRAPH_TOKEN.")] = "127.0.0.1",
    port: o.Port = 8321,
    max_bytes: Annotated[int, Option(help="The largest request.", min=1)] = 1_000_000,
    typed: o.Typed = None,
    examples: o.Examples = None,
) -> None:
    """Find, redact and restore over HTTP."""
    from macgraph import load
    from macgraph.cli.terminal import say
    from macgraph.web.hosting import host_app
    from macgraph.web.service import TOKEN_VARIABLE, build_service

    with load(constitution, examples=examples, **o.read_settings(context)) as rules:
        app = build_service(rules, host, os.environ.get(TOKEN_VARIABLE), max_bytes)
        if rules.engine.is_self_contained:  # or the first client would wait for an encoder's download
            rules.invoke("Ready.")
        host_app(app, host, port, lambda address: say(f"Serving on {address}, described at {address}/docs"))
