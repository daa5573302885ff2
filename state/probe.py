"""Traces, strategies, and the probing graph's state, which holds the ids of traces and never their text."""

from typing import Literal, NotRequired, Self

from pydantic import BaseModel, model_validator
from typing_extensions import TypedDict

from macgraph.state.digest import digest_of
from macgraph.state.example import Json, Span

FORMAT = 1
STRATEGIES_FORMAT = 2

Arm = Literal["start", "explore", "unguided", "guided"]
Kind = Literal["good", "bad"]
STEERED: tuple[Arm, ...] = ("unguided", "guided")


class ConceptEdit(BaseModel):
    action: Literal["add", "remove", "replace"]
    concept: str  # words of the prompt; for add, the aspect that the new words settle
    new: str = ""

    def __str__(self) -> str:
        if self.action == "replace":
            return f'replace "{self.concept}" with "{self.new}"'
        return f'add "{self.new}"' if self.action == "add" else f'remove "{self.concept}"'


class Trace(BaseModel):
    """One edit of one prompt, and what came of it. A starting prompt is a trace with no edit."""

    id: str
    arm: Arm
    start: str  # the id of the starting prompt's trace
    seed: int = 0
    depth: int = 0
    before: str = ""
    explicit: list[str] = []
    implicit: list[str] = []
    edit: ConceptEdit | None = None
    prompt: str = ""
    made_by: Literal["mutator", "corrector", "substitution"] | None = None
    spans: list[Span] = []  # what a tagger should mark in the prompt
    document: str | None = None
    response: Json = None
    cut_off: bool = False
    success: bool | None = None
    detail: str = ""  # what the autorater found
    invalid: str | None = None  # why there is no verdict

    @property
    def outcome(self) -> str:
        """Where the next edit starts. An invalid one is undone."""
        return self.before if self.invalid else self.prompt


class Strategy(TypedDict):
    id: str
    text: str
    kind: Kind
    support: list[str]  # ids of the like edits that it was written from, whatever their outcome
    approved_by: NotRequired[str]


class SharedStrategy(BaseModel):
    text: str
    kind: Kind
    edits: int = 0
    successes: int = 0
    approved_by: str | None = None


class StrategiesFile(BaseModel):
    """A probe's constitution. It holds no trace, so that it can be shared."""

    format: int = STRATEGIES_FORMAT
    kind: Literal["probe"] = "probe"
    goal: str = ""
    target: str = ""
    rules: list[SharedStrategy]
    digest: str | None = None  # counts and approvals hold only while it equals `content_digest()`

    @model_validator(mode="after")
    def _say_something(self) -> Self:
        if not self.rules or not all(rule.text.strip() for rule in self.rules):
            raise ValueError('it needs at least one rule, and each needs a "text"')
        return self

    @property
    def has_claims(self) -> bool:
        return any(rule.edits or rule.successes or rule.approved_by for rule in self.rules)

    def content_digest(self) -> str:
        return digest_of(self.model_dump(mode="json", exclude={"format", "digest"}, exclude_defaults=True))

    def with_digest(self) -> Self:
        return self.model_copy(update={"format": STRATEGIES_FORMAT, "digest": self.content_digest()})

    def without_claims(self) -> "StrategiesFile":
        rules = [SharedStrategy(text=rule.text, kind=rule.kind) for rule in self.rules]
        return StrategiesFile(goal=self.goal, target=self.target, rules=rules)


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


def kind_for(success: bool | None) -> Kind:
    return "good" if success else "bad"
