"""apply, restore and export."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from macgraph.documents.outputs import STANDARD
from macgraph.documents.sources import Source
from macgraph.engine.engine import OnProgress
from macgraph.engine.exports import ExportFormat, export_constitution
from macgraph.engine.loading import configure, load_engine
from macgraph.engine.vault.vault import Vault
from macgraph.jobs.job import apply_to_documents, restore_documents
from macgraph.rules.files import RuleSource, read_constitution
from macgraph.state.errors import InputError
from macgraph.state.treatments import Styles
from macgraph.store.files import write_atomically
from macgraph.store.targets import check_target

if TYPE_CHECKING:
    from macgraph._constitution import Constitution


def apply(
    constitution: "RuleSource | Constitution",
    documents: Source,
    *,
    out: str | os.PathLike[str],
    redact: bool | Styles = False,
    person_field: str | None = None,
    keep: Sequence[str] = (),
    vault: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
    on_progress: OnProgress | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Write each document with its answer, or redacted, in the form that `out` suggests. See docs/redacting.md.

    `redact` is True, a treatment such as "mask", or one for each label. It reads every field but those in `keep`.
    The dates of records with the same value in `person_field` all move alike.
    `vault` is a file, new or to be added to, with which `restore` can undo the redaction.
    `scheduler` is the address of a Dask scheduler, and `settings` are those of `load`.
    `on_progress` gets the documents done and an estimate of all, or 0 for unknown.

    A document that got no answer is withheld. The result lists those under "withheld", each with its cause.
    "unlocated" lists the first documents for which the model named phrases that are not in the text.
    """
    if os.fspath(out) != STANDARD:
        check_target(Path(out), constitution, documents, settings.get("examples"), settings.get("cache"), vault)
    if vault is not None:
        check_target(Path(vault), constitution, documents, out)
        if isinstance(documents, str | os.PathLike) and Path(documents).resolve() in Path(vault).resolve().parents:
            raise InputError(f"{vault} is inside {documents} and would be read as an input; choose another --vault.")
    loaded = getattr(constitution, "engine", None)
    engine = configure(loaded, **settings) if loaded else load_engine(cast(RuleSource, constitution), **settings)
    style: Styles | None = (
        {} if redact is True or (vault and not redact) else None if redact in (False, None, "") else redact
    )
    keep = [keep] if isinstance(keep, str) else keep
    return apply_to_documents(
        engine, documents, out, style, Path(vault) if vault else None, keep, person_field, scheduler, on_progress
    )


def restore(documents: Source, *, vault: str | os.PathLike[str] | Vault, out: str | os.PathLike[str]) -> dict[str, Any]:
    """Write the documents with a vault's values in place of its stand-ins. Inputs and outputs are those of `apply`."""
    if os.fspath(out) != STANDARD:
        check_target(Path(out), documents, vault)
    return restore_documents(documents, out, vault if isinstance(vault, Vault) else Vault.load(vault, exact=True))


def export(
    constitution: "RuleSource | Constitution",
    format: ExportFormat = "markdown",
    *,
    out: str | os.PathLike[str] | None = None,
) -> str:
    """The rules as Markdown, as the exact request to a model, or as a LangChain prompt. See docs/exporting.md.

    The result is also written to `out`, if that is given. It says what it leaves out, and so does the log.
    """
    loaded = getattr(constitution, "engine", None)
    stored = loaded.stored if loaded else read_constitution(cast(RuleSource, constitution))
    exported = export_constitution(stored, format)
    if out is not None:
        check_target(Path(out), constitution)
        with write_atomically(Path(out)) as file:
            file.write(exported)
    return exported
