"""Put a question to a person, and log the answer."""

import getpass
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeVar

from langgraph.config import get_config
from langgraph.types import interrupt

from macgraph.learning.session import Session, State
from macgraph.state.example import Json
from macgraph.state.review import EditAnswer, Question, SignOffAnswer, find_answer_problem
from macgraph.state.run import Update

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
    # A checkpoint that is answered again hands its old answers back first. They have had their effect.
    task = get_config()["configurable"]["checkpoint_ns"]
    taken = session.folder.count_answers(task)
    for _ in range(taken):
        interrupt(question, response_schema=form)
    problem = None
    while True:
        asked = {**question, "problem": problem} if problem else question
        answer, taken = form.model_validate(interrupt(asked, response_schema=form)), taken + 1
        if not (problem := find_answer_problem(answer, question["choices"]) or objection(answer)):
            break
    if session.can_branch:
        session.folder.note_answers(task, taken)
    answer = answer.model_copy(update={"by": answer.by.strip() or getpass.getuser()})
    return answer, log_decision(state, session, on=question["kind"], **answer.model_dump(), **about)


def log_decision(state: State, session: Session, **decision: Json) -> Update:
    when = datetime.now(UTC).isoformat(timespec="seconds")
    return session.log_decision(state, {"when": when, "step": state["step"] + 1, **decision})
