from macgraph.learning.learn_session import LearnSession
from macgraph.learning.screening import find_edit_problem
from macgraph.state.learn import LearnState, Refusal, Update, proposal_of


def lint(state: LearnState, session: LearnSession) -> Update:
    """Refuse an edit that is not worth a trial."""
    problem = find_edit_problem(proposal_of(state), state["rules"], session)
    return {"refusal": Refusal(verdict="linted", reason=problem) if problem else None}
