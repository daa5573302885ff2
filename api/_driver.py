"""Take a run as far as it will go: to its end, or to a question that nobody is here to answer."""

import logging
import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel
from langgraph.types import Command

from macgraph.graph.learn import wire
from macgraph.learning.learn_session import Session, open_session
from macgraph.models.gateway import Gateway
from macgraph.models.request import Backend
from macgraph.models.roles import Objects, code_behind_scores
from macgraph.models.tracing import Trace, client_for, isolated
from macgraph.state.endpoints import Role
from macgraph.state.errors import MetricError, ModelError, Paused
from macgraph.state.example import Json
from macgraph.state.learn import LearnState
from macgraph.state.review import checked_answer
from macgraph.store.checkpoints import check_reachable, open_checkpointer
from macgraph.store.run_folder import RunFolder

Question = dict[str, Json]
Reviewer = Callable[[Question], dict[str, Json] | None]
OnStep = Callable[[dict[str, Any]], None]
StrPath = str | os.PathLike[str]

# More than the nodes of one try, with room for a reviewer's rewordings.
STEPS_PER_TRY = 20
TRIES_PER_PATTERN = 50

log = logging.getLogger("macgraph")


@dataclass(frozen=True)
class Attendance:
    """What belongs to one sitting, and is not stored with the run."""

    reviewer: Reviewer | None = None
    on_open: Callable[[Any], None] | None = None  # given the session, of a run or of a probe
    trace: Trace = "off"
    checkpointer: str | None = None

    def check(self) -> None:
        if self.trace != "off":
            client_for(self.trace, auto_batch_tracing=False)
        check_reachable(self.checkpointer)


def attendance_of(
    reviewer: Reviewer | None, on_step: OnStep | None, trace: Trace, checkpointer: str | None
) -> Attendance:
    def watch(session: Any) -> None:
        if on_step:
            session.on_step = lambda step: on_step(dict(step))

    return Attendance(reviewer, watch, trace, checkpointer)


def drive(
    folder: RunFolder,
    attendance: Attendance,
    objects: Objects,
    backends: dict[Role, Backend] | None = None,  # given for a run that was just made
    changes: dict[str, Json] | None = None,
    answer: dict[str, Json] | None = None,
) -> None:
    is_new = backends is not None
    with open_session(folder, objects, backends, changes) as session:
        if attendance.on_open:
            attendance.on_open(session)
        with advice_on_failure(folder, session.gateway, is_new, has_program=bool(session.settings.program)):
            _advance(session, attendance, objects, answer)


@contextmanager
def advice_on_failure(folder: RunFolder, gateway: Gateway, is_new: bool, has_program: bool = False) -> Iterator[None]:
    decisions = folder.audit_log()
    try:
        yield
    except (ModelError, MetricError) as error:
        # A new run with a mistyped model could be neither resumed nor started again under its name.
        if is_new and not gateway.budget.spent.calls and folder.audit_log() == decisions:
            folder.empty()
            raise
        again = f"macgraph resume {shlex.quote(str(folder.path))}"
        advice = f"Nothing is lost: continue with `{again}`."
        if has_program:
            advice = f"Continue with `{again}`. If you edit the program or its file, its runs are repeated."
        raise type(error)(f"{error} {advice}") from error.__cause__


def _advance(session: Session, attendance: Attendance, objects: Objects, answer: dict[str, Json] | None) -> None:
    folder, manifest = session.folder, session.folder.manifest()
    answered = None if answer is None else folder.waiting_question()

    builder = StateGraph(LearnState)
    wire(builder, lambda state: nullcontext(session))
    settings = session.settings
    limit = ((session.batches + 2) * settings.tries + settings.max_rules * TRIES_PER_PATTERN) * STEPS_PER_TRY
    config = RunnableConfig(configurable={"thread_id": manifest.id}, recursion_limit=limit)
    with open_checkpointer(attendance.checkpointer or manifest.checkpointer, folder.checkpoints_file) as checkpointer:
        graph = builder.compile(checkpointer=checkpointer, name="learn")
        stored, code = graph.get_state(config).values, code_behind_scores(settings, objects, manifest.id)
        given: Json = {"run": str(folder.path), "settings": {"code": code}}
        if stored.get("format") and stored["settings"].get("code", []) == code:
            given = None
        elif stored.get("format"):  # as a fork does, the run goes on from its last step
            log.warning("The program or the metric has changed, so the rules are validated again.")
            folder.set_question(None)
        run_to_the_end(graph, given, config, folder, attendance, answer, answered)


def run_to_the_end(
    graph: Pregel[Any, Any, Any, Any],
    given: Json,
    config: RunnableConfig,
    folder: RunFolder,
    attendance: Attendance,
    answer: dict[str, Json] | None,
    answered: Question | None,
) -> None:
    while True:
        # A checkpoint is written while the next node waits for the model. One that is lost costs no call.
        result: Json = isolated(attendance.trace, partial(graph.invoke, given, config, durability="async"))
        if not (interrupts := result.get("__interrupt__")):
            return
        question = interrupts[0].value
        folder.set_question(question)
        # An answer that was given in advance is for the question that its author saw, and no other.
        reply = answer if question == answered else None
        reply = reply or (attendance.reviewer(question) if attendance.reviewer else None)
        if reply is None:
            raise Paused(folder.path, question)
        given, answer = Command(resume=checked_answer(question, reply)), None
        folder.set_question(None)
