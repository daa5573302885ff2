"""Whatever was learned, the version that ships must pass every correction that a person has made."""

from collections.abc import Sequence
from functools import cache

from macgraph.engine.annotating.annotators import build_annotator
from macgraph.engine.mentions.value_lists import ValueLists
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.mending import Mended, mend_rules
from macgraph.rules.concept.recogniser import load_recogniser, remember_predictions
from macgraph.rules.corrections import PROPOSER, replace_run_corrections
from macgraph.state.errors import ModelError
from macgraph.state.example import Example, Json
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
from macgraph.state.rules import Rule, apply_edit, build_edit, count_budgeted
from macgraph.state.run import Update
from macgraph.tasks.protocol import sum_counts
from macgraph.tasks.registry import build_task

REASONING = "A correction needs it, and it loses nothing elsewhere."


def propose(state: LearnState, session: LearnSession) -> Update:
    update: Update = {}
    if (queue := state["corrections"]) is None:
        room = session.settings.max_rules - count_budgeted(state["rules"])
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


def hold_corrections(version: Version, session: LearnSession, room: int) -> Mended:
    """Mend a version, store the lists that it needs, and have the session mark with them from now on."""
    settings, combination, corrections = session.settings, combination_of(version), session.corrections
    assert corrections, "only reached in a run that has some"
    checks = [Example(str(n), check.text, (), check.document) for n, check in enumerate(corrections.checks)]
    asking = settings.prompts["annotator"], settings.annotator_temperature, settings.every_mention
    predict = cache(lambda: remember_predictions(load_recogniser(session.get_recogniser().weights)))

    def find(rules: list[Rule], lists: ValueLists) -> Sequence[Json]:
        # As they will be applied: the session's own concepts answer for a training text as if they had not seen it.
        annotator = build_annotator(build_task(settings), session.gateway, *asking, predict, lists=lists)
        answers = session.answers(checks, rules, combination, annotator)
        if answers.failures:
            raise ModelError(f"A correction cannot be checked: {next(iter(answers.failures.values()))}.")
        return [answers.found[check.id] for check in checks]

    mended = mend_rules(version["rules"], corrections.checks, [*session.data.train, *session.data.val], find, room)
    replace_run_corrections(session.folder.path, mended.corrections)
    session.load_corrections()
    return mended
