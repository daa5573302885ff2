"""Take up what a person has changed in the state: the rules, or the edit under way."""

import getpass
from typing import cast

from macgraph.learning.learn_session import LearnSession
from macgraph.learning.new_run import build_starting_version
from macgraph.learning.questions.given import ask_as_written
from macgraph.learning.reviewer import log_decision
from macgraph.learning.screening import find_edit_problem
from macgraph.nodes.learn.commit import commit
from macgraph.nodes.learn.gate import gate
from macgraph.rules.files import parse_rule
from macgraph.rules.kinds import marking_kinds
from macgraph.state.constitution import ConstitutionFile
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.state.learn import (
    NO_TRY,
    LearnState,
    Version,
    next_rule_id,
    next_version,
    restart_from,
    updated,
    veto_proposal,
)
from macgraph.state.rules import Edit, Rule, build_edit, build_rule, definition_of, format_rule, kind_of
from macgraph.state.run import Update
from macgraph.state.tries import Refusal

_AFTER_LEARNING = ("selection", "corrections", "sign_off", "done")
_DROPPED = "it was dropped by hand"


def hand_edit(state: LearnState, session: LearnSession) -> Update:
    """Lint, try and log each change as a person's. None keeps the gain or the approval of another wording."""
    was, proposal = state["unedited"], state["proposal"]
    now = updated(state, {**was, **NO_TRY, "clusters": [], "tries_left": 0})
    if state["phase"] in _AFTER_LEARNING:  # what ships is chosen, corrected and signed anew
        cleared: Update = dict.fromkeys(("with_retrieval", "corrections", "sign_off", "summary"))
        now = updated(now, cleared | {"phase": "selection"})
    # Both are read before anything is written, so a mistake in either leaves no trace.
    wanted = _read_rules(state["rules"], now, session)
    is_own = proposal is not None and proposal != was["proposal"]
    edit = _read_proposal(proposal, was["proposal"], now, session) if is_own else was["proposal"]
    now = _change_rules(wanted, now, session)
    if was["proposal"] and proposal != was["proposal"]:
        now = updated(now, veto_proposal(updated(now, {"proposal": was["proposal"]}), _DROPPED, is_reworded=is_own))
    if edit and proposal != was["proposal"]:
        now = _log(now, session, on="edit", edit=edit, **{} if is_own else {"decision": "refuse", "reason": _DROPPED})
    if edit and _still_applies(edit, was["rules"], now["rules"]) and (is_own or state["phase"] not in _AFTER_LEARNING):
        rule_id = next_rule_id(now) if edit["action"] == "add" else edit["rule_id"]
        batch = {"clusters": state["clusters"], "tries_left": state["tries_left"], "exchanges": state["exchanges"]}
        dropped = Refusal(verdict="refused", reason=_DROPPED) if proposal is None else None
        refusal = None if is_own else dropped or state["refusal"]
        now = updated(now, batch | {"proposal": {**edit, "rule_id": rule_id}, "refusal": refusal})
    return {name: value for name, value in now.items() if value != state.get(name) or name in was}


def _read_rules(given: Json, state: LearnState, session: LearnSession) -> list[Rule]:
    """The rules as the person wants them. Raises InputError if one could not ship."""
    if not isinstance(given, list):
        raise InputError('The state\'s "rules" must be a list; put each rule in it as a text, or as {"text": ...}.')
    known, wanted = {rule["id"]: rule for rule in state["rules"]}, list[Rule]()
    by_wording = {format_rule(rule): rule for rule in state["rules"]}
    for number, written in enumerate(given, 1):
        written = written if isinstance(written, dict) else {"text": written}
        rule = _read_rule(written, old := known.get(written.get("id", "")), session, "The state's rules", number)
        same = by_wording.get(format_rule(rule))
        if format_rule(rule) in map(format_rule, wanted):
            raise InputError(f"Rule {number} of the state repeats another; leave it out.")
        if same and same["id"] in known:
            wanted.append(_rearrange(known.pop(same["id"]), written))
            continue
        rule["id"] = known.pop(old["id"])["id"] if old and kind_of(old) == kind_of(rule) else ""
        if problem := find_edit_problem(build_edit(None, rule, "person"), [], session):
            raise InputError(f"Rule {number} of the state cannot be used ({problem}); edit it again.")
        wanted.append(rule)
    build_starting_version(ConstitutionFile(rules=wanted), session.settings)
    return wanted


def _rearrange(rule: Rule, written: Json) -> Rule:
    """A rule whose wording stays takes a new pin or label, and nothing else."""
    changed = {key: written[key] for key in ("pinned", "label") if written.get(key, rule.get(key)) != rule.get(key)}
    return cast(Rule, {**rule, **changed})


def _read_rule(written: Json, old: Rule | None, session: LearnSession, name: str, number: int = 1) -> Rule:
    """One rule, in standard form. A pattern's or a concept's sentence follows its definition, so they cannot part."""
    if old and definition_of(old) and definition_of(written):
        if definition_of(written) != definition_of(old) and written.get("text") == old["text"]:
            written = {**written, "text": ""}
        elif definition_of(written) == definition_of(old) and written.get("text") != old["text"]:
            raise InputError(f'{name}: rule {number} runs by its "{kind_of(old)}", not by its "text"; change that.')
    is_defined = any(map(written.get, marking_kinds()))
    written = written if is_defined else ask_as_written(written, old, session.settings)
    return parse_rule({"id": "", **written}, name, number)


def _read_proposal(given: Json, old: Edit | None, state: LearnState, session: LearnSession) -> Edit:
    """A proposal that a person wrote or changed. It adds a rule, unless it names one to edit or remove."""
    edit = {"action": "add", "rule_id": "", "new": ""} | (given if isinstance(given, dict) else {"new": given})
    target = next((rule for rule in state["rules"] if rule["id"] == edit["rule_id"]), None)
    if edit["action"] != "add" and (edit["action"] not in ("edit", "remove") or not target):
        raise InputError('The proposal needs the "action" add, or edit or remove with the "rule_id" of a rule.')
    rule = None
    if edit["action"] != "remove":
        before = build_rule(old) if old and old["new"] else None
        rule = {**_read_rule(build_rule(cast(Edit, edit)), before, session, "The proposal"), "pinned": True}
    return _build_hand_edit(None if edit["action"] == "add" else target, cast(Rule | None, rule))


def _build_hand_edit(old: Rule | None, new: Rule | None) -> Edit:
    return {**build_edit(old, new, "person", "It was edited by hand."), "by_hand": True}


def _change_rules(wanted: list[Rule], state: LearnState, session: LearnSession) -> LearnState:
    """Make each removal, rewording and addition a version of its own, with its own trial."""
    ids, old = [rule["id"] for rule in wanted], {rule["id"]: rule for rule in state["rules"]}
    for rule in (rule for rule in old.values() if rule["id"] not in ids):
        state = _apply(_build_hand_edit(rule, None), state, session)
    arranged = []
    for rule in wanted:
        if rule["id"] not in old or format_rule(rule) != format_rule(old[rule["id"]]):
            # It is pinned, so that no agent rewords it.
            own: Rule = {**rule, "id": rule["id"] or next_rule_id(state), "pinned": True}
            state = _apply(_build_hand_edit(old.get(rule["id"]), own), state, session)
            rule = next(made for made in state["rules"] if made["id"] == own["id"])
        arranged.append(rule)
    if arranged == state["rules"]:
        return state
    state = _log(state, session, on="rules", rules=arranged)
    update: Update = restart_from(Version(number=next_version(state), rules=arranged, score=None)) | {"pool": []}
    reason = "the rules were ordered, pinned or labelled by hand"
    return updated(state, session.record_step(state, update, kind="arrangement", verdict="arranged", reason=reason))


def _apply(edit: Edit, state: LearnState, session: LearnSession) -> LearnState:
    state = updated(state, {"proposal": edit})
    state = updated(state, gate(state, session))
    state = _log(state, session, on="edit", edit=edit)
    return updated(state, commit(state, session))


def _log(state: LearnState, session: LearnSession, **about: Json) -> LearnState:
    made = {"decision": "by hand", "by": getpass.getuser(), "reason": "", "text": ""}
    return updated(state, log_decision(state, session, **made | about))


def _still_applies(edit: Edit, before: list[Rule], after: list[Rule]) -> bool:
    """Whether an edit has its wording, and the rule that it changes is as it was."""
    targets = ([rule for rule in rules if rule["id"] == edit["rule_id"]] for rules in (before, after))
    is_written = edit["action"] == "remove" or bool(edit["new"])
    return is_written and (edit["action"] == "add" or next(targets) == next(targets))
