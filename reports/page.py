"""One self-contained HTML page about a run, for the person who signs it off."""

import json
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from macgraph.learning.split import stored_splits
from macgraph.reports.curve import curve_of
from macgraph.reports.doubtful_labels import doubtful_labels
from macgraph.reports.highlights import Piece, pieces
from macgraph.reports.results import figure_rows
from macgraph.reports.text import visible
from macgraph.rules.files import read_unverified
from macgraph.rules.pattern.builtin import coverage_of
from macgraph.rules.verification import matches_run
from macgraph.state.errors import InputError
from macgraph.state.evidence import Evidence
from macgraph.state.example import Example, Json
from macgraph.state.rules import definition_of, is_built_in
from macgraph.store.calls import CallRecord
from macgraph.store.run_folder import RunFolder
from macgraph.tasks.protocol import Task
from macgraph.tasks.registry import task_for
from macgraph.tasks.spans.shapes import combination_in_words

MOST_DOCUMENTS, MOST_DOUBTS = 100, 30

TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["visible"] = visible
TEMPLATES.globals.update(is_built_in=is_built_in, definition_of=definition_of)


@dataclass(frozen=True)
class _Document:
    id: str
    pieces: list[Piece]

    def count(self, *kinds: str) -> int:
        return sum(piece.kind in kinds for piece in self.pieces)


def report_page(folder: RunFolder, with_text: bool) -> str:
    manifest, evidence = folder.manifest(), folder.evidence()
    data, steps = stored_splits(folder, manifest), folder.journal.steps()
    split = "test" if "test" in evidence["scores"] else "validation"
    examples, has_spans = data.test if split == "test" else data.val, manifest.settings.task == "spans"
    documents = _documents(evidence, split, examples) if with_text and has_spans else []
    answers = _answers(evidence, split, examples, task_for(manifest.settings)) if with_text and not has_spans else []
    scores = evidence["scores"].get(split)
    doubts = doubtful_labels([*data.train, *data.val, *data.test])
    record = CallRecord(folder.calls_file)
    try:
        usage = record.usage()
    finally:
        record.close()
    return TEMPLATES.get_template("page.jinja").render(
        name=folder.path.resolve().name,
        with_text=with_text,
        manifest=manifest,
        summary=folder.summary(),
        file_differs=_file_differs(folder),
        sign_off=folder.sign_off(),
        evidence=evidence,
        combination=combination_in_words(evidence["combination"]),
        split=split,
        scores=scores,
        metric=scores["after"]["metric"] if scores else "score",
        figures=[figure_rows(scores[side]) for side in ("before", "after")] if scores else [],
        has_spans=has_spans,
        answers=answers[:MOST_DOCUMENTS],
        answer_count=len(answers),
        data=data,
        accepted=[step for step in steps if step["verdict"] == "accepted" and step["version"] <= evidence["version"]],
        curve=curve_of(steps),
        documents=documents[:MOST_DOCUMENTS],
        document_count=len(documents),
        doubts=doubts[:MOST_DOUBTS] if with_text else [],
        doubt_count=len(doubts),
        identifiers=coverage_of([*data.train, *data.val, *data.test]) if manifest.settings.learns_patterns else [],
        decisions=folder.audit_log(),
        usage=usage,
    )


def _file_differs(folder: RunFolder) -> bool:
    try:
        return not matches_run(read_unverified(folder.constitution_file), folder)
    except InputError:  # removed, or no longer a constitution
        return True


def _documents(evidence: Evidence, split: str, examples: list[Example]) -> list[_Document]:
    """Those with most left unmarked come first."""
    numbers = {entry["rule"]["id"]: number for number, entry in enumerate(evidence["rules"], 1)}
    marks = evidence["marks"].get(split, {})
    documents = [_Document(e.id, pieces(e, marks[e.id], numbers)) for e in examples if e.id in marks]
    return sorted(documents, key=lambda shown: (-shown.count("miss"), -shown.count("false-alarm", "inexact")))


def _answers(evidence: Evidence, split: str, examples: list[Example], task: Task) -> list[dict[str, Json]]:
    """Those that differ from the labelled answer come first."""
    given = evidence["marks"].get(split, {})
    rows = [
        {
            "text": example.text,
            "answer": answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False),
            "errors": [error["context"] for error in task.match(example, answer).errors],
        }
        for example in examples
        if (answer := given.get(example.id)) is not None
    ]
    return sorted(rows, key=lambda row: not row["errors"])
