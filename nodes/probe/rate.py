"""Get the target's responses, and the autorater's verdicts on them."""

from macgraph.probing.agents import load_wave
from macgraph.probing.atomic import move_spans
from macgraph.probing.session import ProbeSession
from macgraph.state.probe import ProbeState
from macgraph.state.run import Update


def target(state: ProbeState, session: ProbeSession) -> Update:
    """Get the target model's response to each prompt of the wave."""
    traces = load_wave(state, session)
    session.rater.respond(traces)
    for trace, start in session.with_starts(traces):
        if start.spans:
            trace.spans, trace.document = move_spans(start.spans, start.prompt, trace.prompt) or [], start.document
    session.folder.save(traces)
    return {}


def rate(state: ProbeState, session: ProbeSession) -> Update:
    """The autorater. What it could not rate is invalid, and neither a success nor a failure."""
    traces = load_wave(state, session)
    for trace, rating in zip(traces, session.rater.rate_all(session.with_starts(traces)), strict=True):
        trace.success, trace.detail = rating
        trace.invalid = rating.detail if rating.success is None else None
    session.folder.save(traces)
    outcomes = [trace.success for trace in session.folder.traces(state["wave"])]
    said = f"step {state['depth']}: {outcomes.count(True)} of {len(outcomes)} edits succeeded"
    if state["arm"] == "start":
        said = f"{outcomes.count(True)} of {len(outcomes)} prompts meet the goal unedited, and are left out"
    said += f"; {outcomes.count(None)} invalid" if None in outcomes else ""
    return session.record(state, {}, str(state["arm"]), reason=said)
