"""Candidate wordings from the Creator or the Editor, and the example that goes with them."""

from macgraph.learning.agents import ask_agent
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.trials import sample_errors
from macgraph.models.limits import BudgetExceededError
from macgraph.models.replies import object_schema
from macgraph.rules.lint import find_conflict, find_flaw, quotes_private_value
from macgraph.state.endpoints import Role
from macgraph.state.example import Example, fold, one_line
from macgraph.state.learn import LearnState, Mistake, current_errors, proposal_of
from macgraph.state.rules import Edit, Rule
from macgraph.tasks.spans.errors import MISSED, build_span_mistake

MAX_CANDIDATES = 3


def ask_for_wordings(role: Role, state: LearnState, session: LearnSession) -> list[str]:
    """Distinct wordings for the edit under way. Raises ValueError when there is none."""
    is_local = any(session.gateway.backends[each].model.kind in ("embedded", "program") for each in (role, "annotator"))
    concurrency = state["settings"]["concurrency"]  # at the start: a resume may change it, but not what is asked
    times = session.settings.candidates or count_candidates(is_local, concurrency)
    proposal, schema = proposal_of(state), object_schema(rule={"type": "string"})
    distinct: dict[str, str] = {}
    for reply in ask_agent(role, state, session, schema, times, reasoning=proposal["reasoning"], rule=proposal["old"]):
        if isinstance(text := reply.get("rule"), str) and text.strip():
            distinct.setdefault(fold(text), one_line(text))
    if not distinct:
        raise ValueError('the reply has no "rule"')
    return list(distinct.values())


def ask_for_description(marked: list[Example], state: LearnState, session: LearnSession) -> str | None:
    """The Creator's words for what is marked in these examples, if it has any that are fit to stand in a rule."""
    spans = [
        build_span_mistake(MISSED, e, (s.start, s.end), "", session.settings.context_chars)
        for e in marked
        for s in e.spans
    ]
    errors = sample_errors(spans, session.settings.errors_shown, "")
    shown: LearnState = {**state, "errors": errors, "error_counts": {MISSED: len(spans)}, "clusters": [], "rules": []}
    shown |= {"tries_left": session.settings.tries, "rejections": []}
    try:
        session.reserve_budget(for_validation=True)
        [reply] = ask_agent(
            "creator", shown, session, object_schema(rule={"type": "string"}), reasoning="They are missed."
        )
    except (ValueError, BudgetExceededError):
        return None
    rule = Rule(id="", text=one_line(str(reply.get("rule") or "")))
    is_unfit = find_flaw(rule) or find_conflict(rule, {}) or quotes_private_value(rule, session.private_values)
    return rule["text"] if errors and rule["text"].startswith("Mark ") and not is_unfit else None


def count_candidates(is_local: bool, concurrency: int) -> int:
    """How many wordings to ask for: one on a local model or program, where calls share a few cores."""
    return 1 if is_local else min(MAX_CANDIDATES, concurrency)


def add_rule_example(edit: Edit, state: LearnState, session: LearnSession) -> Edit:
    """Give an edit its rule's existing example or, failing that, a disguised training sentence."""
    kept = next((rule.get("example") for rule in state["rules"] if rule["id"] == edit["rule_id"]), None)
    if kept:
        return {**edit, "example": kept}
    # An example is answered in the text of a reply, which would draw a model away from native calls.
    wanted = session.settings.rule_examples and session.settings.task != "text" and not session.settings.native_tools
    # Whole documents have whole sentences, and show which words are common.
    source_of = session.excerpts.source_of
    errors: list[Mistake] = [{**e, "example": source_of(e["example"])} for e in current_errors(state)]
    if wanted and (invented := session.disguiser.example_for(errors)):
        return {**edit, "example": invented[0], "example_from": invented[1]}
    return edit
