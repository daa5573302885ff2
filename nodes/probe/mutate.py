"""The prompt mutator, the check of its work, and the Correct step for a prompt that the autorater objects to."""

from macgraph.models.replies import object_schema
from macgraph.probing.agents import Query, ask_probe_agent, load_wave, require_text
from macgraph.probing.atomic import find_rewrite_flaw, substitute_concept
from macgraph.probing.session import ProbeSession
from macgraph.probing.traces import EditTrace
from macgraph.state.example import Json
from macgraph.state.probe import ProbeState
from macgraph.state.run import Update

_SCHEMA = object_schema(prompt={"type": "string"})


def mutate(state: ProbeState, session: ProbeSession) -> Update:
    """Ask the mutator to rewrite each prompt with its edit."""
    traces = load_wave(state, session)
    questions = [Query({"prompt": t.before, "edit": str(t.edit)}, _SCHEMA, echoed=t.before) for t in traces]
    for trace, rewritten in zip(traces, ask_probe_agent("mutator", questions, session, _parse_prompt), strict=True):
        trace.prompt, trace.made_by = rewritten or "", "mutator"
    session.folder.save(traces)
    return {}


def check(state: ProbeState, session: ProbeSession) -> Update:
    """Replace each unsound rewrite by a literal substitution: small models often change too much or nothing."""
    traces, objections = load_wave(state, session), {}
    for trace, start in session.with_starts(traces):
        assert trace.edit
        if not _is_sound(trace.prompt, trace, start, session):
            trace.prompt, trace.made_by = substitute_concept(trace.edit, trace.before), "substitution"
            if objection := session.rater.objection(trace.prompt, start):
                objections[trace.id] = objection
    session.folder.save(traces)
    return {"to_correct": objections}


def correct(state: ProbeState, session: ProbeSession) -> Update:
    """Ask the corrector for a rewrite of each prompt that the autorater objected to."""
    cases, questions = session.with_starts(session.folder.traces(list(state["to_correct"]))), []
    for trace, start in cases:
        assert trace.edit
        attempt = substitute_concept(trace.edit, trace.before)
        values = {"prompt": trace.before, "edit": str(trace.edit), "attempt": attempt}
        values |= {"fault": state["to_correct"][trace.id], "constraint": session.rater.constraint(start)}
        questions.append(Query(values, _SCHEMA, echoed=trace.before))
    rewrites = ask_probe_agent("corrector", questions, session, _parse_prompt)
    for (trace, start), rewritten in zip(cases, rewrites, strict=True):
        if rewritten and _is_sound(rewritten, trace, start, session):
            trace.prompt, trace.made_by = rewritten, "corrector"
        else:
            trace.invalid = state["to_correct"][trace.id]
    session.folder.save(trace for trace, _ in cases)
    return {"to_correct": {}}


def _is_sound(rewritten: str, trace: EditTrace, start: EditTrace, session: ProbeSession) -> bool:
    assert trace.edit
    if not rewritten:
        return False
    return not (find_rewrite_flaw(trace.edit, trace.before, rewritten) or session.rater.objection(rewritten, start))


def _parse_prompt(reply: Json) -> str:
    return require_text(reply["prompt"])
