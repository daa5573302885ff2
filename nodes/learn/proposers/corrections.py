"""Whatever was learned, the version that ships must pass every correction that a person has made."""

from macgraph.learning.correcting import hold_corrections
from macgraph.learning.learn_session import LearnSession
from macgraph.rules.corrections import PROPOSER
from macgraph.state.learn import (
    LearnState,
    Version,
    combination_of,
    make_current,
    next_rule_id,
    next_version,
    shipped_version,
    updated,
)
from macgraph.state.rules import apply_edit, build_edit, count_budgeted
from macgraph.state.run import Update
from macgraph.tasks.protocol import sum_counts

REASONING = "A correction needs it, and it loses nothing elsewhere."


def propose(state: LearnState, session: LearnSession) -> Update:
    update: Update = {}
    if (queue := state["corrections"]) is None:
        # With no room for rules, values are listed. That also honours a person who removed such a rule.
        is_vetoed = any(veto["edit"]["proposed_by"] == PROPOSER for veto in state["vetoes"])
        room = 0 if is_vetoed else session.settings.max_rules - count_budgeted(state["rules"])
        mended = hold_corrections(shipped_version(state), session, room)
        changes = [*((rule, None) for rule in mended.dropped), *((None, rule) for rule in mended.added)]
        queue = [build_edit(old, new, PROPOSER, REASONING) for old, new in changes]
        update["corrected"] = mended.changes
    if not queue:
        return update | _ship_corrected(updated(state, update), session)
    edit, *rest = queue
    edit = {**edit, "rule_id": next_rule_id(state)} if edit["action"] == "add" else edit
    if latest := state["latest"]:  # a reviewer may yet choose it
        update["latest"] = {**latest, "rules": apply_edit(latest["rules"], edit, {"proposed_by": PROPOSER})}
    return update | {"proposal": edit, "corrections": rest}


def _ship_corrected(state: LearnState, session: LearnSession) -> Update:
    """Score the corrected rules, which take the place of the best."""
    shipped, update = shipped_version(state), {"phase": "sign_off", "corrections": None}
    if state["best"] and shipped["number"] == state["version"]:
        return update
    version: Version = {**shipped, "number": state["version"], "rules": state["rules"], "score": None}
    details: Update = {"combination": combination_of(version)}
    if matches := session.validated(version):
        details["score"] = version["score"] = session.task.score(sum_counts(matches.values()))
    chosen = {"best": version, "validated": version}
    if state["with_retrieval"] and (best := state["best"]):  # without retrieval they are applied as before
        chosen |= {"with_retrieval": version, "best": {**best, "number": version["number"], "rules": version["rules"]}}
    update = session.record_step(state, update | chosen, kind="validation", verdict="best", **details)
    if latest := state["latest"]:
        carried = Version(number=next_version(state), rules=latest["rules"], score=None)
        reason = f"version {latest['number']}, with the same corrections"
        journalled = update | make_current(carried) | {"latest": carried}
        now = updated(state, update)
        update = session.record_step(now, journalled, kind="correction", verdict="carried", reason=reason)
    return update | make_current(version)
