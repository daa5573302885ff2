from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from macgraph.cli import options as o
from macgraph.state.errors import ModelError


def apply(
    context: Context,
    constitution: o.Rules,
    documents: Annotated[Path, Argument(metavar="INPUT", help='JSON Lines, each with a "text".')],
    out: Annotated[Path, Option(help="Where to write JSON Lines.", metavar="FILE")],
    redact: Annotated[bool, Option("--redact", help="Write the text with [REDACTED] in place of spans.")] = False,
    model: o.Model = None,
    base_url: o.BaseUrl = None,
    api_key_env: o.ApiKeyEnv = None,
    shots: o.Shots = None,
    examples: o.Examples = None,
    retrieval: o.Retrieval = None,
    embedder: o.Embedder = None,
    seed: o.Seed = None,
    cache: o.Cache = None,
    concurrency: o.Concurrency = None,
    timeout: o.Timeout = None,
    retries: o.Retries = None,
    reply_tokens: o.ReplyTokens = None,
    trace: o.Trace = False,
    trace_text: o.TraceText = False,
) -> None:
    """Find or redact private phrases in new documents."""
    import macgraph
    from macgraph.cli.terminal import document_progress, on_ctrl_c, say

    settings = o.settings_from(context) | {"examples": examples, "cache": cache, "trace": o.trace_from(context)}
    with on_ctrl_c(lambda: "The same command carries on from here."), document_progress() as progress:
        result = macgraph.apply(constitution, documents, out=out, redact=redact, on_progress=progress, **settings)
    say(f"Wrote {result['written']} document(s) to {out}.")
    if measured := result["scores"].get("test") or result["scores"].get("validation"):
        say("When learned, these rules had recall {recall} and leaked {leakage}% of private text.".format(**measured))
    if dropped := [document["id"] for document in result["dropped"]]:
        named = ", ".join(dropped[:10]) + ", …" * (len(dropped) > 10)
        say(f"In {len(dropped)} document(s) the model named phrases that are not in the text; check {named}.")
    for withheld in result["withheld"]:
        say(f"Withheld {withheld['id']}: {withheld['cause']}.")
    if result["withheld"]:
        raise ModelError(
            f"{len(result['withheld'])} document(s) got no answer and are not in {out}; try another model."
        )
