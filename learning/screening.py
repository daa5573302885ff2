"""Lint within a run, which knows the training data and what a reviewer refused."""

from macgraph.learning.learn_session import LearnSession
from macgraph.rules.concept.finding import check_taught
from macgraph.rules.kinds import list_concepts
from macgraph.rules.lint import PRIVATE, find_conflict, find_flaw, quotes_private_value
from macgraph.rules.prose.sense import list_forbidden_items, parse_sense
from macgraph.state.errors import InputError
from macgraph.state.example import fold
from macgraph.state.learn import LearnState
from macgraph.state.rules import Edit, Rule, build_rule, format_rule, keeps_words, model_rules, needs_model
from macgraph.state.tries import REFUSED


def lint_edit(edit: Edit, state: LearnState, session: LearnSession) -> str | None:
    """Why an edit is not worth a trial, or None."""
    if (problem := find_edit_problem(edit, state["rules"], session)) or edit["proposed_by"] == "person":
        return problem
    if veto := next((veto for veto in state["vetoes"] if _key_of(veto["edit"]) == _key_of(edit)), None):
        return f"{REFUSED} before: {veto['reason']}"
    if session.settings.is_paper or not needs_model(edit):  # the paper tries the same words again
        return None
    tried = (r["edit"] for r in state["rejections"] if r["verdict"] == "rejected" and r["step"] > state["changed_at"])
    return "it was tried, and rejected" if _key_of(edit) in map(_key_of, tried) else None


def find_edit_problem(edit: Edit, rules: list[Rule], session: LearnSession) -> str | None:
    """What is wrong with the rule that an edit writes, or None."""
    if edit["action"] == "remove":
        return None
    settings, rule = session.settings, build_rule(edit)
    if "cites" in edit and edit["proposed_by"] != "person":  # no demand of a policy may be dropped
        if rule["text"].startswith(("Do not", "Never")) and parse_sense(rule["text"]).is_empty:
            return "would leave everything in"
        conflict = find_conflict(rule, dict(enumerate(model_rules(rules), 1)))
        return conflict if conflict and conflict.startswith("repeats") else None
    if flaw := find_flaw(rule):
        return flaw
    if needed := list_concepts([rule]):
        try:
            check_taught(needed, session.get_recogniser().names)
        except InputError as problem:
            return str(problem).rstrip(".")
    if settings.refuse_private_values and quotes_private_value(rule, session.private_values):
        return PRIVATE
    if settings.is_paper or edit["proposed_by"] == "person":  # who reads better than lint does
        return None
    if any(fold(format_rule(other)) == fold(format_rule(rule)) for other in rules if other["id"] == rule["id"]):
        return "changes nothing"
    listed = model_rules(rules) if needs_model(rule) else rules  # numbered as the agents see them
    conflict = find_conflict(rule, {n: other for n, other in enumerate(listed, 1) if other["id"] != rule["id"]})
    if settings.has_small_writer and needs_model(rule) and not conflict:
        conflict = _find_sweeping_exclusion(rule, listed)
    return conflict


def _find_sweeping_exclusion(rule: Rule, others: list[Rule]) -> str | None:
    """A small model's list of what to leave often has in it a whole kind that another rule asks for."""
    forbidden = list_forbidden_items(rule["text"])
    for number, other in enumerate(others, 1):
        asked = parse_sense(other["text"]).asked if other["id"] != rule["id"] else ()
        if any(set(left) <= set(wanted) for left in forbidden for wanted in asked):
            return f"excludes what rule {number} asks for"
    return None


def warn_of_quotations(rules: list[Rule], session: LearnSession) -> list[str]:
    return [
        f"Rule {number} quotes a private value from the data; reword it before you share the constitution."
        for number, rule in enumerate(rules, 1)
        if session.quotes_any_split(rule)
    ]


def _key_of(edit: Edit) -> tuple[bool, str, str]:
    return edit["action"] == "remove", fold(edit["new"] or edit["old"]), edit["question"] if keeps_words(edit) else ""
