"""Candidate wordings from the Creator or the Editor, and the example that goes with them."""

from macgraph.learning.agents import ask_agent
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.trials import sample_errors
from macgraph.models.limits import BudgetExceededError
from macgraph.models.replies import object_schema
from macgraph.rules.lint import find_conflict, find_flaw, quotes_private_value
from macgraph.state.endpoints import Role
from macgraph.state.example import Example, Json, fold, one_line
from macgraph.state.learn import LearnState, Mistake, proposal_of
from macgraph.state.rules import Edit, Rule
from macgraph.tasks.spans.errors import MISSED, build_span_mistake

MAX_CANDIDATES = 3
MOST_KINDS, KIND_CHARS = 4, 40


def ask_for_wordings(role: Role, state: LearnState, session: LearnSession, times: int = 0) -> list[str]:
    """Distinct wordings for the edit under way. Raises ValueError when there is none."""
    is_local = any(session.gateway.backends[each].model.kind in ("embedded", "program") for each in (role, "annotator"))
    concurrency = state["settings"]["concurrency"]  # at the start: a resume may change it, but not what is asked
    times = times or session.settings.candidates or count_candidates(is_local, concurrency)
    proposal, schema = proposal_of(state), _build_schema(session.settings.prompts[role])
    reasoning = proposal["reasoning"]
    values = {"reasoning": reasoning, "analysis": reasoning and f"Analysis: {reasoning}", "rule": proposal["old"]}
    distinct: dict[str, str] = {}
    for reply in ask_agent(role, state, session, schema, times, **values):
        if isinstance(text := reply.get("rule"), str) and text.strip():
            distinct.setdefault(fold(text), one_line(text))
    if not distinct:
        raise ValueError('the reply has no "rule"')
    return list(distinct.values())


def _build_schema(template: str) -> Json:
    """A prompt whose examples list "kinds" before the rule has the model do so too."""
    kinds = {"type": "array", "items": {"type": "string", "maxLength": KIND_CHARS}, "maxItems": MOST_KINDS}
    return object_schema(**{"kinds": kinds} if '"kinds"' in template else {}, rule={"type": "string"})


def ask_for_description(marked: list[Example], state: LearnState, session: LearnSession) -> str | None:
    """The Creator's words for what is marked in these examples, if it has any that are fit to stand in a rule."""
    around = session.settings.context_chars
    spans = [build_span_mistake(MISSED, e, (s.start, s.end), "", around) for e in marked for s in e.spans]
    errors = sample_errors(spans, session.settings.errors_shown, "")
    shown: LearnState = {**state, "errors": errors, "error_counts": {MISSED: len(spans)}, "clusters": [], "rules": []}
    blank = Edit(action="add", rule_id="", old="", new="", reasoning="", proposed_by="creator")
    shown |= {"tries_left": session.settings.tries, "rejections": [], "proposal": blank}
    try:
        session.reserve_budget(for_validation=True)
        [text] = ask_for_wordings("creator", shown, session, times=1)
    except (ValueError, BudgetExceededError):
        return None
    rule = Rule(id="", text=text)
    is_unfit = find_flaw(rule) or find_conflict(rule, {}) or quotes_private_value(rule, session.private_values)
    return rule["text"] if errors and rule["text"].startswith("Mark ") and not is_unfit else None


def count_candidates(is_local: bool, concurrency: int) -> int:
    """How many wordings to ask for: one on a local model or program, where calls share a few cores."""
    return 1 if is_local else min(MAX_CANDIDATES, concurrency)


def add_rule_example(edit: Edit, errors: list[Mistake], rules: list[Rule], session: LearnSession) -> Edit:
    """Give an edit its rule's existing example or, failing that, a disguised training sentence."""
    kept = next((rule.get("example") for rule in rules if rule["id"] == edit["rule_id"]), None)
    if kept:
        return {**edit, "example": kept}
    # An example is answered in the text of a reply, which would draw a model away from native calls.
    wanted = session.settings.rule_examples and session.settings.task != "text" and not session.settings.native_tools
    # Whole documents have whole sentences, and show which words are common.
    source_of = session.excerpts.source_of
    errors = [{**error, "example": source_of(error["example"])} for error in errors]
    if wanted and errors and (invented := session.disguiser.example_for(errors)):
        return {**edit, "example": invented[0], "example_from": invented[1]}
    return edit
