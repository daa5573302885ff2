"""Look at a question's threshold again, once the other rules are known.

It was chosen while those did not exist, and kept high to stay off phrases that they now mark anyway.
"""

from dataclasses import replace

from macgraph.learning.learn_session import LearnSession
from macgraph.learning.questions.contest import THRESHOLDS
from macgraph.learning.screening import lint_edit
from macgraph.learning.trials import compare_matches, gains
from macgraph.rules.prose.question import list_questions
from macgraph.state.learn import LearnState
from macgraph.state.rules import TUNING, Edit, Rule, apply_edit, build_edit

REASONING = "Beside the later rules, a lower threshold leaks less and scores higher."


def lower_threshold(rule: Rule, state: LearnState, session: LearnSession) -> Edit | None:
    """The edit that gains most on the pool, unless it was turned down."""
    pool = session.examples(session.pool_of(state["pool"]))
    edits = [
        build_edit(rule, {**rule, "question": replace(question, threshold=threshold).definition}, TUNING, REASONING)
        for question in list_questions([rule])
        for threshold in sorted(THRESHOLDS, reverse=True)
        if threshold < question.threshold and not question.is_exception
    ]

    before = session.matches(pool, state["rules"]) if edits else {}

    def measure_gain(edit: Edit) -> float:
        trial = compare_matches(session.trial_scorer, before, session.matches(pool, apply_edit(state["rules"], edit)))
        return trial["after"] - trial["before"] if gains(trial) else 0

    gain, best = max(((measure_gain(edit), edit) for edit in edits), key=lambda pair: pair[0], default=(0, None))
    return best if best and gain and not lint_edit(best, state, session) else None


def is_last_for_its_label(rule: Rule, others: list[Rule]) -> bool:
    """Such a question stays. With a low threshold another may mark its phrases too, but does not say so."""
    return "question" in rule and "label" in rule and all(other.get("label") != rule["label"] for other in others)
