"""Choose on validation data whether a model and retrieved examples are used."""

from typing import cast

from macgraph.learning.budget import describe_spent
from macgraph.learning.combining import choose_combination, is_model_optional
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.trials import compare_matches, gains
from macgraph.models.limits import BudgetSpent
from macgraph.state.learn import LearnState, Update, Version, combination_of, shipped_version


def combine(state: LearnState, session: LearnSession) -> Update:
    """Choose the combination for starting rules that won, as validation did for later ones; then try retrieval."""
    session.reserve_budget(for_validation=False)
    update: Update = {}
    try:
        if (best := state["best"]) and best["number"] == state["start"]["number"]:
            update |= _recombine_start(best, state, session)
        if best and session.settings.shots:
            update |= _try_retrieval(cast(LearnState, {**state, **update}), session)
    except BudgetSpent as spent:
        update["stop"] = state["stop"] or describe_spent(spent)
    return update


def _try_combination(version: Version, shots: int, state: LearnState, session: LearnSession) -> Version | None:
    combination = choose_combination(version["rules"], state, session, shots)
    if combination == combination_of(version) or combination["shots"] != shots:
        return None
    other: Version = {**version, "combination": combination}
    trial = compare_matches(session.task, session.validated(version), session.validated(other))
    return {**other, "score": trial["after"]} if gains(trial) else None


def _recombine_start(start: Version, state: LearnState, session: LearnSession) -> Update:
    if not is_model_optional(session.settings) or not (better := _try_combination(start, 0, state, session)):
        return {}
    details = {"version": better["number"], "score": better["score"], "combination": better["combination"]}
    return session.record_step(state, {"best": better}, kind="validation", verdict="best", **details)


def _try_retrieval(state: LearnState, session: LearnSession) -> Update:
    better = _try_combination(shipped_version(state), session.settings.shots, state, session)
    outcome = f"scores {better['score']:.1f} on validation" if better else "scores no higher"
    reason = f"with retrieval, version {shipped_version(state)['number']} {outcome}"
    verdict = "best" if better else "not best"
    return session.record_step(state, {"with_retrieval": better}, kind="retrieval", verdict=verdict, reason=reason)
