from macgraph.patterns.induction import Change, best_change
from macgraph.patterns.language import parse
from macgraph.patterns.plain_language import in_words
from macgraph.runtime.annotator import patterns_of
from macgraph.runtime.session import Session
from macgraph.state.learn import LearnState, Update
from macgraph.state.rules import Edit, is_about_a_pattern

# After so many failed proposals in a row, what is left to find is noise.
PATIENCE = 4


def induce(state: LearnState, session: Session) -> Update:
    """Propose the change to the pattern rules that gains most on the training data. It costs no model call."""
    rules, settings = state["rules"], session.settings
    steps = [step for step in session.folder.journal.steps() if step["step"] <= state["step"]]
    failed = {
        step["step"]: edit
        for step in steps
        if (edit := step.get("edit")) and is_about_a_pattern(edit) and step["verdict"] != "accepted"
    }
    if all(step["step"] in failed and step["verdict"] != "refused" for step in steps[-PATIENCE:]):
        return {"inducing": False}
    changeable = [rule["id"] for rule in rules if "pattern" in rule and not rule.get("pinned")]
    room = settings.max_rules if settings.no_model else settings.max_rules - settings.max_rules // 4
    refused = [_change_of(edit) for edit in failed.values() if edit["proposed_by"] != "person"]
    change = best_change(session.corpus, patterns_of(rules), settings.beta, changeable, len(rules) < room, refused)
    return {"proposal": _edit_for(change, state)} if change else {"inducing": False}


def _change_of(edit: Edit) -> Change:
    return Change(edit["rule_id"] if edit["old"] else None, parse(edit["pattern"]) if "pattern" in edit else None)


def _edit_for(change: Change, state: LearnState) -> Edit:
    old = next((rule for rule in state["rules"] if rule["id"] == change.rule_id), None)
    edit = Edit(
        action="add" if old is None else "edit" if change.pattern else "remove",
        rule_id=change.rule_id or f"r{state['rules_made'] + 1}",
        old=old["text"] if old else "",
        new=in_words(change.pattern) if change.pattern else "",
        reasoning="It gains most on the training examples." if change.pattern else "The other rules do its work.",
        proposed_by="search",
    )
    if old:
        edit["old_pattern"] = old["pattern"]
    if change.pattern:
        edit["pattern"] = str(change.pattern)
    return edit
