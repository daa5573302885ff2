"""What a run knows in support of its rules. The report is drawn from this, so it needs no model."""

from typing_extensions import TypedDict

from macgraph.state.combination import Combination
from macgraph.state.example import Json
from macgraph.state.learn import Mistake
from macgraph.state.rules import Rule

FORMAT = 1


class Ablation(TypedDict):
    """The whole list against the list without one rule, on validation data."""

    loss: float
    interval: list[float]
    fixes: list[Mistake]
    breaks: list[Mistake]


class RuleEvidence(TypedDict):
    rule: Rule
    private: bool  # it quotes a private value
    weight: Ablation | None


class Evidence(TypedDict):
    format: int
    version: int
    rules: list[RuleEvidence]
    combination: Combination
    scores: dict[str, Json]  # by split
    marks: dict[str, dict[str, Json]]  # by split and example id
