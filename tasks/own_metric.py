"""Any task, scored by the user's own functions."""

import json
import numbers
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from macgraph.models import loop
from macgraph.models.own_code import get_callable_name
from macgraph.state.errors import MetricError
from macgraph.state.example import Example, Json
from macgraph.state.tries import Counts
from macgraph.tasks.protocol import MILLION, UNLABELLED, Match, Task
from macgraph.tasks.whole_text import abbreviate, build_mistake, percent

Metric = Callable[..., Any]

_CASE = "case:"


class OwnMetric:
    """A task with another MATCH and score. All else is the task's own.

    A corpus metric has no counts that add up. So each pair of example and answer is counted under its own name, and
    the score of any sum of counts is the metric of those pairs. Gates and intervals then work as for any task.
    """

    def __init__(self, task: Task, each: Metric | None, corpus: Metric | None, finds_errors: bool = True) -> None:
        self._finds_errors = finds_errors
        self._task, self._each, self._corpus = task, each, corpus
        self.metric = get_callable_name(corpus or each)
        headings = {**task.errors.headings, "low_score": "Scored low"}
        self.errors = replace(task.errors, headings=headings, cost=lambda kind, counts: 1.0, partial_credit=None)
        self._cases: list[tuple[Json, Json]] = []
        self._matches: dict[tuple[Example, str], Match] = {}  # a metric may be a paid judge

    def __getattr__(self, name: str) -> Any:
        return getattr(self._task, name)

    def match(self, example: Example, answer: Json, context_chars: int = 0) -> Match:
        usual, given = self._task.match(example, answer, context_chars), self._task.present(example.text, answer)
        key = example, json.dumps(given, sort_keys=True)
        if key not in self._matches:
            self._matches[key] = self._judge(example, given)
        own = self._matches[key]
        has_feedback = bool(own.counts["own_feedback"])
        errors = own.errors if has_feedback or not own.errors or not usual.errors else usual.errors
        return replace(usual, counts=usual.counts | own.counts, errors=errors)

    def _judge(self, example: Example, given: Json) -> Match:
        record, where = example.record(), f"example {example.id}"
        if self._each:
            score, feedback = _call_metric(self._each, where, record, given)
        elif self._corpus and self._finds_errors:
            score, feedback = _call_metric(self._corpus, where, [record], [given])
        else:  # a correlation, say, has no value for one example
            score, feedback = 1.0, ""
        counts = {"own_examples": 1, "own_points": round(MILLION * score), "own_feedback": int(bool(feedback))}
        if self._corpus:
            self._cases.append((record, given))
            counts[f"{_CASE}{len(self._cases) - 1}"] = 1
        explanation = f"answered {abbreviate(given)}; " + (abbreviate(feedback) or f"scored {score:.2g} of 1")
        return Match(counts, [build_mistake("low_score", UNLABELLED, example, explanation)] if score < 1 else [])

    def score(self, counts: Counts) -> float:
        if not self._corpus:
            return percent(counts.get("own_points", 0), MILLION * counts.get("own_examples", 0))
        counted = sorted((int(key.removeprefix(_CASE)), n) for key, n in counts.items() if key.startswith(_CASE))
        cases = [self._cases[number] for number, times in counted for _ in range(times)]
        if not cases:
            return 0.0
        return 100 * _call_metric(self._corpus, f"{len(cases)} examples", *map(list, zip(*cases, strict=True)))[0]


def _call_metric(metric: Metric, where: str, *arguments: Json) -> tuple[float, str]:
    try:
        result = loop.await_if_needed(metric(*json.loads(json.dumps(arguments))))  # copies, which it may change
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {abbreviate(str(error))}"
        raise MetricError(f"The metric {get_callable_name(metric)} failed on {where} ({cause}); mend it.") from error
    score, feedback = result, None
    if isinstance(result, Mapping):
        score, feedback = result.get("score"), result.get("feedback")
    elif isinstance(result, tuple) and len(result) == 2:
        score, feedback = result
    score = score.item() if getattr(score, "ndim", None) == 0 else score  # NumPy's and PyTorch's scalars
    if not isinstance(score, numbers.Real) or not 0 <= round(float(score), 6) <= 1:
        raise MetricError(
            f"The metric {get_callable_name(metric)} gave {abbreviate(repr(result))} for {where}; "
            "return a number from 0 to 1, or a pair of that and a text."
        )
    return round(float(score), 6), str(feedback or "")
