"""After the last batch, a lower threshold for each rule that does better with one."""

from contextlib import suppress

from macgraph.learning.learn_session import LearnSession
from macgraph.learning.questions.thresholds import lower_threshold
from macgraph.models.limits import BudgetExceededError
from macgraph.state.learn import LearnState, is_protected, shipped_version
from macgraph.state.rules import Rule, is_human_rule
from macgraph.state.run import Update


def propose(state: LearnState, session: LearnSession) -> Update:
    session.reserve_budget(state["rules"], for_validation=True)
    lost_validation = state["validated"] and state["validated"]["number"] != shipped_version(state)["number"]
    with suppress(BudgetExceededError):
        for rule in () if lost_validation else state["rules"]:
            if _may_change(rule, state, session) and (edit := lower_threshold(rule, state, session)):
                return {"proposal": edit, "clusters": [], "tries_left": 0}
    return {"phase": "selection"}


def _may_change(rule: Rule, state: LearnState, session: LearnSession) -> bool:
    if session.settings.review:  # whoever approved the rule is asked again
        return not is_human_rule(rule) and rule not in state["start"]["rules"]
    return not is_protected(rule, state)
