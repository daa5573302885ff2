"""A spent budget ends learning, and the run goes on to its last validation."""

from collections.abc import Callable, Mapping
from functools import wraps

from macgraph.learning.learn_session import LearnSession
from macgraph.learning.session import Session
from macgraph.models.limits import BudgetExceededError
from macgraph.state.example import Json
from macgraph.state.learn import LearnState
from macgraph.state.run import Update
from macgraph.state.tries import Refusal

Node = Callable[[LearnState, LearnSession], Update]


def describe_spent(spent: BudgetExceededError, session: Session) -> str:
    if session.gateway.reserved_calls:
        return f"the budget of {spent} is down to what is kept for scoring"
    return f"the budget of {spent} is spent"


def stop_learning(reason: str) -> Update:
    return {"stop": reason, "refusal": Refusal(verdict="stopped", reason=reason)}


def within_budget(node: Node) -> Node:
    """Decorate a node so that a spent budget stops learning, with enough reserved for the last validation."""

    @wraps(node)
    def guarded(state: LearnState, session: LearnSession) -> Update:
        session.reserve_budget(state["rules"], for_validation=True)
        try:
            return node(state, session)
        except BudgetExceededError as spent:
            return stop_learning(describe_spent(spent, session))

    return guarded


def ran_out_of_budget(summary: Mapping[str, Json]) -> bool:
    return str(summary["stopped_early"]).startswith("the budget")
