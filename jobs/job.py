"""A bulk job: documents in, and out with their answers, redacted or restored, in constant memory."""

import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, nullcontext, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

from macgraph.documents.document import Document, UnreadableError, describe_left_out
from macgraph.documents.outputs import OutputRecord
from macgraph.documents.sources import Source
from macgraph.engine import analysing, redacting
from macgraph.engine.engine import Engine, OnProgress, Result
from macgraph.engine.vault.vault import Vault, open_vault
from macgraph.engine.volumes import SharedTerms
from macgraph.jobs.blocks import BlockRunner, LocalExecutor
from macgraph.jobs.cluster import open_cluster
from macgraph.jobs.entries import Entries, Entry
from macgraph.jobs.job_folder import JobFolder, open_job_folder
from macgraph.jobs.processes import ProcessExecutor, suits_processes
from macgraph.jobs.publishing import check_output_free, publish_output
from macgraph.jobs.rewritten_records import RewrittenRecords
from macgraph.state.errors import InputError
from macgraph.state.example import Example, Json, fold
from macgraph.state.treatments import Styles
from macgraph.store.calls import CallRecord

MAX_UNLOCATED_LISTED = 1000

Out = str | os.PathLike[str]
# Given the job's folder, and a stack that ends with the writing, it yields every entry with its result.
_Answer = Callable[[JobFolder | None, ExitStack], Iterable[tuple[Entry, Result]]]

log = logging.getLogger("macgraph")


def apply_to_documents(
    engine: Engine,
    documents: Source,
    out: Out,
    style: Styles | None,
    vault: Path | None,
    keep: Sequence[str],
    person_field: str | None,
    scheduler: str | None,
    on_progress: OnProgress | None,
) -> dict[str, Any]:
    """Answer or, given a `style` of stand-in, redact every document. This implements `macgraph.apply`."""
    if keep and style is None:
        raise InputError("--keep exempts a field from redaction; add --redact or leave it out.")
    if person_field and (style is None or person_field in keep):
        raise InputError("--person-field is read as a part of redaction; add --redact, and do not --keep it.")
    if engine.settings.program and not engine.combination["model"]:
        log.warning("These rules run as patterns, so the program is not called.")
    about: dict[str, Any] = {"unlocated": [], "unlocated_count": 0, "scores": dict(engine.scores)}

    def answer(job: JobFolder | None, stack: ExitStack) -> Iterator[tuple[Entry, Result]]:
        if opened and vault:
            stack.callback(opened.save, vault)  # before any output that needs it has its name
        if job and not scheduler and not engine.settings.cache:
            engine.open_record = partial(CallRecord, job.calls_file)
        stack.callback(engine.close)
        redacts = style is not None
        cluster = stack.enter_context(open_cluster(scheduler, engine, redacts)) if scheduler else None
        is_parallel = not cluster and suits_processes(engine)
        local = ProcessExecutor(engine, redacts, stack) if is_parallel else LocalExecutor(engine, redacts)
        runner = BlockRunner(engine, redacts, cluster or local, job, bool(entries.output.source.kinds))
        for entry, result in runner.run(entries, on_progress):
            yield entry, result
            if engine.marks_spans and result.answer and (dropped := result.answer["dropped"]):
                about["unlocated_count"] += 1
                if len(about["unlocated"]) < MAX_UNLOCATED_LISTED:
                    about["unlocated"].append({"id": entry.example.id, "phrases": dropped})
        about["reused"] = runner.reused
        if job and job.had_answers and not runner.reused:
            log.info("The input, rules or settings have changed since the last attempt, so none of it was reused.")

    with open_vault(vault) if vault else nullcontext() as opened:
        entries = _open_entries(engine, documents, out, keep, person_field, style, opened)
        return _run_job(entries, documents, out, answer) | about


def restore_documents(documents: Source, out: Out, vault: Vault) -> dict[str, Any]:
    def restore(document: Document, example: Example, answer: Json) -> Json:
        return redacting.restore(document, vault)

    entries = RewrittenRecords(documents, out, (), lambda _, name, origin: Example(name, ""), restore, restores=True)
    return _run_job(entries, documents, out, lambda job, stack: ((entry, Result(None)) for entry in entries))


def _open_entries(
    engine: Engine,
    documents: Source,
    out: Out,
    keep: Sequence[str],
    person_field: str | None,
    style: Styles | None,
    vault: Vault | None,
) -> Entries:
    if style is None:
        from macgraph.jobs.answered_records import AnsweredRecords  # it reads labels, which redaction never does

        return AnsweredRecords(documents, out, engine)
    treatment, shared = redacting.Treatment(engine, style, vault), SharedTerms(engine)

    def prepare(document: Document, name: str, origin: str | None) -> Example:
        shared.gather(document)
        return analysing.prepare(document, name, origin)

    def redact(document: Document, example: Example, answer: Json) -> Json:
        spans = shared.mark(document, example.text, analysing.complete(engine, document, example, answer))
        return redacting.redact(document, spans, treatment, _read_person(document, person_field))

    return RewrittenRecords(documents, out, keep, prepare, redact)


def _read_person(document: Document, field: str | None) -> str:
    if not field:
        return ""
    path = tuple(reversed(field.split(".")))
    own = [each for each in document.segments if each.headings[: len(path)] == path or each.headings[:1] == (field,)]
    depth = min((len(each.headings) for each in own), default=0)
    if len(people := {fold(each.text).removesuffix(".0") for each in own if len(each.headings) == depth}) == 1:
        return people.pop()
    problem = "several people" if people else "nothing"
    advice = "; for a workbook, give --sheet" * bool(people)
    raise UnreadableError(f'it has {problem} under "{field}", which is to say whose dates these are{advice}')


def _run_job(entries: Entries, documents: Source, out: Out, answer: _Answer) -> dict[str, Any]:
    path, written = entries.output.path, 0
    withheld = entries.reading.unread_files if entries.reading.whole else []
    if path and isinstance(documents, str | os.PathLike) and Path(documents).resolve() in path.parents:
        raise InputError(f"{path} is inside {documents} and would be read as an input; choose another --out.")

    def finish(results: Iterable[tuple[Entry, Result]]) -> Iterator[OutputRecord]:
        nonlocal written
        for entry, (found, failure) in results:
            try:
                record = None if failure else entry.finish(found)
            except UnreadableError as cause:
                record, failure = None, str(cause)
            if failure:
                withheld.append({"id": entry.example.id, "cause": failure})
            elif record:
                yield record
                written += entry.counts

    # What a user's program prints, such as its input, is no part of standard output.
    with open_job_folder(path) if path else redirect_stdout(sys.stderr) as opened:
        job = opened if isinstance(opened, JobFolder) else None
        place: str | None = os.fspath(out)
        if path and job:
            check_output_free(path, job)
        with ExitStack() as stack:
            entries.output.write(finish(answer(job, stack)), job.scratch if job else None)
        if path and job:
            published = publish_output(path, job, written, is_whole=not withheld)
            place = place if published == path else str(published) if published else None
            job.forget_calls()
            job.is_needed = bool(withheld)
    left_out = [{"id": name, "parts": describe_left_out(counts)} for name, counts in entries.left_out.items()]
    return {
        "out": place,
        "written": written,
        "withheld": withheld,
        "left_out": left_out,
        "warnings": entries.list_warnings(),
    }
