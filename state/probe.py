"""The probing graph's state, which holds the ids of traces and never their text."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from macgraph.state.example import Json

FORMAT = 1

Arm = Literal["start", "explore", "unguided", "guided"]
StrategyKind = Literal["good", "bad"]
STEERED: tuple[Arm, ...] = ("unguided", "guided")


class Strategy(TypedDict):
    id: str
    text: str
    kind: StrategyKind
    support: list[str]  # ids of the like edits that it was written from, whatever their outcome
    approved_by: NotRequired[str]


class ProbeState(TypedDict):
    format: int
    run: str
    plan: dict[str, Json]  # the settings that decide which node comes next
    step: int

    # Exploring and steering go in waves: one more edit for every prompt that has not succeeded yet.
    arm: Arm | None
    depth: int
    wave: list[str]
    to_correct: dict[str, str]  # by trace, what the autorater objected to
    spent: dict[str, dict[str, float]]  # by arm, the totals when it began

    # The constitution
    strategies: list[Strategy]
    first: list[Strategy]
    candidates: list[list[Strategy]]
    accuracy: float | None  # the surrogate's, on validation
    version: int
    epoch: int
    reviewed: int
    surrogate: dict[str, Json] | None

    stop: str | None
    summary: dict[str, Json] | None


def initial_probe_state(strategies: list[Strategy]) -> ProbeState:
    return ProbeState(
        format=FORMAT,
        run="",
        plan={},
        step=0,
        arm=None,
        depth=0,
        wave=[],
        to_correct={},
        spent={},
        strategies=strategies,
        first=[],
        candidates=[],
        accuracy=None,
        version=0,
        epoch=0,
        reviewed=0,
        surrogate=None,
        stop=None,
        summary=None,
    )


def strategy_kind(success: bool | None) -> StrategyKind:
    return "good" if success else "bad"
