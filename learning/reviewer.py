"""Put a question to a person, and log the answer."""

import getpass
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeVar

from langgraph.types import interrupt

from macgraph.state.example import Json
from macgraph.state.review import EditAnswer, Question, SignOffAnswer, find_answer_problem
from macgraph.store.run_folder import RunFolder

Answer = TypeVar("Answer", EditAnswer, SignOffAnswer)


def ask_reviewer(
    question: Question,
    form: type[Answer],
    step: int,
    folder: RunFolder,
    objection: Callable[[Answer], str | None] = lambda answer: None,
    **about: Json,
) -> Answer:
    """Interrupt until there is a valid answer, and log it. The node reruns on resume, so change nothing first."""
    answer = form.model_validate(interrupt(question, response_schema=form))
    while problem := find_answer_problem(answer, question["choices"]) or objection(answer):
        answer = form.model_validate(interrupt({**question, "problem": problem}, response_schema=form))
    answer = answer.model_copy(update={"by": answer.by.strip() or getpass.getuser()})
    when = datetime.now(UTC).isoformat(timespec="seconds")
    folder.audit({"when": when, "step": step + 1, "on": question["kind"], **answer.model_dump(), **about})
    return answer
