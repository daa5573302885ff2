from macgraph.learning.learn_session import Session
from macgraph.state.learn import LearnState, Update, proposal_of


def remove(state: LearnState, session: Session) -> Update:
    """Algorithm 1, line 13: the rule gets no new wording, so no agent is asked."""
    return {"proposal": {**proposal_of(state), "new": ""}}
