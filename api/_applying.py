"""apply: a file of documents in, a file of answers or redacted texts out."""

import os
from pathlib import Path
from typing import Any

from macgraph._constitution import Constitution, OnProgress, load
from macgraph.readers.dataset import Source, read
from macgraph.readers.rules import RuleSource
from macgraph.state.errors import InputError
from macgraph.state.example import Example
from macgraph.store.files import json_line, remove_scratch_of, writing
from macgraph.store.run_folder import RunFolder
from macgraph.tasks.redaction import redacted


def apply(
    constitution: RuleSource | Constitution,
    documents: Source,
    *,
    out: str | os.PathLike[str],
    redact: bool = False,
    on_progress: OnProgress | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Write each document with its spans, or redacted, as JSON Lines. `settings` are those of `load`.

    A document that got no answer is withheld. The result lists those under "withheld", each with its cause.
    "dropped" lists the documents for which the model named phrases that are not in the text.
    """
    target = Path(out)
    _check_target(target, constitution, documents, settings.get("examples"), settings.get("cache"))
    examples = read(documents, labelled=False).examples
    # Replies are kept beside the output until it is whole, so the same command carries on after a crash.
    unfinished = None if settings.get("cache") else target.with_name(f".{target.name}.calls.sqlite")
    settings["cache"] = unfinished or settings["cache"]
    withheld, dropped = [], []
    opened = (
        constitution._reopened(**settings) if isinstance(constitution, Constitution) else load(constitution, **settings)
    )
    with opened as rules, writing(target) as file:
        for example, answer, failure in rules._answers(examples, on_progress):
            if failure:
                withheld.append({"id": example.id, "cause": failure})
            else:
                file.write(json_line(_record(example, rules._task.present(example.text, answer), redact)))
                if answer["dropped"]:
                    dropped.append({"id": example.id, "phrases": answer["dropped"]})
    remove_scratch_of(target)
    if unfinished:
        unfinished.unlink()
    return {"written": len(examples) - len(withheld), "withheld": withheld, "dropped": dropped, "scores": rules.scores}


def _check_target(target: Path, *inputs: object) -> None:
    for given in inputs:
        if isinstance(given, str | os.PathLike) and Path(given).resolve() == target.resolve():
            raise InputError(f"{target} is also an input and would be overwritten; choose another --out.")
    if RunFolder(target.parent).owns(target):
        raise InputError(f"{target} belongs to a run and would be overwritten; choose another --out.")


def _record(example: Example, spans: list[dict[str, Any]], redact: bool) -> dict[str, Any]:
    others = {key: value for key, value in example.source.items() if str(key).strip().lower() not in ("text", "spans")}
    named = {} if any(str(key).strip().lower() == "id" for key in others) else {"id": example.id}
    if redact:
        return {**named, **others, "text": redacted(example.text, [(span["start"], span["end"]) for span in spans])}
    return {**named, **others, "text": example.text, "spans": spans}
