"""A job that puts a vault's values back into documents."""

import os
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

from macgraph.documents.outputs import OutputRecord, build_output
from macgraph.documents.records.fields import Fields
from macgraph.documents.sources import Source
from macgraph.engine.redacted_files import WithheldError
from macgraph.engine.rewriters import Restoring
from macgraph.engine.vault.vault import Vault
from macgraph.jobs.job import check_outside, open_for_rewriting
from macgraph.jobs.job_folder import open_job_folder
from macgraph.jobs.publishing import check_output_free, publish_output
from macgraph.jobs.redacted_records import RedactedRecords


def restore_documents(documents: Source, out: str | os.PathLike[str], vault: Vault) -> dict[str, Any]:
    source = open_for_rewriting(documents, out, kept := Fields(()), restores=True)
    check_outside(output := build_output(out, source, True), documents)
    records = RedactedRecords(source, output, Restoring(vault), kept)
    result: dict[str, Any] = {"out": os.fspath(out), "written": 0, "withheld": records.unread}

    def restore() -> Iterator[OutputRecord]:
        for example in records.examples():
            try:
                written = records.written(example, None)
            except WithheldError as cause:
                records.unread.append({"id": example.id, "cause": str(cause)})
                continue
            yield written
            result["written"] += 1

    with open_job_folder(output.path) if output.path else nullcontext() as job:
        if output.path and job:
            check_output_free(output.path, job)
        output.write(restore(), job.scratch if job else None)
        if output.path and job:
            place = publish_output(output.path, job, result["written"], is_whole=not records.unread)
            result["out"] = result["out"] if place == output.path else place and str(place)
    return result | {"warnings": source.warnings(), "left_out": records.left_out}
