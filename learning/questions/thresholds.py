"""Look at a question's threshold again, once the other rules are known.

It was chosen while those did not exist, so it was kept high to stay off phrases that they now mark anyway.
"""

from dataclasses import replace

from macgraph.learning.learn_session import LearnSession
from macgraph.learning.questions.contest import THRESHOLDS
from macgraph.learning.trials import compare_matches
from macgraph.rules.prose.question import list_questions
from macgraph.state.example import Example
from macgraph.state.rules import Rule


def lower_threshold(rule: Rule, rules: list[Rule], pool: list[Example], session: LearnSession) -> Rule | None:
    """The rule with the lower threshold that gains most on the pool. Any gain will do: it leaks less, at no cost."""
    question = next((each for each in list_questions([rule]) if not each.is_exception), None)
    if not question:
        return None
    before = session.matches(pool, rules)

    def measure_gain(lowered: Rule) -> float:
        after = session.matches(pool, [lowered if each["id"] == rule["id"] else each for each in rules])
        trial = compare_matches(session.task, before, after)
        return 0 if trial["answers_lost"] > 0 else trial["after"] - trial["before"]

    lower = sorted((each for each in THRESHOLDS if each < question.threshold), reverse=True)
    options: list[Rule] = [{**rule, "question": replace(question, threshold=each).definition} for each in lower]
    gain, best = max(((measure_gain(each), each) for each in options), key=lambda pair: pair[0], default=(0, None))
    return best if gain > 0 else None
