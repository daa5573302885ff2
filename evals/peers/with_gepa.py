"""GEPA through an adapter of its own kind, with the textual feedback that it is built to reflect on."""

import logging
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import gepa

from macgraph.evals.peers.harness import BATCH, Attempt, Harness, Program
from macgraph.models.limits import BudgetExceededError
from macgraph.state.example import Example

_PART = "instruction"
QUOTED_CHARS = 3000  # of the examples in one reflection. With answers and feedback, that fits in 4,096 tokens.
IDLE_ITERATIONS = 100  # a run whose calls are all on record would otherwise never end

log = logging.getLogger("macgraph")


class _Adapter:
    propose_new_texts = None

    def __init__(self, harness: Harness) -> None:
        self._harness = harness

    def evaluate(self, batch: list[Example], candidate: dict[str, str], capture_traces: bool = False) -> Any:
        try:
            attempts = self._harness.attempts(Program(candidate[_PART]), batch)
        except BudgetExceededError:  # what could not be tried cannot win
            attempts = [Attempt([], None, 0.0, "")] * len(batch)
        traces = list(zip(batch, attempts, strict=True)) if capture_traces else None
        return gepa.EvaluationBatch([a.answer for a in attempts], [a.score for a in attempts], traces)

    def make_reflective_dataset(
        self, candidate: dict[str, str], eval_batch: Any, components_to_update: list[str]
    ) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        harness = self._harness
        rows = [
            {"Inputs": harness.shown(example), "Outputs": harness.reply_of(tried.answer), "Feedback": tried.feedback}
            for example, tried in eval_batch.trajectories
        ]
        return {_PART: rows}

    def log(self, message: str) -> None:
        log.debug("GEPA: %s", message)


def size_reflection_batch(harness: Harness) -> int:
    """How many examples one reflection quotes."""
    usual_length = fmean(len(harness.shown(example)) for example in harness.train)
    fitting = int(QUOTED_CHARS / usual_length) if harness.has_little_room else BATCH
    return max(1, min(BATCH, len(harness.train), fitting))


def optimise(harness: Harness, iterations: int | None = None) -> Program:
    adapter, calls = _Adapter(harness), harness.meter.calls_left()
    last = iterations or calls + IDLE_ITERATIONS
    batch = size_reflection_batch(harness)

    def is_over(gepa_state: Any) -> bool:
        """Whether to stop, as when a further proposal could not be both tried and validated."""
        is_short = harness.meter.calls_left() < batch + 1 + len(harness.val)
        return is_short or harness.failure is not None or gepa_state.i + 1 >= last

    def reflect(prompt: Any) -> str:
        return harness.write([("user", str(prompt))])

    result: Any = gepa.optimize(
        {_PART: harness.start},
        harness.train,
        harness.val,
        adapter,
        reflection_lm=reflect,
        reflection_minibatch_size=batch,
        stop_callbacks=is_over,
        logger=adapter,
        seed=harness.seed,
    )
    return Program(result.best_candidate[_PART])
