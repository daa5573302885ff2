"""The forms that a reviewer fills in."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from macgraph.state.checking import Strict, checked
from macgraph.state.errors import InputError
from macgraph.state.example import Json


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


def problem_with(answer: EditAnswer | SignOffAnswer, choices: list[str]) -> str | None:
    if answer.decision not in choices:
        return f'"{answer.decision}" is not a choice here; choose one of {", ".join(choices)}.'
    if answer.decision == "refuse" and not answer.reason.strip():
        return "A refusal needs a reason; say why."
    if isinstance(answer, EditAnswer) and answer.decision == "reword" and not answer.text.strip():
        return "Rewording needs the new text; write the rule."
    return None


def checked_answer(question: dict[str, Json], given: Mapping[str, Json]) -> dict[str, Json]:
    form: type[EditAnswer | SignOffAnswer] = EditAnswer if question["kind"] == "edit" else SignOffAnswer
    answer = checked(form, given, "The answer's")
    if problem := problem_with(answer, question["choices"]):
        raise InputError(problem)
    return answer.model_dump()
