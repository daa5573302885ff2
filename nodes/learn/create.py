"""The Creator. Its prompt is create.prompt."""

from macgraph.learning.agents import Briefing
from macgraph.learning.budget import within_budget
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.trials import sample_errors
from macgraph.models.limits import BudgetExceededError
from macgraph.nodes.learn.wordings import ask_for_wordings, write_rule
from macgraph.rules.lint import find_conflict, find_flaw, quotes_private_value
from macgraph.state.example import Example
from macgraph.state.learn import LearnState
from macgraph.state.rules import Rule
from macgraph.state.run import Update
from macgraph.tasks.spans.errors import MISSED, build_span_mistake


@within_budget
def create(state: LearnState, session: LearnSession) -> Update:
    """Algorithm 1, line 9: the Creator writes one new rule."""
    return write_rule("creator", state, session)


def describe_marks(marked: list[Example], session: LearnSession) -> str | None:
    """The Creator's words for what is marked in these examples, if it has any that are fit to stand in a rule."""
    around = session.settings.context_chars
    spans = [build_span_mistake(MISSED, e, (s.start, s.end), "", around) for e in marked for s in e.spans]
    errors = sample_errors(spans, session.settings.errors_shown, "")
    try:
        session.reserve_budget(for_validation=True)
        [text] = ask_for_wordings("creator", Briefing([], errors=errors, error_counts={MISSED: len(spans)}), session)
    except (ValueError, BudgetExceededError):
        return None
    rule = Rule(id="", text=text)
    is_unfit = find_flaw(rule) or find_conflict(rule, {}) or quotes_private_value(rule, session.private_values)
    return text if errors and text.startswith("Mark ") and not is_unfit else None
