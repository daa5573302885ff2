import gc
from pathlib import Path
from typing import Annotated, Any, cast, get_args

from typer import Argument, Context, Option

from macgraph.cli import data_options as d
from macgraph.cli import options as o
from macgraph.state.errors import ModelError
from macgraph.state.treatments import OTHERS, DateOrder, Style

MAX_IDS_SHOWN = 10

_Input = Annotated[Path, Argument(metavar="INPUT", help="Records, a table, a text, a document, a folder, or -.")]
_Out = Annotated[str, Option(help="A file, whose ending says its format, a folder/, or -.", metavar="FILE")]
_Redact = Annotated[bool, Option("--redact", help="Write each record with stand-ins for what is marked in any field.")]
_RedactWith = Annotated[
    list[str] | None,
    Option(help=f"Redact with {', '.join(get_args(Style))}. Repeatable, for a label each.", metavar="[LABEL=]STYLE"),
]
_PersonField = Annotated[str | None, Option(help="Move dates alike where this field is the same.", metavar="FIELD")]
_DateOrder = Annotated[DateOrder | None, Option(help="How 03/01/2024 is read when dates move. [by each text]")]
_Keep = Annotated[list[str] | None, Option(help="Leave this field unread and unredacted. Repeatable.", metavar="FIELD")]
_TextColumns = Annotated[
    list[str] | None, Option(help="A column or key with the text. Repeatable. [detected]", metavar="NAME")
]
_Vault = Annotated[Path | None, Option(help="Redact, and keep the values here for `restore`.", metavar="FILE")]
_Scheduler = Annotated[str | None, Option(help="Spread the job over this Dask cluster.", metavar="ADDRESS")]


@o.with_options(o.MODEL, o.CALLS, o.TRACING, o.RETRIEVAL, o.LISTS)
def apply(
    context: Context,
    constitution: o.Rules,
    documents: _Input,
    out: _Out,
    redact: _Redact = False,
    redact_with: _RedactWith = None,
    person_field: _PersonField = None,
    date_order: _DateOrder = None,
    keep: _Keep = None,
    vault: _Vault = None,
    typed: o.Typed = None,
    scheduler: _Scheduler = None,
    data_format: d.Format = None,
    text_column: _TextColumns = None,
    encoding: d.Encoding = None,
    sheet: d.Sheet = None,
    program: o.Program = None,
    adapters: o.Adapters = None,
    examples: o.Examples = None,
    seed: o.Seed = None,
    cache: o.Cache = None,
) -> None:
    """Answer new documents by the rules, or redact them."""
    from macgraph import apply as apply_rules
    from macgraph.cli.terminal import on_ctrl_c, say, show_document_progress

    gc.freeze()  # or the collector would walk through all that was imported, every few thousand documents
    gc.set_threshold(100_000)  # a block of documents is all alive at once, and then all freed
    settings = o.read_settings(context) | {"examples": examples, "cache": cache, "trace": o.read_trace_mode(context)}
    styles = {label or OTHERS: cast(Style, style) for label, _, style in (w.rpartition("=") for w in redact_with or ())}
    advice = "The output is not whole." if out == "-" else "The same command carries on from here."
    with on_ctrl_c(lambda: advice), show_document_progress() as progress:
        result = apply_rules(
            constitution,
            d.build_data_file(documents, context),
            out=out,
            redact=styles or redact,
            person_field=person_field,
            keep=keep or (),
            vault=vault,
            scheduler=scheduler,
            on_progress=progress,
            **settings,
        )
    _report_written(result, out)
    say(_describe_scores(result["scores"], redacting=bool(redact_with or redact or vault)))
    if count := result["unlocated_count"]:
        ids = [each["id"] for each in result["unlocated"][:MAX_IDS_SHOWN]]
        named = ", ".join(ids) + ", …" * (count > MAX_IDS_SHOWN)
        say(f"In {count} document(s) the model named phrases that are not in the text; check {named}.")
    _report_withheld(result, out)


def restore(
    context: Context,
    documents: _Input,
    vault: Annotated[Path, Option(help="The file that `apply --vault` wrote.", metavar="FILE")],
    out: _Out,
    data_format: d.Format = None,
    encoding: d.Encoding = None,
    sheet: d.Sheet = None,
) -> None:
    """Put a vault's values back in place of its stand-ins."""
    from macgraph import restore as restore_documents

    result = restore_documents(d.build_data_file(documents, context), vault=vault, out=out)
    _report_written(result, out)
    _report_withheld(result, out)


def _report_written(result: dict[str, Any], out: str) -> None:
    from macgraph.cli.terminal import say

    for warning in result["warnings"]:
        say(f"Warning: {warning}", "yellow")
    for each in result["left_out"]:
        say(f"Left out of {each['id']}: {'; '.join(each['parts'])}.", "yellow")
    reused = f", {result['reused']} of them answered in an earlier attempt" if result.get("reused") else ""
    place = "standard output" if out == "-" else result["out"]
    say(f"Wrote {result['written']} document(s) to {place}{reused}." if place else "Wrote nothing.")
    if result["out"] not in (out, None):
        say(f"{out} may hold more, and was left as it is.", "yellow")


def _report_withheld(result: dict[str, Any], out: str) -> None:
    from macgraph.cli.terminal import say

    for withheld in result["withheld"]:
        say(f"Withheld {withheld['id']}: {withheld['cause']}.")
    if result["withheld"]:
        remedy = "try those again" if out == "-" else "the same command tries only those again"
        raise ModelError(f"{len(result['withheld'])} document(s) were withheld; {remedy}.")


def _describe_scores(scores: dict[str, Any], redacting: bool) -> str:
    split = "test" if scores.get("test") else "validation"
    if not (figures := scores.get(split)):
        unknown = "recall or leakage" if redacting else "score"
        return f"No {unknown} was measured for these rules as applied here; `macgraph eval` does that on labelled data."
    for_spans = "found {offsets[recall]}% of private mentions and leaked {leakage}% of private text"
    did = for_spans if "leakage" in figures else "had {metric} {score}"
    return f"On {split} data, these rules {did.format(**figures)}."
