"""apply: documents in, answers or redacted texts out, in constant memory."""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

from macgraph._constitution import Constitution, OnProgress, load
from macgraph.applying.answered_records import AnsweredRecords
from macgraph.applying.blocks import Answering, ThisProcess, Workplace
from macgraph.applying.cluster import cluster_at
from macgraph.applying.job_folder import unfinished_beside
from macgraph.applying.publishing import check_free, publish
from macgraph.applying.redacted_records import RedactedRecords
from macgraph.formats.documents import inputs as reading
from macgraph.formats.documents.outputs import STANDARD, Written, output_for
from macgraph.formats.sources import Source
from macgraph.redaction.stand_ins import Style, stand_in_for
from macgraph.rules.files import RuleSource
from macgraph.state.errors import InputError
from macgraph.store.calls import CallRecord
from macgraph.store.targets import check_target

MOST_UNLOCATED_LISTED = 1000

Records = AnsweredRecords | RedactedRecords

log = logging.getLogger("macgraph")


def apply(
    constitution: RuleSource | Constitution,
    documents: Source,
    *,
    out: str | os.PathLike[str],
    redact: bool | Style = False,
    keep: Sequence[str] = (),
    scheduler: str | None = None,
    on_progress: OnProgress | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Write each document with its answer, or redacted, in the form that `out` suggests. See docs/redacting.md.

    `redact` is True, "placeholder", "mask" or "pseudonym". It reads every field but those in `keep`.
    `scheduler` is the address of a Dask scheduler, and `settings` are those of `load`.
    `on_progress` gets the documents done and an estimate of all, or 0 for unknown.

    A document that got no answer is withheld. The result lists those under "withheld", each with its cause.
    "unlocated" lists the first documents for which the model named phrases that are not in the text.
    """
    stand_in = stand_in_for("placeholder" if redact is True else redact) if redact else None
    if keep and not redact:
        raise InputError("--keep exempts a field from redaction; add --redact or leave it out.")
    if os.fspath(out) != STANDARD:
        check_target(Path(out), constitution, documents, settings.get("examples"), settings.get("cache"))
    rules = (
        constitution._reopened(**settings) if isinstance(constitution, Constitution) else load(constitution, **settings)
    )
    if redact and rules._stored.task != "spans":
        raise InputError(f'Rules for the "{rules._stored.task}" task mark no phrases to redact; leave out --redact.')
    rules = rules._reopened(redacts=True) if redact else rules
    source = reading.documents(documents, whole=bool(redact))
    output = output_for(out, source.format, source.delimiter, bool(redact))
    if output.path and isinstance(documents, str | os.PathLike) and Path(documents).resolve() in output.path.parents:
        raise InputError(f"{out} is inside {documents} and would be read as an input; choose another --out.")
    if rules._options.get("program") and not rules._use.combination["model"]:
        log.warning("These rules run as patterns, so the program is not called.")
    records: Records = (
        RedactedRecords(source, output, stand_in, [keep] if isinstance(keep, str) else keep)
        if stand_in
        else AnsweredRecords(source, output, rules._stored, rules._task.present)
    )
    result: dict[str, Any] = {
        "out": os.fspath(out),
        "written": 0,
        "withheld": [],
        "unlocated": [],
        "unlocated_count": 0,
    }

    with ExitStack() as stack:
        if not output.path:  # what a user's program prints, such as its input, is no part of the output
            stack.enter_context(redirect_stdout(sys.stderr))
        unfinished = stack.enter_context(unfinished_beside(output.path)) if output.path else None
        if output.path and unfinished:
            check_free(output.path, unfinished)
        if unfinished and not scheduler and not rules._options.get("cache"):
            rules._keep_calls_in(partial(CallRecord, unfinished.calls_file))
        stack.enter_context(rules)
        workplace: Workplace = stack.enter_context(cluster_at(scheduler, rules)) if scheduler else ThisProcess(rules)
        answering = Answering(rules, workplace, unfinished)
        written = _written(source, rules, answering, records, result, on_progress)
        output.write(written, unfinished.scratch if unfinished else None)
        rules.close()
        result["withheld"] += records.unread
        if output.path and unfinished:
            place = publish(output.path, unfinished, result["written"], is_whole=not result["withheld"])
            result["out"] = result["out"] if place == output.path else place and str(place)
            unfinished.forget_calls()
            unfinished.is_needed = bool(result["withheld"])
            if unfinished.had_answers and not answering.reused:
                log.info("The input, rules or settings have changed since the last attempt, so none of it was reused.")
    warnings = [*source.warnings(), *records.warnings()]
    return result | {"reused": answering.reused, "warnings": warnings, "scores": rules.scores}


def _written(
    source: reading.Documents,
    rules: Constitution,
    answering: Answering,
    records: Records,
    result: dict[str, Any],
    on_progress: OnProgress | None,
) -> Iterator[Written]:
    """The documents that got an answer. What became of each is tallied in `result`."""
    for batch in answering.batches(records.examples()):
        for example, (answer, failure) in batch:
            if failure:
                result["withheld"].append({"id": example.id, "cause": failure})
                records.skip()
                continue
            yield records.written(example, answer)
            result["written"] += 1
            if rules._stored.task == "spans" and answer["dropped"]:
                result["unlocated_count"] += 1
                if len(result["unlocated"]) < MOST_UNLOCATED_LISTED:
                    result["unlocated"].append({"id": example.id, "phrases": answer["dropped"]})
        if on_progress:
            share = source.share_read()
            on_progress(result["written"] + len(result["withheld"]), round(answering.read / share) if share else 0)
