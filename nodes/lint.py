from macgraph.runtime.session import Session
from macgraph.state.example import fold
from macgraph.state.learn import LearnState, Refusal, Update, proposal_of
from macgraph.state.rules import Edit, Rule


def lint(state: LearnState, session: Session) -> Update:
    """Refuse an edit that is not worth a trial."""
    problem = _problem(proposal_of(state), state, session)
    return {"refusal": Refusal(verdict="linted", reason=problem) if problem else None}


def quotations(rules: list[Rule], session: Session) -> list[str]:
    return [
        f"Rule {number} quotes a private value from the training data; reword it before you share the constitution."
        for number, rule in enumerate(rules, 1)
        if session.private_values.quoted_in(rule["text"])
    ]


def _problem(edit: Edit, state: LearnState, session: Session) -> str | None:
    settings = session.settings
    if len(edit["new"]) > settings.max_rule_chars:
        return f"longer than {settings.max_rule_chars} characters"
    if settings.refuse_repeats and fold(edit["new"]) in {fold(rule["text"]) for rule in state["rules"]}:
        return "the list already has it"
    if settings.refuse_private_values and session.private_values.quoted_in(edit["new"]):
        return "quotes a private value from the data"
    if edit["proposed_by"] != "person":
        for decision in session.folder.audit_log():
            if decision["decision"] == "refuse" and "edit" in decision and _effect(decision["edit"]) == _effect(edit):
                return f"a reviewer refused it before: {decision['reason']}"
    return None


def _effect(edit: Edit) -> tuple[bool, str]:
    return edit["action"] == "remove", fold(edit["new"] or edit["old"])
