"""Before the first batch, the rules that need no model, from a search of the training data."""

from macgraph.learning.learn_session import LearnSession
from macgraph.learning.search import search_for_edit
from macgraph.nodes.learn.create import ask_creator
from macgraph.state.learn import LearnState, end_phase
from macgraph.state.run import Update


def propose(state: LearnState, session: LearnSession) -> Update:
    edit = search_for_edit(ask_creator, state, session)
    return {"proposal": edit} if edit else end_phase(state)
