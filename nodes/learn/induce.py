import math

from macgraph.applying.annotator import patterns_of
from macgraph.learning.learn_session import Session
from macgraph.rules.pattern.corpus import Corpus
from macgraph.rules.pattern.induction import Change, best_change
from macgraph.rules.pattern.language import parse
from macgraph.rules.pattern.matching import find
from macgraph.rules.pattern.plain_language import in_words
from macgraph.state.learn import LearnState, Update
from macgraph.state.rules import Edit, budgeted, is_about_a_pattern
from macgraph.store.journal import Step

# After so many failed proposals in a row, what is left to find is noise.
PATIENCE = 4


def induce(state: LearnState, session: Session) -> Update:
    """Propose the change to the pattern rules that gains most on the training data. It costs no model call."""
    rules, settings = state["rules"], session.settings
    steps = [step for step in session.folder.journal.steps() if step["step"] <= state["step"]]
    # A fork may have another metric or other rules, so what failed before it may pass now.
    began = max(step["step"] for step in steps if step["kind"] in ("start", "fork"))
    failed = {
        step["step"]: edit
        for step in steps
        if step["step"] > began and step["verdict"] in ("linted", "rejected") and (edit := step.get("edit"))
    }
    if all(step["step"] in failed for step in steps[-PATIENCE:]):
        return {"inducing": False}

    # A person's pattern may be there for what the training data lacks.
    changeable = [
        rule["id"]
        for rule in rules
        if "pattern" in rule and not rule.get("pinned") and rule.get("provenance", {}).get("proposed_by") == "search"
    ]
    room = settings.max_rules - (math.ceil(settings.max_rules / 4) if settings.learns_prose else 0)
    refused = [*map(_change_of, failed.values()), *_unwanted(steps, session)]
    corpus, may_add = session.corpus, budgeted(rules) < room
    change = best_change(corpus, session.held_out, patterns_of(rules), settings.beta, changeable, may_add, refused)
    return {"proposal": _edit_for(change, state, corpus)} if change else {"inducing": False}


def _unwanted(steps: list[Step], session: Session) -> list[Change]:
    """What a person refused, reworded, or left out of the rules that they gave to a fork."""
    edits = [made["edit"] for made in session.folder.audit_log() if "edit" in made and made["decision"] != "approve"]
    changes = [_change_of(edit) for edit in edits if is_about_a_pattern(edit) and edit["proposed_by"] == "search"]
    for fork in (step["step"] for step in steps if step["kind"] == "fork"):
        before, after = (session.folder.journal.state_after(step) for step in (fork - 1, fork))
        if before and after:
            kept = patterns_of(after["rules"]).values()
            changes += [Change(None, old) for old in patterns_of(before["rules"]).values() if old not in kept]
    return changes


def _change_of(edit: Edit) -> Change:
    return Change(edit["rule_id"] if edit["old"] else None, parse(edit["pattern"]) if "pattern" in edit else None)


def _edit_for(change: Change, state: LearnState, corpus: Corpus) -> Edit:
    marks = change.pattern and not change.pattern.exception
    label = corpus.usual_label(find(corpus.row, change.pattern)) if change.pattern and marks else ""
    old = next((rule for rule in state["rules"] if rule["id"] == change.rule_id), None)
    edit = Edit(
        action="add" if old is None else "edit" if change.pattern else "remove",
        rule_id=change.rule_id or f"r{state['rules_made'] + 1}",
        old=old["text"] if old else "",
        new=in_words(change.pattern, label) if change.pattern else "",
        reasoning="It gains most on the training examples."
        if change.pattern
        else "It gains nothing on the training examples.",
        proposed_by="search",
    )
    if old:
        edit["old_pattern"] = old["pattern"]
    if change.pattern:
        edit["pattern"] = str(change.pattern)
    if label:
        edit["label"] = label
    return edit
