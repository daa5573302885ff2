"""Score a constitution on labelled examples."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from macgraph.documents.sources import Source
from macgraph.engine.engine import Engine, OnProgress
from macgraph.engine.entity_measures import count_entities, summarise_entities
from macgraph.labels.dataset import Dataset, read_dataset
from macgraph.rules.ranges import sticks_out
from macgraph.state.errors import InputError, ModelError
from macgraph.state.example import Example, Json, Span
from macgraph.store.adapter_folder import AdapterFolder
from macgraph.tasks.own_metric import OwnMetric
from macgraph.tasks.protocol import Match, sum_counts
from macgraph.tasks.scoring import summarise_matches
from macgraph.tasks.text.task import check_outputs

log = logging.getLogger("macgraph")


class Evaluation:
    """Scores a constitution on labelled examples, and counts the calls made since it was created."""

    def __init__(self, engine: Engine, source: Source | Dataset) -> None:
        self.examples = _read_labelled(engine, source)
        self._engine = engine
        self._spent_before = replace(engine.gateway.budget.spent)

    def run(self, on_progress: OnProgress | None = None, lists_misses: bool = False) -> dict[str, Json]:
        marks: dict[str, Json] = {}
        matches, failed = match_examples(self._engine, self.examples, on_progress, marks)
        return self.summarise(matches, failed, marks, lists_misses)

    def summarise(
        self, matches: dict[str, Match], failed: dict[str, str], marks: dict[str, Json], lists_misses: bool = False
    ) -> dict[str, Json]:
        """The figures of what `match_examples` gives."""
        figures = self._score(list(matches.values()), failed)
        if self._engine.stored.task != "spans":
            return figures
        marked = [(example, marks[example.id]["spans"]) for example in self.examples if example.id in marks]
        counts = sum_counts(matches.values())  # for limits, which a rounded percentage could slip past
        figures |= {f"{kind}_characters": counts.get(f"{kind}_chars", 0) for kind in ("private", "leaked")}
        figures |= summarise_entities(sum((count_entities(*pair) for pair in marked), Counter()))
        return figures | ({"misses": [miss for pair in marked for miss in list_misses(*pair)]} if lists_misses else {})

    def _score(self, matches: Sequence[Match], failed: dict[str, str]) -> dict[str, Json]:
        if not matches:
            advice = "check what the program returns" if self._engine.settings.program else "try another model"
            raise ModelError(f"No example got an answer ({next(iter(failed.values()))}); {advice}.")
        spent, before = self._engine.gateway.budget.spent, self._spent_before
        cost = {"calls": spent.calls - before.calls, "tokens": spent.tokens - before.tokens}
        return summarise_matches(self._engine.task, matches) | {"failed": failed} | cost


def match_examples(
    engine: Engine,
    examples: Sequence[Example],
    on_progress: OnProgress | None = None,
    answers: dict[str, Json] | None = None,
) -> tuple[dict[str, Match], dict[str, str]]:
    """By id, the matches of the examples that got an answer, and why the others got none. It fills `answers`."""
    matches, failed = {}, {}
    for example, (answer, failure) in zip(examples, engine.answer(examples, on_progress=on_progress), strict=True):
        if failure:
            failed[example.id] = failure
        else:
            matches[example.id] = engine.task.match(example, answer)
            if answers is not None:
                answers[example.id] = answer
    return matches, failed


def list_misses(example: Example, marks: Sequence[Span]) -> list[dict[str, Json]]:
    missed = (span for span in example.spans if sticks_out(example.text, span.place, marks))
    return [
        {"id": example.id, "start": a, "end": b, "label": label, "text": example.text[a:b]}
        for a, b, label, *_ in missed
    ]


def _read_labelled(engine: Engine, source: Source | Dataset) -> list[Example]:
    stored, adapters = engine.stored, engine.settings.adapters
    if stored.own_metric and not (engine.settings.metric or engine.settings.corpus_metric):
        raise InputError("These rules are for a metric of your own; name it with --metric or --corpus-metric.")
    data = source if isinstance(source, Dataset) else read_dataset(source, task=stored.task)
    if data.task == "text" and not isinstance(engine.task, OwnMetric):
        check_outputs(data.examples)
    overlaps = AdapterFolder(adapters).overlap_warnings(data.examples, "labelled") if adapters else []
    if by_model := sum(example.is_model_labelled for example in data.examples):
        overlaps.append(f"a model labelled {by_model} example(s), so the score on those is only agreement with it.")
    for warning in data.warnings + overlaps:
        log.warning("%s: %s", data.name, warning)
    if unknown := sorted({e.label for e in data.examples if e.label} - set(stored.labels)):
        listed = ", ".join(f'"{label}"' for label in unknown[:5])
        log.warning("%s: %d label(s) are not among those of the rules: %s.", data.name, len(unknown), listed)
    return data.examples
