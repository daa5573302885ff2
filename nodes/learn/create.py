"""The Creator. Its prompt is create.prompt."""

from macgraph.learning.agents import Briefing
from macgraph.learning.budget import within_budget
from macgraph.learning.learn_session import LearnSession
from macgraph.nodes.learn.wordings import ask_for_wordings, write_rule
from macgraph.state.learn import LearnState
from macgraph.state.run import Update


@within_budget
def create(state: LearnState, session: LearnSession) -> Update:
    """Algorithm 1, line 9: the Creator writes one new rule."""
    return write_rule("creator", state, session)


def ask_creator(briefing: Briefing, session: LearnSession) -> str:
    """One wording, for a proposer. Raises ValueError when there is none."""
    return ask_for_wordings("creator", briefing, session)[0]
