from typing import Protocol

from macgraph.runtime.session import Session
from macgraph.state.learn import LearnState, Refusal, Trial, Update, proposal_of, trial_of


class Gate(Protocol):
    def __call__(self, trial: Trial) -> str | None:
        """Why the edit fails, or None when it passes."""


def strict_improvement(trial: Trial) -> str | None:
    """Algorithm 1, line 16."""
    if trial["answers_lost"] > 0:
        return "the annotator could not answer with it"
    if trial["after"] <= trial["before"]:
        return "no gain" if trial["after"] == trial["before"] else "scored lower"
    return None


def gate(state: LearnState, session: Session, test: Gate = strict_improvement) -> Update:
    """Accept or retry. A person's own wording goes back to that person with its score, whatever the score is."""
    reason = None if proposal_of(state)["proposed_by"] == "person" else test(trial_of(state))
    return {"refusal": Refusal(verdict="rejected", reason=reason) if reason else None}
