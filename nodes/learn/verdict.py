"""End a try: the edit is kept, or it is not."""

from macgraph.learning.learn_session import LearnSession
from macgraph.state.learn import (
    REJECTIONS_KEPT,
    LearnState,
    Rejection,
    Update,
    cluster_of,
    count_agent_verdicts,
    current_errors,
    proposal_of,
    trial_of,
)
from macgraph.state.rules import Provenance, apply_edit, describe_edit, needs_model

# Agents that have given nothing usable in so many tries are not going to.
PATIENCE = 9
EDIT_CHARS_KEPT = 160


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


def reject(state: LearnState, session: LearnSession) -> Update:
    """Record a failed try: the rules stay, and the agents are told why."""
    refusal, edit = state["refusal"], state["proposal"]
    assert refusal is not None, "only reached with a refusal"
    update: Update = {"tries_left": max(0, state["tries_left"] - 1)}
    if (cluster := cluster_of(state)) and refusal["verdict"] not in ("unusable", "stopped"):
        update["failures"] = {**state["failures"], cluster["name"]: state["failures"].get(cluster["name"], 0) + 1}
    if refusal["verdict"] == "unusable":
        if count_agent_verdicts(state) == {"unusable": PATIENCE - 1}:
            update["stop"] = "the agents gave no usable reply"
    elif edit and refusal["verdict"] != "stopped" and needs_model(edit):
        # Shown its own quotation again, a model would quote it again.
        private = session.settings.refuse_private_values and session.private_values.quoted_in(edit["new"])
        shown = f"{edit['action']} a rule" if private else describe_edit(edit, EDIT_CHARS_KEPT)
        rejection = Rejection(edit=shown, reason=refusal["reason"])
        update["rejections"] = [*(r for r in state["rejections"] if r != rejection), rejection][-REJECTIONS_KEPT:]
    return session.record_try(state, update, refusal["verdict"], reason=refusal["reason"])
