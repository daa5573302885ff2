"""The concept extractor, and the Expand step, which asks for what it left out."""

from macgraph.models.replies import object_schema
from macgraph.probing.agents import Query, ask_probe_agent, require_text
from macgraph.probing.atomic import find_concept, split_words
from macgraph.probing.session import ProbeSession
from macgraph.probing.traces import EditTrace
from macgraph.state.endpoints import ProbeRole
from macgraph.state.example import Json
from macgraph.state.probe import ProbeState
from macgraph.state.run import Update

MAX_CONCEPTS = 4  # of each sort, in one reply
_LIST = {"type": "array", "items": {"type": "string"}, "maxItems": MAX_CONCEPTS}
_SCHEMA = object_schema(explicit=_LIST, implicit=_LIST)


def extract(state: ProbeState, session: ProbeSession) -> Update:
    return _add_concepts("extractor", session.folder.traces(state["wave"]), session)


def expand(state: ProbeState, session: ProbeSession) -> Update:
    return _add_concepts("expander", session.folder.traces(state["wave"]), session)


def _add_concepts(role: ProbeRole, traces: list[EditTrace], session: ProbeSession) -> Update:
    """Ask for each trace's concepts. The call is greedy and sees no strategies, so seeds and arms share it."""
    if role == "expander":  # from the recorded replies, so that a second pass asks the same
        _add_concepts("extractor", traces, session)
    questions = [Query({"prompt": t.before, "concepts": ", ".join(t.explicit + t.implicit)}, _SCHEMA) for t in traces]
    replies = ask_probe_agent(role, questions, session, _parse_concepts)
    for (trace, start), found in zip(session.with_starts(traces), replies, strict=True):
        explicit, implicit = found or ([], [])
        if role == "expander":
            explicit, implicit = trace.explicit + explicit, trace.implicit + implicit
        places = [place for concept in explicit if (place := find_concept(concept, trace.before))]
        present = [trace.before[first:last] for first, last in places]
        trace.explicit = [c for c in dict.fromkeys(present) if _can_change(c, trace.before, start)]
        trace.implicit = list(dict.fromkeys(implicit))
    session.folder.save(traces)
    return {}


def _can_change(concept: str, prompt: str, start: EditTrace) -> bool:
    labelled = {word for span in start.spans for word in split_words(start.prompt[span.start : span.end])}
    return split_words(concept, prompt) != split_words(prompt, prompt) and labelled.isdisjoint(split_words(concept))


def _parse_concepts(reply: Json) -> tuple[list[str], list[str]]:
    explicit, implicit = reply["explicit"], reply["implicit"]
    if not (isinstance(explicit, list) and isinstance(implicit, list)):
        raise ValueError("no lists")
    explicit, implicit = ([require_text(c) for c in concepts if c] for concepts in (explicit, implicit))
    return explicit[:MAX_CONCEPTS], implicit[:MAX_CONCEPTS]
