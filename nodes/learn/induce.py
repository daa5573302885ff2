from macgraph.learning.learn_session import LearnSession
from macgraph.learning.search import search_for_edit
from macgraph.state.learn import LearnState, Update


def induce(state: LearnState, session: LearnSession) -> Update:
    """Propose an edit to the rules that need no model, from a search of the training data."""
    edit = search_for_edit(state, session)
    return {"proposal": edit} if edit else {"inducing": False}
