"""Whether a model, and retrieved examples, add to what the other rules mark."""

from typing_extensions import TypedDict

from macgraph.state.rules import Rule, is_human_rule, model_rules


class Combination(TypedDict):
    model: bool  # whether it is asked
    ignored: list[str]  # shapes of the model's marks that a stored score leaves out. Redaction keeps them.
    shots: int


WITHOUT_MODEL = Combination(model=False, ignored=[], shots=0)
UNION = Combination(model=True, ignored=[], shots=0)


def default_combination(rules: list[Rule]) -> Combination:
    """For a list that validation has not seen. With no rules at all, the model uses its own judgement."""
    return UNION if not rules or model_rules(rules) else WITHOUT_MODEL


def drop_filter(combination: Combination) -> Combination:
    return {**combination, "ignored": []}


def require_model_for_human_rules(combination: Combination, rules: list[Rule]) -> Combination:
    """A person's prose rule may be there for what the labelled data lacks, so none of the model's marks is ignored."""
    return {**UNION, "shots": combination["shots"]} if any(map(is_human_rule, model_rules(rules))) else combination
