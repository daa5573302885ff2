"""A bulk job: documents in, answers or redacted texts out, in constant memory."""

import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, nullcontext, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

from macgraph.documents.outputs import Output, OutputRecord, build_output
from macgraph.documents.records.fields import Fields
from macgraph.documents.registry import ADAPTERS
from macgraph.documents.sources import Source
from macgraph.engine.applier import Applier, OnProgress
from macgraph.engine.redacted_files import WithheldError
from macgraph.engine.rewriters import Redaction
from macgraph.engine.treatments.stand_ins import Style
from macgraph.engine.vault.vault import open_vault
from macgraph.jobs.answered_records import AnsweredRecords
from macgraph.jobs.blocks import BlockRunner, LocalExecutor
from macgraph.jobs.cluster import open_cluster
from macgraph.jobs.job_folder import open_job_folder
from macgraph.jobs.processes import ProcessExecutor, suits_processes
from macgraph.jobs.publishing import check_output_free, publish_output
from macgraph.jobs.redacted_records import RedactedRecords
from macgraph.labels import texts as reading
from macgraph.state.errors import InputError
from macgraph.store.calls import CallRecord

MAX_UNLOCATED_LISTED = 1000

Records = AnsweredRecords | RedactedRecords

log = logging.getLogger("macgraph")


def run_job(
    applier: Applier,
    documents: Source,
    out: str | os.PathLike[str],
    style: Style | None,
    vault: Path | None,
    keep: Sequence[str],
    scheduler: str | None,
    on_progress: OnProgress | None,
) -> dict[str, Any]:
    """Answer or, given a `style` of stand-in, redact every document. This implements `macgraph.apply`."""
    with open_vault(vault) if vault else nullcontext() as opened:
        redaction = Redaction(applier.stored, style, opened) if style else None
        save = partial(opened.save, vault) if opened and vault else lambda: None
        return _run_job(applier, documents, out, redaction, keep, scheduler, on_progress, save)


def open_for_rewriting(
    documents: Source, out: str | os.PathLike[str], kept: Fields, restores: bool = False
) -> reading.Documents:
    is_workbook = Path(out).suffix.lower() in ADAPTERS["xlsx"].suffixes
    return reading.open_documents(
        documents, whole=True, rewrites_workbook=is_workbook, is_kept=kept.include_key, restores=restores
    )


def check_outside(output: Output, documents: Source) -> None:
    if output.path and isinstance(documents, str | os.PathLike) and Path(documents).resolve() in output.path.parents:
        raise InputError(f"{output.path} is inside {documents} and would be read as an input; choose another --out.")


def _run_job(
    applier: Applier,
    documents: Source,
    out: str | os.PathLike[str],
    redaction: Redaction | None,
    keep: Sequence[str],
    scheduler: str | None,
    on_progress: OnProgress | None,
    save_vault: Callable[[], None],
) -> dict[str, Any]:
    redact, kept = redaction is not None, Fields([keep] if isinstance(keep, str) else keep)
    if keep and not redact:
        raise InputError("--keep exempts a field from redaction; add --redact or leave it out.")
    applier = applier.with_options(redacts=True) if redact else applier
    source = open_for_rewriting(documents, out, kept) if redact else reading.open_documents(documents)
    check_outside(output := build_output(out, source, redact), documents)
    if applier.options.get("program") and not applier.plan.combination["model"]:
        log.warning("These rules run as patterns, so the program is not called.")
    records: Records = (
        RedactedRecords(source, output, redaction, kept)
        if redaction
        else AnsweredRecords(source, output, applier.stored, applier.task.present)
    )
    result: dict[str, Any] = {"out": os.fspath(out), "written": 0, "withheld": []}
    result |= {"unlocated": [], "unlocated_count": 0}

    with ExitStack() as stack:
        if not output.path:  # what a user's program prints, such as its input, is no part of the output
            stack.enter_context(redirect_stdout(sys.stderr))
        job = stack.enter_context(open_job_folder(output.path)) if output.path else None
        if output.path and job:
            check_output_free(output.path, job)
        if job and not scheduler and not applier.options.get("cache"):
            applier.open_record = partial(CallRecord, job.calls_file)
        stack.callback(applier.close)
        cluster = stack.enter_context(open_cluster(scheduler, applier)) if scheduler else None
        local = ProcessExecutor(applier, stack) if not cluster and suits_processes(applier) else LocalExecutor(applier)
        runner = BlockRunner(applier, cluster or local, job, bool(source.kinds))
        written = _answer_records(source, applier, runner, records, result, on_progress)
        try:
            output.write(written, job.scratch if job else None)
        finally:
            save_vault()  # before any output that needs it has its name
        applier.close()
        result["withheld"] += records.unread
        if output.path and job:
            place = publish_output(output.path, job, result["written"], is_whole=not result["withheld"])
            result["out"] = result["out"] if place == output.path else place and str(place)
            job.forget_calls()
            job.is_needed = bool(result["withheld"])
            if job.had_answers and not runner.reused:
                log.info("The input, rules or settings have changed since the last attempt, so none of it was reused.")
    warnings = [*source.warnings(), *records.warnings()]
    return result | {
        "reused": runner.reused,
        "warnings": warnings,
        "left_out": records.left_out,
        "scores": dict(applier.plan.scores),
    }


def _answer_records(
    source: reading.Documents,
    applier: Applier,
    runner: BlockRunner,
    records: Records,
    result: dict[str, Any],
    on_progress: OnProgress | None,
) -> Iterator[OutputRecord]:
    """The documents that got an answer. What became of each is tallied in `result`."""
    for batch in runner.batches(records.examples()):
        for example, (answer, failure) in batch:
            if failure:
                result["withheld"].append({"id": example.id, "cause": failure})
                records.skip()
                continue
            try:
                written = records.written(example, answer)
            except WithheldError as cause:
                result["withheld"].append({"id": example.id, "cause": str(cause)})
                continue
            yield written
            result["written"] += 1
            if applier.stored.task == "spans" and answer["dropped"]:
                result["unlocated_count"] += 1
                if len(result["unlocated"]) < MAX_UNLOCATED_LISTED:
                    result["unlocated"].append({"id": example.id, "phrases": answer["dropped"]})
        if on_progress:
            share = source.share_read()
            on_progress(result["written"] + len(result["withheld"]), round(runner.read / share) if share else 0)
