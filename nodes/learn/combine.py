"""Choose on validation data how patterns, model and retrieved examples combine."""

from typing import cast

from macgraph.applying.annotator import patterns_of
from macgraph.learning.learn_session import Session
from macgraph.learning.steps import record_step
from macgraph.learning.trials import compared, gains, loses_nothing
from macgraph.models.limits import BudgetSpent
from macgraph.nodes.learn.budget import stop_reason
from macgraph.state.combination import PATTERNS_ALONE, UNION, Combination, usual_for
from macgraph.state.learn import LearnState, Update, Version, chosen, combination_of, is_kept
from macgraph.state.rules import Rule, is_a_persons, prose


def combine(state: LearnState, session: Session) -> Update:
    """Validation chose for each later version. Here starting rules that won get their turn, and then retrieval."""
    session.keep_back(for_validation=False)
    update: Update = {}
    try:
        if (best := state["best"]) and best["number"] == state["start"]["number"]:
            update |= _without_retrieval(best, state, session)
        if best and session.settings.shots:
            update |= _with_retrieval(cast(LearnState, {**state, **update}), session)
    except BudgetSpent as spent:
        update["stop"] = state["stop"] or stop_reason(spent)
    return update


def _improved(version: Version, shots: int, state: LearnState, session: Session) -> Version | None:
    combination = best_combination(version["rules"], state, session, shots)
    if combination == combination_of(version) or combination["shots"] != shots:
        return None
    other: Version = {**version, "combination": combination}
    trial = compared(session.task, session.validated(version), session.validated(other))
    return {**other, "score": trial["after"]} if gains(trial) else None


def _without_retrieval(start: Version, state: LearnState, session: Session) -> Update:
    if (
        not session.settings.learns_patterns
        or session.settings.no_model
        or not (better := _improved(start, 0, state, session))
    ):
        return {}
    details = {"version": better["number"], "score": better["score"], "combination": better["combination"]}
    return record_step(state, session, {"best": better}, kind="validation", verdict="best", **details)


def _with_retrieval(state: LearnState, session: Session) -> Update:
    better = _improved(chosen(state), session.settings.shots, state, session)
    outcome = f"scores {better['score']:.1f} on validation" if better else "scores no higher"
    said = {
        "verdict": "best" if better else "not best",
        "reason": f"with retrieval, version {chosen(state)['number']} {outcome}",
    }
    return record_step(state, session, {"with_retrieval": better}, kind="retrieval", **said)


def best_combination(rules: list[Rule], state: LearnState, session: Session, shots: int = 0) -> Combination:
    """It costs one pass of the model over the validation data."""
    if session.settings.no_model:
        return PATTERNS_ALONE
    if session.settings.learns_prose and not shots and not prose(rules):
        return usual_for(rules)  # what the model adds to patterns should stand in a rule, which the agents can write
    union: Combination = {**UNION, "shots": shots}
    if not session.settings.learns_patterns or any(map(is_a_persons, prose(rules))):
        return union if shots else usual_for(rules)
    has_patterns = any(not pattern.exception for pattern in patterns_of(rules).values())
    if not has_patterns or any(is_kept(rule, state) for rule in prose(rules)):
        return union
    with_model, alone = (session.matches(session.data.val, rules, option) for option in (union, PATTERNS_ALONE))
    return PATTERNS_ALONE if loses_nothing(compared(session.task, with_model, alone)) else union
