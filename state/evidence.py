"""What a run knows in support of its rules. The report is drawn from this, so it needs no model."""

from typing import NotRequired

from typing_extensions import TypedDict

from macgraph.state.example import Json
from macgraph.state.inference import InferenceConfig
from macgraph.state.rules import Rule
from macgraph.state.tries import Mistake

FORMAT = 1


class Ablation(TypedDict):
    """The whole list against the list without one rule, on validation data."""

    loss: float
    interval: list[float]
    fixes: list[Mistake]
    breaks: list[Mistake]


class ConceptEvidence(TypedDict):
    """One concept rule by itself, on training and validation examples that had not taught it."""

    taught_by: int  # labelled spans, or texts
    recall: float
    recall_interval: list[float]
    precision: float
    precision_interval: list[float]
    marks: list[str]  # a sample
    leaves: list[str]


class Tradeoff(TypedDict):
    """The list of rules at one threshold, in per cent of characters."""

    threshold: float
    leakage: float
    over_marking: float


class RuleEvidence(TypedDict):
    rule: Rule
    private: bool  # it quotes a private value
    weight: Ablation | None
    concept: NotRequired[ConceptEvidence]


class Evidence(TypedDict):
    format: int
    version: int
    rules: list[RuleEvidence]
    combination: InferenceConfig
    scores: dict[str, Json]  # by split
    marks: dict[str, dict[str, Json]]  # by split and example id
    agreement: NotRequired[dict[str, Json]]  # with a model, on held-out examples that it labelled; never a score
    tradeoff: NotRequired[list[Tradeoff]]
