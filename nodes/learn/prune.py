from typing import cast

from macgraph.learning.learn_session import Session
from macgraph.learning.steps import record_step
from macgraph.learning.trials import compared, gains_beyond_noise, loses_nothing
from macgraph.models.limits import BudgetSpent
from macgraph.nodes.learn.combine import best_combination
from macgraph.state.learn import LearnState, Trial, Update, Version, chosen, combination_of, is_kept
from macgraph.state.rules import Edit, Rule


def prune(state: LearnState, session: Session) -> Update:
    """Take out of the best version each rule that earns nothing."""
    if not session.settings.prune or session.settings.review or state["best"] is None:
        return {}
    session.keep_back(for_validation=False)
    update: Update = {}
    for rule in reversed(chosen(state)["rules"]):
        if is_kept(rule, state):
            continue
        now = cast(LearnState, {**state, **update})
        try:
            update |= _without(rule, now, session)
        except BudgetSpent:
            break
    return update


def _without(rule: Rule, state: LearnState, session: Session) -> Update:
    best = chosen(state)
    rules = [other for other in best["rules"] if other["id"] != rule["id"]]
    combination = combination_of(best) if "pattern" in rule else best_combination(rules, state, session)
    shorter = Version(number=state["version"] + 1, rules=rules, score=None, combination=combination)
    trial = compared(session.task, session.validated(best), session.validated(shorter))
    if not _earns_nothing(rule, trial, best, shorter, session):
        return {}
    shorter["score"] = trial["after"]
    edit = Edit(action="remove", rule_id=rule["id"], old=rule["text"], new="", reasoning="", proposed_by="pruning")
    update = {"rules": rules, "version": shorter["number"], "best": shorter, "validated": shorter["number"], "pool": []}
    details = {"score": trial["after"], "combination": shorter["combination"], "edit": edit}
    reason = f"it earns nothing in version {best['number']}"
    return record_step(state, session, update, kind="validation", verdict="best", reason=reason, **details)


def _earns_nothing(rule: Rule, on_validation: Trial, best: Version, shorter: Version, session: Session) -> bool:
    if "pattern" in rule:  # the search has shown that it earns its place on all the training data
        return gains_beyond_noise(on_validation)
    if not loses_nothing(on_validation):
        return False
    # A rule for something rare may have no case in the validation data, so the examples that it once fixed count too.
    fixed: set[str] = set()
    for step in session.folder.journal.steps():
        edit, trial = step.get("edit"), step.get("trial")
        if step["verdict"] == "accepted" and edit and trial and edit["rule_id"] == rule["id"]:
            fixed.update(error["example"] for error in trial["fixed"])
    examples = session.examples(sorted(fixed))
    old, new = (session.matches(examples, v["rules"], combination_of(v)) for v in (best, shorter))
    return gains_beyond_noise(on_validation) or loses_nothing(compared(session.task, old, new))
