"""DSPy's MIPROv2. Its proposer runs as it ships, with replies held to DSPy's own JSON schemas."""

import io
import logging
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

import dspy
from dspy import lm15

from macgraph.evals.peers.harness import Harness, Program
from macgraph.models.limits import BudgetExceededError

FEWEST_CANDIDATES = 6  # as in DSPy's "light" setting
PREPARATION = 0.25  # of the budget, at most, for finding demonstrations
CALLS_TO_PROPOSE = 3  # one instruction

log = logging.getLogger("macgraph")


class _Engine:
    supports_response_schema = True
    supported_params = frozenset({"response_format", "temperature", "max_tokens"})

    def __init__(self, harness: Harness) -> None:
        self._harness = harness

    def complete(self, request: Any) -> Any:
        messages = [("system", str(request.system))] if request.system else []
        messages += [(turn.role, "".join(part.text for part in turn.parts)) for turn in request.messages]
        schema = (request.config.response_format or {}).get("schema")
        text = self._harness.write(messages, schema, request.config.temperature or 1.0)
        return lm15.Response(None, request.model, lm15.Message.assistant([lm15.TextPart(text)]), "stop", lm15.Usage())


class _Adapter(dspy.JSONAdapter):  # type: ignore[misc]
    """The task's own calls go through the harness, with the instruction and demonstrations that DSPy chose."""

    def __init__(self, harness: Harness) -> None:
        super().__init__()
        self._harness = harness
        self._examples = {harness.shown(example): example for example in [*harness.train, *harness.val]}
        self._held_out = set(map(harness.shown, harness.val))
        self._kept_for_trials = (1 - PREPARATION) * harness.meter.calls_left()

    def __call__(self, lm: Any, lm_kwargs: Any, signature: Any, demos: Any, inputs: Any) -> Any:
        if (key := self._harness.answer_key) not in signature.output_fields:
            return super().__call__(lm, lm_kwargs, signature, demos, inputs)
        if inputs["text"] not in self._held_out and self._harness.meter.calls_left() <= self._kept_for_trials:
            raise BudgetExceededError("calls")  # labelled examples fill the places that are left
        [tried] = self._harness.attempts(self.program(signature, demos), [self._examples[inputs["text"]]])
        return [{key: tried.answer, "earned": tried.score}]

    def program(self, signature: Any, demos: Any) -> Program:
        harness = self._harness
        return Program(signature.instructions, [(d["text"], harness.reply_of(d[harness.answer_key])) for d in demos])


def optimise(harness: Harness, demos: bool) -> Program:
    """Run MIPROv2 with more trials than the budget holds. Those that do not fit fail, and cannot win."""
    key, calls = harness.answer_key, harness.meter.calls_left()
    # With demonstrations, there is more to try for each instruction.
    trials = calls // len(harness.val)
    candidates = trials * 2 // 5 if demos else int((1 - PREPARATION) * calls / (len(harness.val) + CALLS_TO_PROPOSE))
    kind = list[str] if key == "phrases" else list[dict[str, Any]]
    signature = dspy.Signature({"text": (str, dspy.InputField()), key: (kind, dspy.OutputField())}, harness.start)
    train, val = (
        [dspy.Example(text=harness.shown(e), **{key: harness.right_answer(e)}).with_inputs("text") for e in examples]
        for examples in (harness.train, harness.val)
    )
    adapter, model = _Adapter(harness), dspy.BaseLM("model", cache=False, num_retries=0, engine=_Engine(harness))
    logging.getLogger("dspy").setLevel(logging.CRITICAL)
    with dspy.context(lm=model, adapter=adapter), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        optimiser = dspy.MIPROv2(
            lambda example, prediction, trace=None: prediction.earned,
            auto=None,
            num_candidates=max(FEWEST_CANDIDATES, candidates),
            num_threads=harness.width,
            max_errors=10**9,
            metric_threshold=1.0,  # or any reply that is partly right would become a demonstration
            seed=harness.seed,
            **({} if demos else {"max_bootstrapped_demos": 0, "max_labeled_demos": 0}),
        )
        best = dspy.Predict(signature)
        try:
            best = optimiser.compile(best, trainset=train, valset=val, num_trials=3 * trials, minibatch=False)
        except Exception:  # DSPy wraps what its engine raises
            if harness.meter.calls_left():
                raise
            log.warning("MIPROv2 ran out of calls before it had chosen, so its row is the starting instruction.")
    return adapter.program(best.signature, best.demos)
