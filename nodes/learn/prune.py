from typing import cast

from macgraph.learning.combining import choose_combination
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.trials import compare_matches, gains_beyond_noise, loses_nothing
from macgraph.models.limits import BudgetSpent
from macgraph.state.learn import LearnState, Trial, Update, Version, combination_of, is_protected, shipped_version
from macgraph.state.rules import Edit, Rule, needs_model


def prune(state: LearnState, session: LearnSession) -> Update:
    """Remove from the best version each rule whose removal costs nothing."""
    if session.settings.is_paper or session.settings.review or state["best"] is None:
        return {}
    session.reserve_budget(for_validation=False)
    update: Update = {}
    for rule in reversed(shipped_version(state)["rules"]):
        if is_protected(rule, state):
            continue
        try:
            update |= _try_removal(rule, cast(LearnState, {**state, **update}), session)
        except BudgetSpent:
            break
    return update


def _try_removal(rule: Rule, state: LearnState, session: LearnSession) -> Update:
    best = shipped_version(state)
    rules = [other for other in best["rules"] if other["id"] != rule["id"]]
    combination = choose_combination(rules, state, session) if needs_model(rule) else combination_of(best)
    shorter = Version(number=state["version"] + 1, rules=rules, score=None, combination=combination)
    trial = compare_matches(session.task, session.validated(best), session.validated(shorter))
    if not _is_redundant(rule, trial, best, shorter, session):
        return {}
    shorter["score"] = trial["after"]
    edit = Edit(action="remove", rule_id=rule["id"], old=rule["text"], new="", reasoning="", proposed_by="pruning")
    update = {"rules": rules, "version": shorter["number"], "best": shorter, "validated": shorter["number"], "pool": []}
    details = {"score": trial["after"], "combination": shorter["combination"], "edit": edit}
    reason = f"it earns nothing in version {best['number']}"
    return session.record_step(state, update, kind="validation", verdict="best", reason=reason, **details)


def _is_redundant(rule: Rule, on_validation: Trial, best: Version, shorter: Version, session: LearnSession) -> bool:
    if not needs_model(rule):  # the search has shown that it earns its place on all the training data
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
    return gains_beyond_noise(on_validation) or loses_nothing(compare_matches(session.task, old, new))
