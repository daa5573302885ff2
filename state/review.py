"""What a run asks its reviewer, and the forms of the answers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from macgraph.state.checking import Strict, validate_input
from macgraph.state.errors import InputError, MacgraphError
from macgraph.state.example import Json
from macgraph.state.learn import Version
from macgraph.state.rules import Edit
from macgraph.state.tries import Trial


class EditQuestion(TypedDict):
    """Whether to keep an edit that passed the gate, or a probe's strategy."""

    kind: Literal["edit"]
    batch: int
    edit: Edit
    diff: list[str]
    metric: str
    trial: Trial | None
    problem: str | None  # with the last answer
    choices: list[str]


class SignOffQuestion(TypedDict):
    """Whether to ship the version that did best on validation."""

    kind: Literal["sign_off"]
    metric: str
    version: Version
    combination: str  # in words
    latest: Version
    lacks: list[dict[str, str]]  # each approved edit that `version` lacks, and why
    warnings: list[str]
    treatments: NotRequired[list[str]]  # in words
    listed: NotRequired[dict[str, list[str]]]  # values that corrections have `always` or `never` marked
    problem: NotRequired[str]
    choices: list[str]


Question = EditQuestion | SignOffQuestion


class Paused(MacgraphError):
    """A run waits for a reviewer. `question` is what it asks, and `run` is its folder."""

    def __init__(self, run: Path, question: Question) -> None:
        super().__init__(run, question)
        self.run, self.question = run, question

    def __str__(self) -> str:
        return f"{self.run} is paused for review; answer with `macgraph review {self.run}`."


class _Answer(Strict):
    reason: str = Field("", description="Why. The agents are shown the reason for a refusal.")
    by: str = Field("", description="Who decides. Empty means the user who is logged in.")


class EditAnswer(_Answer):
    decision: Literal["approve", "reword", "refuse"]
    text: str = Field("", description="With `reword`: the new wording, which is tried and shown again.")


class SignOffAnswer(_Answer):
    decision: Literal["approve", "latest", "refuse"] = Field(
        description="`approve` ships the version shown, `latest` the one with every approved edit, `refuse` none."
    )


def find_answer_problem(answer: EditAnswer | SignOffAnswer, choices: list[str]) -> str | None:
    if answer.decision not in choices:
        return f'"{answer.decision}" is not a choice here; choose one of {", ".join(choices)}.'
    if answer.decision == "refuse" and not answer.reason.strip():
        return "A refusal needs a reason; say why."
    if isinstance(answer, EditAnswer) and answer.decision == "reword" and not answer.text.strip():
        return "Rewording needs the new text; write the rule."
    return None


def validate_answer(question: Question, given: Mapping[str, Json]) -> dict[str, Json]:
    form: type[EditAnswer | SignOffAnswer] = EditAnswer if question["kind"] == "edit" else SignOffAnswer
    answer = validate_input(form, given, "The answer's")
    if problem := find_answer_problem(answer, question["choices"]):
        raise InputError(problem)
    return answer.model_dump()
