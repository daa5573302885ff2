"""After the last batch: take the best version, shorten it, and choose how it is applied."""

from contextlib import suppress

from macgraph.learning.budget import describe_spent
from macgraph.learning.combining import choose_combination, is_confirmed, is_model_optional
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.questions.thresholds import is_last_for_its_label
from macgraph.learning.trials import compare_matches, gains, gains_beyond_noise, loses_nothing
from macgraph.models.limits import BudgetExceededError
from macgraph.state.learn import (
    LearnState,
    Version,
    combination_of,
    is_protected,
    make_current,
    next_version,
    shipped_version,
    updated,
)
from macgraph.state.rules import Edit, Rule, is_drafted, needs_model
from macgraph.state.run import Update
from macgraph.state.tries import Trial


def select(state: LearnState, session: LearnSession) -> Update:
    """Algorithm 1, line 24: the best version becomes the state's rules. Those that earn nothing are pruned."""
    settings, best = session.settings, shipped_version(state)
    update: Update = {}
    if best["number"] != state["version"]:
        scored, latest = state["validated"], Version(number=state["version"], rules=state["rules"], score=None)
        latest = scored if scored and scored["number"] == latest["number"] else latest
        update |= make_current(best) | {"latest": latest, "validated": state["best"]}
    session.reserve_budget(state["rules"], for_validation=False)
    if state["best"] and not (settings.is_paper or settings.review):
        with suppress(BudgetExceededError):
            for rule in (rule for rule in reversed(best["rules"]) if not is_protected(rule, state)):
                update |= _try_removal(rule, updated(state, update), session)
    try:
        is_settled = session.corrections and "combination" in state["start"]  # correcting changes as little as it can
        if state["best"] and best["number"] == state["start"]["number"] and not is_settled:
            update |= _recombine_start(best, updated(state, update), session)
        if state["best"] and settings.shots:
            update |= _try_retrieval(updated(state, update), session)
    except BudgetExceededError as spent:
        update["stop"] = state["stop"] or describe_spent(spent, session)
    return update | {"phase": "corrections" if session.corrections else "sign_off"}


def _try_removal(rule: Rule, state: LearnState, session: LearnSession) -> Update:
    best = shipped_version(state)
    rules = [other for other in best["rules"] if other["id"] != rule["id"]]
    combination = choose_combination(rules, state, session) if needs_model(rule) else combination_of(best)
    shorter = Version(number=next_version(state), rules=rules, score=None, combination=combination)
    trial = compare_matches(session.task, session.validated(best), session.validated(shorter))
    if not _is_redundant(rule, trial, best, shorter, state, session):
        return {}
    shorter["score"] = trial["after"]
    edit = Edit(action="remove", rule_id=rule["id"], old=rule["text"], new="", reasoning="", proposed_by="pruning")
    update: Update = make_current(shorter) | {"best": shorter, "validated": shorter, "latest": None, "pool": []}
    details = {"score": trial["after"], "combination": shorter["combination"], "edit": edit}
    reason = f"it earns nothing in version {best['number']}"
    return session.record_step(state, update, kind="validation", verdict="best", reason=reason, **details)


def _is_redundant(
    rule: Rule, on_validation: Trial, best: Version, shorter: Version, state: LearnState, session: LearnSession
) -> bool:
    if not needs_model(rule):  # the search has shown that it earns its place on all the training data
        return gains_beyond_noise(on_validation) and is_confirmed(best["rules"], shorter["rules"], session)
    if not loses_nothing(on_validation):
        return False
    if not combination_of(best)["model"]:  # it would be read, and never run
        return True
    if is_last_for_its_label(rule, shorter["rules"]):
        return False
    if session.tries_whole_pool:  # a few validation examples are not to outvote the many on which it gained
        pool = session.examples(session.pool_of(state["pool"]))
        return loses_nothing(
            compare_matches(session.task, *(session.matches(pool, v["rules"]) for v in (best, shorter)))
        )
    # A drafted rule stands for a kind that the labels ask for, or keeps the model from marking in every text.
    if is_drafted(rule):
        return gains_beyond_noise(on_validation)
    # A rule for something rare may have no case in the validation data, so the examples that it once fixed count too.
    fixed = {name for made in state["accepted"] if made["edit"]["rule_id"] == rule["id"] for name in made["fixed"]}
    examples = session.examples(sorted(fixed))
    old, new = (session.matches(examples, v["rules"], combination_of(v)) for v in (best, shorter))
    return gains_beyond_noise(on_validation) or loses_nothing(compare_matches(session.task, old, new))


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
