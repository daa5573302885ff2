"""The probing graph's state, which holds the ids of traces and never their text."""

from typing import Annotated, Literal, NotRequired

from typing_extensions import TypedDict

from macgraph.state.example import Json
from macgraph.state.run import RunState, about, initial_run_state

Arm = Literal["start", "explore", "unguided", "guided"]
StrategyKind = Literal["good", "bad"]
STEERED: tuple[Arm, ...] = ("unguided", "guided")


class Strategy(TypedDict):
    id: str
    text: str
    kind: StrategyKind
    support: list[str]  # ids of the like edits that it was written from, whatever their outcome
    approved_by: NotRequired[str]


class ProbeState(RunState):
    arm: Annotated[Arm | None, about("Whether the prompts are being rated, explored or steered.")]
    depth: Annotated[int, about("The number of the wave: one more edit for each prompt that has not succeeded.")]
    wave: Annotated[list[str], about("The ids of this wave's traces.")]
    to_correct: Annotated[dict[str, str], about("By trace, what the autorater objected to.")]
    spent: Annotated[dict[str, dict[str, float]], about("By arm, the costs when it began.")]

    strategies: Annotated[list[Strategy], about("The constitution. Change it through a review.")]
    first: Annotated[list[Strategy], about("Its first draft.")]
    candidates: Annotated[list[list[Strategy]], about("Revisions, of which the surrogate picks one.")]
    accuracy: Annotated[float | None, about("The surrogate's, on validation.")]
    epoch: Annotated[int, about("How many revisions have been tried.")]
    reviewed: Annotated[int, about("How many strategies a person has approved.")]
    surrogate: Annotated[dict[str, Json] | None, about("The surrogate's scores on test traces.")]


# An edit to one of these would falsify the record, so it is refused.
SEALED = ("run", "settings", "strategies", "accuracy", "reviewed", "surrogate")


def initial_probe_state(strategies: list[Strategy]) -> ProbeState:
    return ProbeState(
        **initial_run_state(),
        arm=None,
        depth=0,
        wave=[],
        to_correct={},
        spent={},
        strategies=strategies,
        first=[],
        candidates=[],
        accuracy=None,
        epoch=0,
        reviewed=0,
        surrogate=None,
    )


def strategy_kind(success: bool | None) -> StrategyKind:
    return "good" if success else "bad"
