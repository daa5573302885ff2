from macgraph.probing.agents import load_wave
from macgraph.probing.atomic import move_spans
from macgraph.probing.session import ProbeSession
from macgraph.state.learn import Update
from macgraph.state.probe import ProbeState


def target(state: ProbeState, session: ProbeSession) -> Update:
    """Get the target model's response to each prompt of the wave."""
    traces = load_wave(state, session)
    responses = session.rater.respond([trace.prompt for trace in traces])
    for (trace, start), response in zip(session.with_starts(traces), responses, strict=True):
        trace.response, trace.cut_off, trace.invalid = response.content, response.cut_off, response.failure
        if start.spans:
            trace.spans, trace.document = move_spans(start.spans, start.prompt, trace.prompt) or [], start.document
    session.folder.save(traces)
    return {}
