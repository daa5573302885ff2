"""End a try: the edit is kept, or it is not."""

from macgraph.learning.learn_session import LearnSession
from macgraph.state.learn import (
    NO_TRY,
    LearnState,
    Version,
    cluster_of,
    count_agent_verdicts,
    current_errors,
    is_tried_with_draft,
    make_current,
    next_version,
    proposal_of,
    restart_from,
)
from macgraph.state.rules import TUNING, Provenance, apply_edit, build_edit, kind_of, needs_model, note_tuning
from macgraph.state.run import Update
from macgraph.state.tries import Acceptance, Drafted, Overreach, Refusal, Rejection, Veto, abridge

# Agents that have given nothing usable in so many tries are not going to.
PATIENCE = 9


def commit(state: LearnState, session: LearnSession) -> Update:
    """Algorithm 1, line 17: the edit becomes the next version, or it joins the rejections."""
    edit, refusal = state["proposal"], state["refusal"]
    update, details = _reject(refusal, state, session) if refusal else _accept(state)
    verdict = refusal["verdict"] if refusal else "accepted"
    counted = f"{kind_of(edit)} {verdict}" if edit and not needs_model(edit) else verdict
    update |= NO_TRY | {"verdicts": {**state["verdicts"], counted: state["verdicts"].get(counted, 0) + 1}}
    return session.record_step(state, update, kind="edit", verdict=verdict, edit=edit, trial=state["trial"], **details)


def _accept(state: LearnState) -> tuple[Update, Update]:
    edit, trial, approved_by = proposal_of(state), state["trial"], state["approved_by"]
    provenance = Provenance(proposed_by=edit["proposed_by"], batch=state["batch_number"])
    details: Update = {"approved_by": approved_by, "errors": current_errors(state) if needs_model(edit) else []}
    if "cites" in edit:
        provenance["cites"] = edit["cites"]
    if trial and needs_model(edit) and is_tried_with_draft(state):
        details["reason"] = "tried with the whole draft"
    elif trial:
        provenance["gain"] = round(trial["after"] - trial["before"], 1)
    if edit["proposed_by"] == TUNING:
        [earlier] = (rule["provenance"] for rule in state["rules"] if rule["id"] == edit["rule_id"])
        provenance = {**earlier, "gain": round(earlier.get("gain", 0) + provenance["gain"], 1)}
    if approved_by:
        provenance["approved_by"] = approved_by
    # Under new rules, each cluster has another chance. But one question changes nothing for another.
    failures = dict(state["failures"]) if "question" in edit else dict.fromkeys(state["failures"], 1)
    if "question" in edit:
        provenance["tuned"] = note_tuning(edit["new"], edit["question"])
    if needs_model(edit) and (cluster := cluster_of(state)):
        provenance["cluster"] = cluster["name"]
        failures[cluster["name"]] = 1
    version = Version(number=next_version(state), rules=apply_edit(state["rules"], edit, provenance), score=None)
    fixed = [error["example"] for error in trial["fixed"]] if trial else []
    accepted = Acceptance(
        step=state["step"] + 1, edit=abridge(edit), version=version["number"], approved_by=approved_by, fixed=fixed
    )
    update: Update = {
        **(restart_from(version) if edit.get("by_hand") else make_current(version)),
        "accepted": [*state["accepted"], accepted],
        "failures": failures,
        # The trial's examples lead the pool, and only they have been answered under the new wording.
        "pool": state["pool"][: trial["examples"] if trial else 0] if needs_model(edit) else state["pool"],
        "rules_made": state["rules_made"] + (edit["action"] == "add"),
        "tries_left": 0,
        "refining": None,
        "last_gain": state["batch_number"],
    }
    if edit.get("by_hand"):
        details["reason"] = "by hand"
        replaced = (rule for rule in state["rules"] if rule["id"] == edit["rule_id"])
        gone = (build_edit(None, rule, rule.get("provenance", {}).get("proposed_by", "person")) for rule in replaced)
        update["vetoes"] = state["vetoes"] + [Veto(edit=abridge(e), reason="it was changed by hand") for e in gone]
    elif state["phase"] == "corrections":
        details["reason"] = "for a correction"
    return update, details


def _reject(refusal: Refusal, state: LearnState, session: LearnSession) -> tuple[Update, Update]:
    edit, cluster, verdict = state["proposal"], cluster_of(state), refusal["verdict"]
    overreach = _find_overreach(state, session) if verdict == "rejected" else None
    update: Update = {"refining": overreach, "tries_left": max(0, state["tries_left"] - (not overreach))}
    if verdict == "unusable":
        if count_agent_verdicts(state) == {"unusable": PATIENCE - 1}:
            update["stop"] = "the agents gave no usable reply"
    elif verdict == "stopped":
        if state["phase"] == "draft" and edit and cluster:  # for a fork to go on with
            update["draft"] = [Drafted(edit=edit, cluster=cluster, problem=None), *(state["draft"] or ())]
    else:
        rejection = Rejection(**refusal, step=state["step"] + 1, edit=abridge(proposal_of(state)))
        update["rejections"] = [*state["rejections"], rejection]
        if cluster and not overreach:
            update["failures"] = {**state["failures"], cluster["name"]: state["failures"].get(cluster["name"], 0) + 1}
    return update, {"reason": refusal["reason"]}


def _find_overreach(state: LearnState, session: LearnSession) -> Overreach | None:
    """The rejected edit, if it fixed misses of its cluster and brought false alarms. It is refined once only."""
    edit, cluster, trial, excess = proposal_of(state), cluster_of(state), state["trial"], session.task.errors.excess
    if not (cluster and trial and edit["new"] and needs_model(edit)) or state["refining"] or is_tried_with_draft(state):
        return None
    if "question" in edit:  # its wording and its threshold were chosen against such false alarms
        return None
    aim = cluster["errors"][0]
    has_found = aim["kind"] not in excess and any(error["group"] == aim["group"] for error in trial["fixed"])
    false_alarms = [error for error in trial["broke"] if error["kind"] in excess]
    return Overreach(edit=edit, errors=false_alarms) if has_found and false_alarms else None
