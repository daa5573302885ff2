from macgraph.learning.learn_session import Session
from macgraph.nodes.learn.budget import within_budget
from macgraph.nodes.learn.writing import write_rule
from macgraph.state.learn import LearnState, Update


@within_budget
def create(state: LearnState, session: Session) -> Update:
    """Algorithm 1, line 9: the Creator writes one new rule."""
    return write_rule("creator", state, session)
