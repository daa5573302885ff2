"""Whether a model adds to the rules that need none."""

from macgraph.learning.concept_evidence import list_uncovered
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.trials import compare_matches
from macgraph.state.inference import UNION, WITHOUT_MODEL, InferenceConfig, default_combination
from macgraph.state.learn import LearnState, is_protected
from macgraph.state.rules import Rule, is_human_rule, marking_rules, model_rules
from macgraph.state.settings import Settings
from macgraph.tasks.protocol import sum_counts

MODEL_PRICE = 1.0  # points that a language model must gain, since it makes applying about a hundred times slower


def choose_combination(rules: list[Rule], state: LearnState, session: LearnSession, shots: int = 0) -> InferenceConfig:
    """Decide whether the model is used beside the patterns, at the cost of one pass over validation data."""
    if session.settings.no_model:
        return WITHOUT_MODEL
    if session.settings.learns_prose and not shots and not model_rules(rules):
        return default_combination(rules)  # what the model adds should stand in a rule, which the agents can write
    union: InferenceConfig = {**UNION, "shots": shots}
    if not session.settings.searches or any(map(is_human_rule, model_rules(rules))):
        return union if shots else default_combination(rules)
    if not marking_rules(rules) or any(is_protected(rule, state) for rule in model_rules(rules)):
        return union
    with_model, alone = (session.matches(session.data.val, rules, option) for option in (union, WITHOUT_MODEL))
    without = compare_matches(session.task, with_model, alone)
    return WITHOUT_MODEL if without["after"] + MODEL_PRICE > without["before"] else union


def is_model_optional(settings: Settings) -> bool:
    """Whether the run has both a model and rules that could do without it."""
    return settings.searches and not settings.no_model


def is_confirmed(old: list[Rule], new: list[Rule], session: LearnSession) -> bool:
    """Whether cross-validation, where a run has it, bears out a choice that few validation examples favour."""
    if not session.settings.concepts:
        return True
    if set(list_uncovered(new, session)) - set(list_uncovered(old, session)):
        return False  # a label would be left with no rule
    before, after = (session.task.score(sum_counts(session.cross_validate(rules))) for rules in (old, new))
    return after > before
