"""The surrogate classifier predicts the autorater from the constitution, so that learning costs no target call."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from macgraph.engine.annotating.annotator import RESAMPLE_TEMPERATURE, RESAMPLES
from macgraph.models.replies import object_schema
from macgraph.probing.agents import Query, ask_probe_agent
from macgraph.probing.session import ProbeSession
from macgraph.probing.traces import EditTrace
from macgraph.state.example import Json
from macgraph.state.probe import ProbeState, Strategy
from macgraph.state.run import Update


@dataclass(frozen=True)
class Prediction:
    trace: EditTrace
    strategy: Strategy | None  # the one that it went by
    is_right: bool


def predict_outcomes(
    strategies: list[Strategy], traces: Sequence[EditTrace], session: ProbeSession
) -> list[Prediction]:
    """The surrogate's prediction for each trace that got a usable reply."""
    listed = "\n".join(f"{n}. {s['kind'].title()}: {s['text']}" for n, s in enumerate(strategies, 1))
    numbers = {"type": "integer", "enum": list(range(len(strategies) + 1))}
    schema = object_schema(strategy=numbers, success={"type": "boolean"})

    def read(reply: Json) -> tuple[Strategy | None, bool]:
        if not isinstance(reply["success"], bool):
            raise ValueError("no verdict")
        return dict(enumerate(strategies, 1)).get(reply.get("strategy")), reply["success"]

    questions = [Query({"strategies": listed, "prompt": t.before, "edit": str(t.edit)}, schema) for t in traces]
    replies = ask_probe_agent("surrogate", questions, session, read)
    for sample in range(1, RESAMPLES + 1):
        unusable = [n for n, reply in enumerate(replies) if reply is None]
        again = [replace(questions[n], temperature=RESAMPLE_TEMPERATURE, sample=sample) for n in unusable]
        for n, reply in zip(unusable, ask_probe_agent("surrogate", again, session, read), strict=True):
            replies[n] = reply
    answers = zip(traces, replies, strict=True)
    return [Prediction(trace, answer[0], answer[1] == trace.success) for trace, answer in answers if answer]


def measure_accuracy(strategies: list[Strategy], traces: Sequence[EditTrace], session: ProbeSession) -> float | None:
    """The surrogate's accuracy in percent; None unless every reply was usable, as the rest would be unbalanced."""
    made = predict_outcomes(strategies, traces, session)
    is_whole = made and len(made) == len(traces)
    return round(100 * sum(prediction.is_right for prediction in made) / len(made), 1) if is_whole else None


def select(state: ProbeState, session: ProbeSession) -> Update:
    """Keep the candidate that the surrogate does best with on validation. The current one stays unless it is beaten."""
    val, best = session.splits.val, state["strategies"]
    score = state["accuracy"] if state["epoch"] else measure_accuracy(best, val, session)
    for candidate in state["candidates"]:
        if (theirs := measure_accuracy(candidate, val, session)) is not None and theirs > (score or 0):
            best, score = candidate, theirs
    is_new = best != state["strategies"]
    update = {"strategies": best, "accuracy": score, "candidates": [], "version": state["version"] + is_new}
    if score is None:
        return session.record(state, update, "drafted", reason=_explain_no_score(val, "validation"))
    if is_new or not state["epoch"]:
        return session.record(state, update, "best", score=score)
    return session.record(state, update, "not best", reason=f"{len(state['candidates'])} candidate(s) scored no higher")


def score(state: ProbeState, session: ProbeSession) -> Update:
    """Measure the surrogate's accuracy on the test traces, which steer no choice."""
    test = session.splits.test
    before, after = (measure_accuracy(each, test, session) for each in (state["first"], state["strategies"]))
    figures = {"before": before, "after": after, "traces": len(test)}
    scored = f"surrogate accuracy {before} -> {after} on {len(test)} test traces"
    reason = _explain_no_score(test, "test") if None in (before, after) else scored
    return session.record(state, {"surrogate": figures}, "learned", reason=reason)


def _explain_no_score(traces: Sequence[EditTrace], split: str) -> str:
    cause = "some replies were unusable" if traces else "those need both a success and a failure"
    return f"not scored on {split} traces, because {cause}"
