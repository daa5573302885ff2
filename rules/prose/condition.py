"""A rule for a class as a yes-or-no question about the whole text.

Choose refund when the writer asks for money back.   the text >= 0.3
"""

import math
import re
from dataclasses import dataclass, replace
from decimal import Decimal

from macgraph.state.rules import Rule, model_rules

WHOLE_TEXT = "the text"
USUAL_CONDITION = f"{WHOLE_TEXT} >= 0.5"
OPENING = "Choose {} when the writer"
SUREST = 0.9999  # a reply keeps four digits

_SENTENCE = re.compile(r"(?i)choose (.+?) when ((?:(?![.!?;] ).)+?)\.?")
_DEFINITION = re.compile(rf"\s*{WHOLE_TEXT}\s*>=\s*(0?\.\d*[1-9]\d*)\s*")


@dataclass(frozen=True)
class Condition:
    label: str
    statement: str
    threshold: float = 0.5

    @property
    def definition(self) -> str:
        return f"{WHOLE_TEXT} >= {format_threshold(self.threshold)}"

    def about(self, phrase: str) -> str:
        return f"Is it true that {self.statement}?"

    def margin(self, probability: float) -> float:
        """How far an answer is above the threshold, on a scale that is the same for every rule."""
        return to_log_odds(probability) - to_log_odds(self.threshold)


def format_threshold(threshold: float) -> str:
    return format(Decimal(str(threshold)), "f")  # never with an exponent


def to_log_odds(probability: float) -> float:
    probability = min(max(probability, 1 - SUREST), SUREST)
    return math.log(probability / (1 - probability))


def parse_condition(text: str) -> Condition | None:
    """Of one sentence such as "Choose X when ...", or None for any other."""
    parts = _SENTENCE.fullmatch(" ".join(text.split()))
    return Condition(parts[1].strip("\"'`“”"), parts[2]) if parts else None


def define_condition(condition: Condition, definition: str) -> Condition:
    """Raises ValueError, with the cause."""
    if not (parts := _DEFINITION.fullmatch(definition)):
        raise ValueError(f'write "{WHOLE_TEXT}", and then a threshold below 1, as in "{USUAL_CONDITION}"')
    return replace(condition, threshold=float(parts[1]))


def list_conditions(rules: list[Rule]) -> list[Condition]:
    parsed = ((parse_condition(rule["text"]), rule["question"]) for rule in model_rules(rules) if "question" in rule)
    return [define_condition(condition, definition) for condition, definition in parsed if condition]
