"""Put a question to a person, and log the answer."""

import getpass
import itertools
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeVar

from langgraph.config import get_config
from langgraph.types import interrupt
from pydantic import ValidationError

from macgraph.learning.session import Session, State
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.state.review import EditAnswer, Question, SignOffAnswer, find_answer_problem
from macgraph.state.run import Update
from macgraph.store.run_folder import RunFolder

Answer = TypeVar("Answer", EditAnswer, SignOffAnswer)


def ask_reviewer(
    question: Question,
    form: type[Answer],
    state: State,
    session: Session,
    objection: Callable[[Answer], str | None] = lambda answer: None,
    **about: Json,
) -> tuple[Answer, Update]:
    """Interrupt until there is a valid answer, and log it. The node reruns on resume, so change nothing first."""
    task, problem = get_config()["configurable"]["checkpoint_ns"], None
    taken = _pass_over_old_answers(question, form, task, session.folder) if session.can_branch else 0
    while True:
        asked = {**question, "problem": problem} if problem else question
        answer, taken = _interrupt(asked, form), taken + 1
        if not (problem := find_answer_problem(answer, question["choices"]) or objection(answer)):
            break
    if session.can_branch:
        session.folder.note_answers(task, taken)
    answer = answer.model_copy(update={"by": answer.by.strip() or getpass.getuser()})
    return answer, log_decision(state, session, on=question["kind"], **answer.model_dump(), **about)


def _pass_over_old_answers(question: Question, form: type[Answer], task: str, folder: RunFolder) -> int:
    """Skip, and count, the answers that have had their effect or that came before the question was asked."""
    schema = form.model_json_schema()  # which shows the form, and checks no answer
    taken = folder.count_answers(task)
    for count in itertools.count() if taken is None else range(taken):
        if taken is None:  # none can be for this question, so this ends when `interrupt` runs out of them and pauses
            folder.note_answers(task, count)
        interrupt(question, response_schema=schema)
    return taken or 0


def _interrupt(question: object, form: type[Answer]) -> Answer:
    try:
        return form.model_validate(interrupt(question, response_schema=form))
    except ValidationError as error:
        problem = error.errors()[0]["msg"]
        raise InputError(f'The answer is not valid ({problem}); give one such as {{"decision": "approve"}}.') from None


def log_decision(state: State, session: Session, **decision: Json) -> Update:
    when = datetime.now(UTC).isoformat(timespec="seconds")
    return session.log_decision(state, {"when": when, "step": state["step"] + 1, **decision})
