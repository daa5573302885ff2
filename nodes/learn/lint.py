from macgraph.learning.learn_session import Session
from macgraph.rules.lint import PRIVATE, length_problem, quotes_private_value, sense_problem
from macgraph.rules.pattern.language import parse
from macgraph.state.example import fold
from macgraph.state.learn import LearnState, Refusal, Update, proposal_of
from macgraph.state.rules import Edit, Rule, example_problem, in_full, written_rule


def lint(state: LearnState, session: Session) -> Update:
    """Refuse an edit that is not worth a trial."""
    problem = problem_with(proposal_of(state), state["rules"], session)
    return {"refusal": Refusal(verdict="linted", reason=problem) if problem else None}


def problem_with(edit: Edit, rules: list[Rule], session: Session) -> str | None:
    problem = None if edit["action"] == "remove" else _rule_problem(edit, rules, session)
    return problem or _earlier_refusal(edit, session)


def quotations(rules: list[Rule], session: Session) -> list[str]:
    return [
        f"Rule {number} quotes a private value from the data; reword it before you share the constitution."
        for number, rule in enumerate(rules, 1)
        if session.quotes_any_split(rule)
    ]


def _rule_problem(edit: Edit, rules: list[Rule], session: Session) -> str | None:
    settings, rule = session.settings, written_rule(edit)
    if "pattern" in rule:
        try:
            parse(rule["pattern"])
        except ValueError as problem:
            return f"not a pattern: {problem}"
    if flaw := length_problem(rule, settings.max_rule_chars) or example_problem(rule.get("example", "")):
        return flaw
    if settings.refuse_private_values and quotes_private_value(rule, session.private_values):
        return PRIVATE
    if not settings.refuse_nonsense or edit["proposed_by"] == "person":  # who reads better than lint does
        return None
    if any(fold(in_full(other)) == fold(in_full(rule)) for other in rules if other["id"] == rule["id"]):
        return "changes nothing"
    # Numbered as the agents see them: without the patterns.
    alike = [other for other in rules if "pattern" in rule or "pattern" not in other]
    return sense_problem(rule, {n: other for n, other in enumerate(alike, 1) if other["id"] != rule["id"]})


def _earlier_refusal(edit: Edit, session: Session) -> str | None:
    if edit["proposed_by"] != "person":
        for decision in session.folder.audit_log():
            if decision["decision"] == "refuse" and "edit" in decision and _effect(decision["edit"]) == _effect(edit):
                return f"a reviewer refused it before: {decision['reason']}"
    return None


def _effect(edit: Edit) -> tuple[bool, str]:
    return edit["action"] == "remove", fold(edit["new"] or edit["old"])
