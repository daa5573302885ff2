"""Choose on validation data whether a model and retrieved examples are used."""

from typing import cast

from macgraph.learning.budget import describe_spent
from macgraph.learning.combining import choose_combination, is_model_optional
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.trials import compare_matches, gains
from macgraph.models.limits import BudgetSpent
from macgraph.state.learn import LearnState, Update, Version, combination_of, shipped_version


def combine(state: LearnState, session: LearnSession) -> Update:
    """Validation chose for each later version. Here starting rules that won get their turn, and then retrieval."""
    session.reserve_budget(for_validation=False)
    update: Update = {}
    try:
        if (best := state["best"]) and best["number"] == state["start"]["number"]:
            update |= _without_retrieval(best, state, session)
        if best and session.settings.shots:
            update |= _with_retrieval(cast(LearnState, {**state, **update}), session)
    except BudgetSpent as spent:
        update["stop"] = state["stop"] or describe_spent(spent)
    return update


def _improved(version: Version, shots: int, state: LearnState, session: LearnSession) -> Version | None:
    combination = choose_combination(version["rules"], state, session, shots)
    if combination == combination_of(version) or combination["shots"] != shots:
        return None
    other: Version = {**version, "combination": combination}
    trial = compare_matches(session.task, session.validated(version), session.validated(other))
    return {**other, "score": trial["after"]} if gains(trial) else None


def _without_retrieval(start: Version, state: LearnState, session: LearnSession) -> Update:
    if not is_model_optional(session.settings) or not (better := _improved(start, 0, state, session)):
        return {}
    details = {"version": better["number"], "score": better["score"], "combination": better["combination"]}
    return session.record_step(state, {"best": better}, kind="validation", verdict="best", **details)


def _with_retrieval(state: LearnState, session: LearnSession) -> Update:
    better = _improved(shipped_version(state), session.settings.shots, state, session)
    outcome = f"scores {better['score']:.1f} on validation" if better else "scores no higher"
    said = {
        "verdict": "best" if better else "not best",
        "reason": f"with retrieval, version {shipped_version(state)['number']} {outcome}",
    }
    return session.record_step(state, {"with_retrieval": better}, kind="retrieval", **said)
