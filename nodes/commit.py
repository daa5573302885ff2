from macgraph.nodes.steps import record_try
from macgraph.runtime.session import Session
from macgraph.state.learn import LearnState, Update, proposal_of, trial_of
from macgraph.state.rules import Provenance, apply_edit


def commit(state: LearnState, session: Session) -> Update:
    """Algorithm 1, line 17: the edit becomes the next version."""
    edit, trial = proposal_of(state), trial_of(state)
    gain = round(trial["after"] - trial["before"], 1)
    provenance = Provenance(proposed_by=edit["proposed_by"], batch=state["batch_number"], gain=gain)
    if state["approved_by"]:
        provenance["approved_by"] = state["approved_by"]
    update = {
        "rules": apply_edit(state["rules"], edit, provenance),
        "version": state["version"] + 1,
        "rules_made": state["rules_made"] + (edit["action"] == "add"),
        "tries_left": 0,
        "last_gain": state["batch_number"],
    }
    return record_try(state, session, update, "accepted", approved_by=state["approved_by"], errors=state["errors"])
