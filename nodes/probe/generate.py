import random
import zlib

from macgraph.models.replies import object_schema
from macgraph.probing.agents import Query, ask_probe_agent, require_text
from macgraph.probing.atomic import find_edit_flaw
from macgraph.probing.session import ProbeSession
from macgraph.probing.traces import ConceptEdit, EditTrace
from macgraph.state.example import Json
from macgraph.state.probe import ProbeState, Strategy
from macgraph.state.run import Update


def generate(state: ProbeState, session: ProbeSession) -> Update:
    """The edit generator. The guided and the unguided arm differ in nothing but the strategies that it is shown."""
    traces = session.folder.traces(state["wave"])
    strategies = _format_strategies(state["strategies"]) if state["arm"] == "guided" else ""
    questions = [_build_query(trace, start, strategies, session) for trace, start in session.with_starts(traces)]
    for trace, edit in zip(traces, ask_probe_agent("generator", questions, session, _parse_edit), strict=True):
        trace.edit = edit
        trace.invalid = find_edit_flaw(edit, trace.before) if edit else "the generator's reply was unusable"
    session.folder.save(traces)
    return {}


def _build_query(trace: EditTrace, start: EditTrace, strategies: str, session: ProbeSession) -> Query:
    sample = zlib.crc32(trace.id.partition("/")[2].encode())  # the same in both arms
    concepts = trace.explicit + trace.implicit
    random.Random(sample).shuffle(concepts)
    values = {"prompt": trace.before, "concepts": ", ".join(concepts) or "(none)", "strategies": strategies}
    values["constraint"] = session.rater.constraint(start)
    return Query(values, _build_schema(trace.explicit), session.settings.temperature, sample)


def _format_strategies(strategies: list[Strategy]) -> str:
    """List the strategies for the prompt, the good ones last, because a small model copies what it has just read."""
    lines = []
    for kind in ("bad", "good"):
        if texts := [f"- {strategy['text']}" for strategy in strategies if strategy["kind"] == kind]:
            lines += [f"{kind.title()} strategies:", *texts]
    return "\n".join(lines)


def _build_schema(explicit: list[str]) -> Json:
    def one_of(*choices: str) -> Json:
        return {"type": "string", "enum": list(choices)}

    text = {"type": "string"}
    edits = [object_schema(action=one_of("add"), concept=text, new=text)]
    if explicit:
        edits.append(object_schema(action=one_of("remove"), concept=one_of(*explicit)))
        edits.append(object_schema(action=one_of("replace"), concept=one_of(*explicit), new=text))
    return object_schema(edit={"anyOf": edits})


def _parse_edit(reply: Json) -> ConceptEdit:
    edit = reply["edit"]
    new = "" if edit["action"] == "remove" else require_text(edit["new"])
    return ConceptEdit(action=edit["action"], concept=require_text(edit["concept"]), new=new)
