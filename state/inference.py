"""Whether a model, and retrieved examples, add to what the other rules mark."""

from typing_extensions import TypedDict

from macgraph.state.rules import Rule, is_human_rule, model_rules


class InferenceConfig(TypedDict):
    """Which sources mark text beside the patterns: the model, and retrieved examples."""

    model: bool  # whether it is asked
    shots: int


WITHOUT_MODEL = InferenceConfig(model=False, shots=0)
UNION = InferenceConfig(model=True, shots=0)


def default_combination(rules: list[Rule]) -> InferenceConfig:
    """The combination for rules that validation has not seen. With none, the model uses its own judgement."""
    return UNION if not rules or model_rules(rules) else WITHOUT_MODEL


def require_model_for_human_rules(combination: InferenceConfig, rules: list[Rule]) -> InferenceConfig:
    """Turn the model on if a person wrote a prose rule: it may cover what the data lacks."""
    return {**UNION, "shots": combination["shots"]} if any(map(is_human_rule, model_rules(rules))) else combination


def describe_combination(combination: InferenceConfig) -> str:
    if not combination["model"]:
        return "No language model is asked."
    shown = f", with {combination['shots']} retrieved example(s)" if combination["shots"] else ""
    return f"The model is asked{shown}."
