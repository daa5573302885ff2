from macgraph.learning.learn_session import LearnSession
from macgraph.state.learn import REJECTIONS_KEPT, LearnState, Rejection, Update, cluster_of, count_agent_verdicts
from macgraph.state.rules import describe_edit, needs_model

# Agents that have given nothing usable in so many tries are not going to.
PATIENCE = 9
EDIT_CHARS_KEPT = 160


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
