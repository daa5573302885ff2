from typing import Protocol

from macgraph.learning.learn_session import LearnSession
from macgraph.nodes.learn.proposers import corrections, draft, policy, search, thresholds
from macgraph.state.learn import LearnState, Phase
from macgraph.state.run import Update


class Proposer(Protocol):
    def propose(self, state: LearnState, session: LearnSession) -> Update:
        """An update with the next `proposal`, the `refusal` of a try, or the end of the phase."""


PROPOSERS: dict[Phase, Proposer] = {
    "policy": policy,
    "search": search,
    "draft": draft,
    "thresholds": thresholds,
    "corrections": corrections,
}


def propose(state: LearnState, session: LearnSession) -> Update:
    """Ask the phase's proposer for an edit. It then goes the way of any other."""
    return PROPOSERS[state["phase"]].propose(state, session)
