from macgraph.learning.gates import choose_gate
from macgraph.learning.learn_session import LearnSession
from macgraph.state.learn import LearnState, Refusal, Update, proposal_of, trial_of


def gate(state: LearnState, session: LearnSession) -> Update:
    """Accept or retry. A person's own wording goes back to that person with its score, whatever the score is."""
    edit = proposal_of(state)
    is_exempt = edit["proposed_by"] == "person"
    reason = None if is_exempt else choose_gate(edit, session.settings).objection(trial_of(state), edit)
    return {"refusal": Refusal(verdict="rejected", reason=reason) if reason else None}
