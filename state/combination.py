"""Whether a model, and retrieved examples, add to what the other rules mark."""

from typing_extensions import TypedDict

from macgraph.state.rules import Rule, is_human_rule, model_rules

SHAPES = {
    "number": "phrases with a digit",
    "name": "runs of capitalised words",
    "capitalised": "single capitalised words",
    "plain": "phrases with no digit that start or end without a capital",
}


class Combination(TypedDict):
    """Which sources mark text beside the patterns: the model, and retrieved examples."""

    model: bool  # whether it is asked
    ignored: list[str]  # shapes of the model's marks that a stored score leaves out. Redaction keeps them.
    shots: int


WITHOUT_MODEL = Combination(model=False, ignored=[], shots=0)
UNION = Combination(model=True, ignored=[], shots=0)


def default_combination(rules: list[Rule]) -> Combination:
    """The combination for rules that validation has not seen. With none, the model uses its own judgement."""
    return UNION if not rules or model_rules(rules) else WITHOUT_MODEL


def drop_filter(combination: Combination) -> Combination:
    return {**combination, "ignored": []}


def require_model_for_human_rules(combination: Combination, rules: list[Rule]) -> Combination:
    """Turn the model on, unfiltered, if a person wrote a prose rule: it may cover what the data lacks."""
    return {**UNION, "shots": combination["shots"]} if any(map(is_human_rule, model_rules(rules))) else combination


def describe_combination(combination: Combination) -> str:
    if not combination["model"]:
        return "No language model is asked."
    shown = f", with {combination['shots']} retrieved example(s)" if combination["shots"] else ""
    return f"The model is asked{shown}. {_describe_filter(combination['ignored'])}"


def _describe_filter(ignored: list[str]) -> str:
    if len(ignored) > 1 and (counted := [words for shape, words in SHAPES.items() if shape not in ignored]):
        return f"Of its marks, only {', and '.join(counted)} count."
    exceptions = ", and ".join(SHAPES[shape] for shape in ignored)
    return f"Its marks count, except {exceptions}." if ignored else "Its answers count in full."
