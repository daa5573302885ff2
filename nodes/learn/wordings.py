"""What the Creator and the Editor share: asking for wordings, and choosing among them."""

from macgraph.learning.agents import Briefing, ask_agent, brief, refuse_unusable
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.questions.conditions import write_condition
from macgraph.learning.questions.writing import write_question
from macgraph.learning.rule_examples import add_rule_example
from macgraph.learning.screening import lint_edit
from macgraph.learning.trials import compare_matches
from macgraph.models.replies import object_schema
from macgraph.state.endpoints import Role
from macgraph.state.example import Json, fold, one_line
from macgraph.state.learn import LearnState, current_errors, proposal_of
from macgraph.state.rules import Edit, apply_edit
from macgraph.state.run import Update

MOST_KINDS, KIND_CHARS = 4, 40


def write_rule(role: Role, state: LearnState, session: LearnSession) -> Update:
    """Give the decided edit its wording: of several, the one that passes lint and scores best on the batch."""
    proposal: Edit = {**proposal_of(state), "proposed_by": role}

    def ask(briefing: Briefing, times: int) -> list[str]:
        return ask_for_wordings(role, briefing, session, times, proposal["reasoning"], proposal["old"])

    try:
        if session.settings.asks_about_phrases and (written := write_question(proposal, ask, state, session)):
            return written
        if session.settings.asks_conditions and (written := write_condition(proposal, ask, state, session)):
            return written
        texts = ask(brief(state, session.settings), state["wordings"])
    except ValueError as problem:
        return refuse_unusable(role, problem)
    proposal = add_rule_example(proposal, current_errors(state), state["rules"], session)
    edits: list[Edit] = [{**proposal, "new": text} for text in texts]
    valid = [edit for edit in edits if len(edits) == 1 or not lint_edit(edit, state, session)]
    batch = session.examples([excerpt["id"] for excerpt in state["batch"]])

    def merit(edit: Edit) -> tuple[int, float]:
        old, new = (session.matches(batch, rules) for rules in (state["rules"], apply_edit(state["rules"], edit)))
        trial = compare_matches(session.trial_scorer, old, new)
        return -trial["answers_lost"], trial["after"]

    return {"proposal": max(valid, key=merit) if len(valid) > 1 else (valid or edits)[0]}


def ask_for_wordings(
    role: Role, briefing: Briefing, session: LearnSession, times: int = 1, reasoning: str = "", rule: str = ""
) -> list[str]:
    """Distinct wordings of a new rule, or of the Editor's `rule`. Raises ValueError when there is none."""
    values = {"reasoning": reasoning, "analysis": reasoning and f"Analysis: {reasoning}", "rule": rule}
    distinct: dict[str, str] = {}
    for reply in ask_agent(role, briefing, session, _build_schema(session.settings.prompts[role]), times, **values):
        if isinstance(text := reply.get("rule"), str) and text.strip():
            distinct.setdefault(fold(text), one_line(text))
    if not distinct:
        raise ValueError('the reply has no "rule"')
    return list(distinct.values())


def _build_schema(template: str) -> Json:
    """A prompt whose examples list "kinds" before the rule has the model do so too."""
    kinds = {"type": "array", "items": {"type": "string", "maxLength": KIND_CHARS}, "maxItems": MOST_KINDS}
    return object_schema(**{"kinds": kinds} if '"kinds"' in template else {}, rule={"type": "string"})
