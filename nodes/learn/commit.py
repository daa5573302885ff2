from macgraph.learning.learn_session import LearnSession
from macgraph.state.learn import LearnState, Update, cluster_of, current_errors, proposal_of, trial_of
from macgraph.state.rules import Provenance, apply_edit, needs_model


def commit(state: LearnState, session: LearnSession) -> Update:
    """Algorithm 1, line 17: the edit becomes the next version."""
    edit, trial = proposal_of(state), trial_of(state)
    gain = round(trial["after"] - trial["before"], 1)
    provenance = Provenance(proposed_by=edit["proposed_by"], batch=state["batch_number"], gain=gain)
    if state["approved_by"]:
        provenance["approved_by"] = state["approved_by"]
    failures = dict.fromkeys(state["failures"], 1)  # under new rules, each cluster has another chance
    if cluster := cluster_of(state):
        provenance["cluster"] = cluster["name"]
        failures[cluster["name"]] = 1
    update = {
        "failures": failures,
        # The trial's examples lead the pool, and only they have been answered under the new wording.
        "pool": state["pool"][: trial["examples"]] if needs_model(edit) else state["pool"],
        "rules": apply_edit(state["rules"], edit, provenance),
        "version": state["version"] + 1,
        "rules_made": state["rules_made"] + (edit["action"] == "add"),
        "tries_left": 0,
        "last_gain": state["batch_number"],
    }
    return session.record_try(state, update, "accepted", approved_by=state["approved_by"], errors=current_errors(state))
