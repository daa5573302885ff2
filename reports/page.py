"""One self-contained HTML page about a run, for the person who signs it off."""

import json
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from macgraph.learning.split import read_splits
from macgraph.reports.charts import plot_curve, plot_tradeoff
from macgraph.reports.doubtful_labels import find_doubtful_labels
from macgraph.reports.highlights import Piece, split_highlights
from macgraph.reports.results import describe_agreement, format_figures
from macgraph.reports.text import reveal_invisible
from macgraph.rules.files import read_unverified
from macgraph.rules.pattern.builtin import measure_coverage
from macgraph.rules.verification import matches_run, rebuild_constitution
from macgraph.state.errors import InputError
from macgraph.state.evidence import Evidence
from macgraph.state.example import Example, Json
from macgraph.state.inference import describe_combination
from macgraph.state.rules import definition_of, is_built_in
from macgraph.state.settings import Settings
from macgraph.store.calls import CallRecord
from macgraph.store.run_folder import RunFolder
from macgraph.tasks.registry import build_task

MAX_DOCUMENTS, MAX_DOUBTS = 100, 30

TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["visible"] = reveal_invisible
TEMPLATES.globals.update(is_built_in=is_built_in, definition_of=definition_of)


@dataclass(frozen=True)
class _Document:
    id: str
    pieces: list[Piece]

    def count(self, *kinds: str) -> int:
        return sum(piece.kind in kinds for piece in self.pieces)


def render_report_page(folder: RunFolder, with_text: bool) -> str:
    manifest, evidence = folder.manifest(), folder.evidence()
    data, steps = read_splits(folder, manifest), folder.journal.steps()
    split = "test" if "test" in evidence["scores"] else "validation"
    examples, has_spans = data.test if split == "test" else data.val, manifest.settings.task == "spans"
    documents = _list_documents(evidence, split, examples) if with_text and has_spans else []
    answers = _list_answers(evidence, split, examples, manifest.settings) if with_text and not has_spans else []
    scores = evidence["scores"].get(split)
    doubts = find_doubtful_labels([*data.train, *data.val, *data.test])
    with closing(CallRecord(folder.calls_file)) as record:
        usage = record.usage()
    return TEMPLATES.get_template("page.jinja").render(
        name=folder.path.resolve().name,
        with_text=with_text,
        manifest=manifest,
        summary=folder.summary(),
        file_differs=_is_file_edited(folder),
        unverified=rebuild_constitution(folder).unverified,
        sign_off=folder.sign_off(),
        evidence=evidence,
        combination=describe_combination(evidence["combination"]),
        split=split,
        scores=scores,
        agreement=describe_agreement(evidence["agreement"]) if "agreement" in evidence else None,
        by_model=any(example.is_model_labelled for example in data.train),
        metric=scores["after"]["metric"] if scores else evidence.get("agreement", {}).get("metric", "score"),
        figures=[format_figures(scores[side]) for side in ("before", "after")] if scores else [],
        has_spans=has_spans,
        answers=answers[:MAX_DOCUMENTS],
        answer_count=len(answers),
        data=data,
        accepted=[step for step in steps if step["verdict"] == "accepted" and step["version"] <= evidence["version"]],
        tradeoff=plot_tradeoff(evidence),
        curve=plot_curve(steps),
        documents=documents[:MAX_DOCUMENTS],
        document_count=len(documents),
        doubts=doubts[:MAX_DOUBTS] if with_text else [],
        doubt_count=len(doubts),
        identifiers=measure_coverage([*data.train, *data.val, *data.test]) if manifest.settings.learns_patterns else [],
        decisions=folder.audit_log(),
        usage=usage,
    )


def _is_file_edited(folder: RunFolder) -> bool:
    try:
        return not matches_run(read_unverified(folder.constitution_file), folder)
    except InputError:  # removed, or no longer a constitution
        return True


def _list_documents(evidence: Evidence, split: str, examples: list[Example]) -> list[_Document]:
    """The documents with their highlights, those with most misses first."""
    numbers = {entry["rule"]["id"]: number for number, entry in enumerate(evidence["rules"], 1)}
    marks = evidence["marks"].get(split, {})
    documents = [_Document(e.id, split_highlights(e, marks[e.id], numbers)) for e in examples if e.id in marks]
    return sorted(documents, key=lambda shown: (-shown.count("miss"), -shown.count("false-alarm", "inexact")))


def _list_answers(evidence: Evidence, split: str, examples: list[Example], settings: Settings) -> list[dict[str, Json]]:
    """The examples with their answers, the wrong ones first."""
    given, task = evidence["marks"].get(split, {}), build_task(settings)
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
