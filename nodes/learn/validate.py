from macgraph.learning.budget import describe_spent
from macgraph.learning.combining import choose_combination
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.trials import compare_matches, gains, gains_beyond_noise
from macgraph.models.limits import BudgetExceededError
from macgraph.state.errors import ModelError
from macgraph.state.learn import (
    LearnState,
    Version,
    combination_of,
    has_tries_left,
    is_trying,
    updated,
)
from macgraph.state.run import Update
from macgraph.tasks.protocol import sum_counts
from macgraph.tasks.scoring import Matches, score_pair

_UNVALIDATED = ("policy", "thresholds", "corrections", "sign_off", "done")


def validate(state: LearnState, session: LearnSession) -> Update:
    """Algorithm 1, lines 20 to 23: every few batches and at the end, keep the best rules so far."""
    if is_trying(state) or has_tries_left(state) or state["phase"] in _UNVALIDATED:
        return {}
    update = _check_end(state, session)
    if session.data.val and _is_due(now := updated(state, update), session):
        update |= _update_best(now, session)
    return update | {"phase": "selection"} if update.get("stop") and not update.get("phase") else update


def _check_end(state: LearnState, session: LearnSession) -> Update:
    following = "thresholds" if session.tries_whole_pool and state["phase"] != "selection" else "selection"
    if state["stop"] or (state["phase"] != "search" and state["batch_number"] >= session.batches):
        return {"phase": following}
    patience = session.settings.patience * _count_stride(session)
    if patience and session.data.val and state["batch_number"] - state["last_gain"] >= patience:
        return {"phase": following, "stop": f"{patience} batch(es) in a row brought no gain"}
    return {}


def _is_due(state: LearnState, session: LearnSession) -> bool:
    if state["validated"] and state["validated"]["number"] == state["version"]:
        return False
    is_start = state["version"] == state["start"]["number"]
    has_ended = state["phase"] in ("thresholds", "selection")
    if has_ended or (is_start and state["best"] is None and session.settings.validate_start):
        return True
    if state["batch_number"] == 0:  # the search's edits are judged once, together, and so are the draft's
        return not (is_start or state["phase"] == "search" or state["draft"])
    return state["batch_number"] % (session.settings.validate_every * _count_stride(session)) == 0


def _count_stride(session: LearnSession) -> int:
    """Batches of excerpts that are as much text as one of whole examples. A large pool has seen that much already."""
    return 1 if session.tries_whole_pool else session.excerpts.per_example


def _update_best(state: LearnState, session: LearnSession) -> Update:
    session.reserve_budget(state["rules"], for_validation=False)
    best = state["best"]
    try:
        as_given = state["version"] == state["start"]["number"] and not session.settings.no_model
        combination = combination_of(state["start"]) if as_given else choose_combination(state["rules"], state, session)
        new = session.matches(session.data.val, state["rules"], combination)
        old = session.validated(best) if best else {}  # on record already
    except BudgetExceededError as spent:
        return {"stop": state["stop"] or describe_spent(spent, session)}
    if not new and not old:
        failure = next(iter(session.answers(session.data.val, state["rules"]).failures.values()))
        advice = "check what the program returns" if session.settings.program else "try another model"
        raise ModelError(f"The annotator answered no validation example ({failure}); {advice}.")

    score = session.task.score(sum_counts(new.values())) if new else 0.0
    before, after = score_pair(session.task, old, new)
    is_better = after > before or (combination["model"] and _holds_up(old, new, state, session))
    wins = best is None or (len(new) >= len(old) and is_better)
    version = Version(number=state["version"], rules=state["rules"], score=score, combination=combination)
    update: Update = {"validated": version}
    if wins:
        update["best"] = version
    elif best and old:  # a fork may have changed the model or the metric
        update["best"] = {**best, "score": session.task.score(sum_counts(old.values()))}
    note: Update = {"combination": combination}
    if session.data.is_val_model_labelled:
        note["reason"] = session.metric
    if left_out := len(session.data.val) - len(new):
        note["reason"] = f"{left_out} example(s) unanswered and left out"
    verdict = "best" if wins else "not best"
    return session.record_step(state, update, kind="validation", verdict=verdict, score=score, **note)


def _holds_up(old: Matches, new: Matches, state: LearnState, session: LearnSession) -> bool:
    """Whether later questions may stay. Each gained on the pool, and validation may have no case for it."""
    if not session.tries_whole_pool or not state["best"] or state["best"]["number"] == state["start"]["number"]:
        return False
    start = session.validated(state["start"]) if session.settings.validate_start else {}
    is_above_start = not start or gains(compare_matches(session.task, start, new))
    return is_above_start and not gains_beyond_noise(compare_matches(session.task, new, old))
