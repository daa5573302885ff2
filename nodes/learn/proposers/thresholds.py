"""After the last batch, a lower threshold for each question that does better with one.

Its threshold was chosen before the later rules existed, and kept high to stay off phrases that those now mark anyway.
"""

from contextlib import suppress
from dataclasses import replace

from macgraph.learning.learn_session import LearnSession
from macgraph.learning.questions.contest import THRESHOLDS
from macgraph.learning.screening import lint_edit
from macgraph.learning.trials import compare_matches, gains
from macgraph.models.limits import BudgetExceededError
from macgraph.rules.prose.question import list_questions
from macgraph.state.learn import LearnState, is_protected, shipped_version
from macgraph.state.rules import TUNING, Edit, Rule, apply_edit, build_edit, is_human_rule
from macgraph.state.run import Update

REASONING = "Beside the later rules, a lower threshold leaks less and scores higher."


def propose(state: LearnState, session: LearnSession) -> Update:
    session.reserve_budget(state["rules"], for_validation=True)
    lost_validation = state["validated"] and state["validated"]["number"] != shipped_version(state)["number"]
    with suppress(BudgetExceededError):
        for rule in () if lost_validation else state["rules"]:
            if _may_change(rule, state, session) and (edit := _lower(rule, state, session)):
                return {"proposal": edit, "clusters": [], "tries_left": 0}
    return {"phase": "selection"}


def _may_change(rule: Rule, state: LearnState, session: LearnSession) -> bool:
    if session.settings.review:  # whoever approved the rule is asked again
        return not is_human_rule(rule) and rule not in state["start"]["rules"]
    return not is_protected(rule, state)


def _lower(rule: Rule, state: LearnState, session: LearnSession) -> Edit | None:
    """The edit that gains most on the pool, unless it was turned down."""
    pool = session.examples(session.pool_of(state["pool"]))
    edits = [
        build_edit(rule, {**rule, "question": replace(question, threshold=threshold).definition}, TUNING, REASONING)
        for question in list_questions([rule])
        for threshold in sorted(THRESHOLDS, reverse=True)
        if threshold < question.threshold and not question.is_exception
    ]

    def measure_gain(edit: Edit) -> float:
        sides = (session.matches(pool, rules) for rules in (state["rules"], apply_edit(state["rules"], edit)))
        trial = compare_matches(session.trial_scorer, *sides)
        return trial["after"] - trial["before"] if gains(trial) else 0

    gain, best = max(((measure_gain(edit), edit) for edit in edits), key=lambda pair: pair[0], default=(0, None))
    return best if best and gain and not lint_edit(best, state, session) else None
