"""After the last batch: shorten the list, choose the combination, and write the results."""

from typing import cast

from macgraph.learning.budget import describe_spent
from macgraph.learning.combining import choose_combination, is_confirmed, is_model_optional
from macgraph.learning.correcting import hold_corrections
from macgraph.learning.evidence import write_evidence
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.results import build_final_constitution, summarise_run
from macgraph.learning.trials import compare_matches, gains, gains_beyond_noise, loses_nothing
from macgraph.models.limits import BudgetExceededError
from macgraph.state.learn import (
    ONLY_CORRECTING,
    LearnState,
    Trial,
    Update,
    Version,
    combination_of,
    is_protected,
    shipped_version,
)
from macgraph.state.rules import Edit, Rule, is_drafted, needs_model
from macgraph.store.files import write_json


def prune(state: LearnState, session: LearnSession) -> Update:
    """Remove from the best version each rule whose removal costs nothing."""
    settings = session.settings
    if settings.is_paper or settings.review or state["best"] is None or state["stop"] == ONLY_CORRECTING:
        return {}
    session.reserve_budget(for_validation=False)
    update: Update = {}
    for rule in reversed(shipped_version(state)["rules"]):
        if is_protected(rule, state):
            continue
        try:
            update |= _try_removal(rule, cast(LearnState, {**state, **update}), session)
        except BudgetExceededError:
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
        return gains_beyond_noise(on_validation) and is_confirmed(best["rules"], shorter["rules"], session)
    if not loses_nothing(on_validation):
        return False
    # A drafted rule stands for a kind that the labels ask for, or keeps the model from marking in every text.
    if is_drafted(rule) and combination_of(best)["model"]:
        return gains_beyond_noise(on_validation)
    # A rule for something rare may have no case in the validation data, so the examples that it once fixed count too.
    fixed: set[str] = set()
    for step in session.folder.journal.steps():
        edit, trial = step.get("edit"), step.get("trial")
        if step["verdict"] == "accepted" and edit and trial and edit["rule_id"] == rule["id"]:
            fixed.update(error["example"] for error in trial["fixed"])
    examples = session.examples(sorted(fixed))
    old, new = (session.matches(examples, v["rules"], combination_of(v)) for v in (best, shorter))
    return gains_beyond_noise(on_validation) or loses_nothing(compare_matches(session.task, old, new))


def combine(state: LearnState, session: LearnSession) -> Update:
    """Choose the combination for starting rules that won, as validation did for later ones; then try retrieval."""
    session.reserve_budget(for_validation=False)
    update: Update = {}
    try:
        if (best := state["best"]) and best["number"] == state["start"]["number"] and state["stop"] != ONLY_CORRECTING:
            update |= _recombine_start(best, state, session)
        if best and session.settings.shots:
            update |= _try_retrieval(cast(LearnState, {**state, **update}), session)
    except BudgetExceededError as spent:
        update["stop"] = state["stop"] or describe_spent(spent, session)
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


def finish(state: LearnState, session: LearnSession) -> Update:
    """Score the rules that ship on held-out data, which has steered nothing, and write the results."""
    session.gateway.reserved_calls = 0
    if session.corrections and (state["sign_off"] or {}).get("decision") == "latest":
        mended = hold_corrections(shipped_version(state), session.corrections, session, 0)
        state = {**state, "corrected": mended.changes}
    scores, gaps = write_evidence(state, session, {"validation": session.data.val, "test": session.data.test})
    summary, folder = summarise_run(state, session, scores, gaps), session.folder
    if summary["status"] == "done":
        write_json(folder.constitution_file, build_final_constitution(state, session, scores).model_dump(mode="json"))
    else:
        folder.constitution_file.unlink(missing_ok=True)  # left by a branch that Studio has rewound
    write_json(folder.summary_file, summary)
    return {"summary": summary}
