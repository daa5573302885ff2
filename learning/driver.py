"""Take a run or a probe as far as it will go: to its end, or to a question that nobody is here to answer."""

import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphInterrupt
from langgraph.graph import StateGraph
from langgraph.types import Command

from macgraph.learning.session import Session, State
from macgraph.models.tracing import TraceMode, run_isolated
from macgraph.state.errors import InputError, MetricError, ModelError
from macgraph.state.example import Json
from macgraph.state.review import Paused, Question, validate_answer
from macgraph.state.run import FORMAT, Update
from macgraph.store.checkpoints import open_checkpointer

Reviewer = Callable[[Question], Mapping[str, Json] | None]


@dataclass(frozen=True)
class _OneSession:
    """Gives every node the session that `Run` holds open."""

    session: Session
    first: Update

    def start(self, given: State) -> Update:
        return self.first

    def open(self, state: State) -> Session:
        return self.session


def drive_graph(
    session: Session,
    build: Callable[[Any, TraceMode], StateGraph[Any, Any, Any, Any]],
    reviewer: Reviewer | None,
    trace: TraceMode,
    checkpointer: str | None,
) -> None:
    """Run the graph from its checkpoint to the end. Raises Paused at a question that has no answer."""
    folder, manifest = session.folder, session.manifest
    config = RunnableConfig(configurable={"thread_id": manifest.id})
    with open_checkpointer(checkpointer or manifest.checkpointer, folder.checkpoints_file) as saver:
        stored = checkpoint["channel_values"] if (checkpoint := saver.get(config)) else {}
        is_older = stored.get("format", FORMAT) != FORMAT
        given: Json = None if "format" in stored and not is_older and session.can_resume(stored) else {}
        first = {} if given is None else session.load_state(stored if is_older and folder.question() else None)
        graph = build(_OneSession(session, first), trace).compile(checkpointer=saver)
        if folder.summary_file.exists():  # a probe that goes on with a larger budget
            folder.summary_file.unlink()
            folder.write_manifest(manifest)
        while True:
            # A checkpoint is written while the next node waits for the model. One that is lost costs no call.
            result: Json = run_isolated(trace, partial(graph.invoke, given, config, durability="async"))
            if not (interrupts := result.get("__interrupt__")):
                return
            folder.set_question(question := interrupts[0].value)
            if (answer := folder.answer_to(question) or (reviewer and _consult(reviewer, question))) is None:
                raise Paused(folder.path, question)
            given = Command(resume=validate_answer(question, answer))
            folder.set_question(None)


def _consult(reviewer: Reviewer, question: Question) -> Mapping[str, Json] | None:
    try:
        return reviewer(question)
    except GraphInterrupt:
        raise InputError(
            "A reviewer cannot call `interrupt`: LangGraph would run your node again, and give its old answers to "
            "new questions. Add `macgraph.learning_graph()` to your graph as a node instead."
        ) from None


@contextmanager
def advise_on_failure(session: Session, is_new: bool) -> Iterator[None]:
    """Add to a model's or a metric's error how to go on."""
    folder, decisions = session.folder, session.folder.audit_log()
    try:
        yield
    except (ModelError, MetricError) as error:
        # A new run with a mistyped model could be neither resumed nor started again under its name.
        has_work = session.gateway.budget.spent.calls or folder.predictions_file.exists()
        if is_new and not has_work and folder.audit_log() == decisions:
            folder.empty()
            raise
        again = f"macgraph resume {shlex.quote(str(folder.path))}"
        advice = f"Nothing is lost: continue with `{again}`."
        if session.settings.program:
            advice = f"Continue with `{again}`. If you edit the program or its file, its runs are repeated."
        raise type(error)(f"{error} {advice}") from error.__cause__
