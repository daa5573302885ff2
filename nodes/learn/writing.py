"""What the Creator and the Editor share: from their replies to candidate edits."""

from contextlib import suppress

from macgraph.learning.learn_session import Session
from macgraph.models.replies import object_schema
from macgraph.nodes.learn.agents import ask, one_line, unusable
from macgraph.rules.pattern.language import parse
from macgraph.rules.pattern.plain_language import in_words
from macgraph.rules.prose.sense import as_exclusion
from macgraph.state.endpoints import Role
from macgraph.state.example import Json, fold
from macgraph.state.learn import LearnState, Mistake, Update, cluster_of, errors_under_way, proposal_of
from macgraph.state.rules import Edit
from macgraph.tasks.protocol import FALSE_ALARM

CANDIDATES_WITH_ROOM = 3


def write_rule(role: Role, state: LearnState, session: Session) -> Update:
    proposal: Edit = {**proposal_of(state), "proposed_by": role}
    with_pattern = session.settings.propose_patterns and session.settings.takes_patterns and role == "creator"
    schema, times = _schema(with_pattern), session.settings.candidates or _room(role, state, session)
    try:
        replies = ask(role, state, session, schema, times, reasoning=proposal["reasoning"], rule=proposal["old"])
        if not (texts := _strings(replies, "rule")):
            raise ValueError('the reply has no "rule"')
    except ValueError as problem:
        return unusable(role, problem)
    if role == "creator" and (cluster := cluster_of(state)) and cluster["errors"][0]["kind"] == FALSE_ALARM:
        texts = list(dict.fromkeys(map(as_exclusion, texts)))
    illustrated = _illustrated(proposal, state, session)
    candidates: list[Edit] = [{**illustrated, "new": text} for text in texts]
    for written in _strings(replies, "pattern") if with_pattern else ():
        with suppress(ValueError):  # the wording beside it still stands
            candidates.append({**proposal, "new": in_words(parse(written)), "pattern": str(parse(written))})
    return {"proposal": candidates[0], "candidates": candidates if len(candidates) > 1 else []}


def room_for_candidates(is_local: bool, concurrency: int) -> int:
    """The embedded server shares a few cores among its calls, and so may a program: each candidate takes its time."""
    return 1 if is_local else min(CANDIDATES_WITH_ROOM, concurrency)


def _room(role: Role, state: LearnState, session: Session) -> int:
    is_local = any(session.gateway.backends[each].model.kind in ("embedded", "program") for each in (role, "annotator"))
    at_the_start: int = state["settings"]["concurrency"]  # a resume may change it, but not what is asked
    return room_for_candidates(is_local, at_the_start)


def _schema(with_pattern: bool) -> Json:
    return object_schema(**{name: {"type": "string"} for name in (("rule", "pattern") if with_pattern else ("rule",))})


def _strings(replies: list[dict[str, Json]], key: str) -> list[str]:
    distinct: dict[str, str] = {}
    for value in (reply.get(key) for reply in replies):
        if isinstance(value, str) and value.strip():
            distinct.setdefault(fold(value), one_line(value))
    return list(distinct.values())


def _illustrated(edit: Edit, state: LearnState, session: Session) -> Edit:
    """An edited rule keeps the example that it has."""
    kept = next((rule.get("example") for rule in state["rules"] if rule["id"] == edit["rule_id"]), None)
    if kept:
        return {**edit, "example": kept}
    # An example is answered in the text of a reply, which would draw a model away from native calls.
    wanted = session.settings.rule_examples and session.settings.task != "text" and not session.settings.native_tools
    # Whole documents have whole sentences, and show which words are common.
    source_of = session.excerpts.source_of
    errors: list[Mistake] = [{**e, "example": source_of(e["example"])} for e in errors_under_way(state)]
    if wanted and (invented := session.disguiser.example_for(errors)):
        return {**edit, "example": invented[0], "example_from": invented[1]}
    return edit
