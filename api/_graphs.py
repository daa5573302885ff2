"""Learning and probing as graphs for your own checkpointer, threads and parent graph."""

import json
import uuid
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer

from macgraph._run import Run, open_session
from macgraph.graph.learn import build_learn
from macgraph.graph.probe import build_probe
from macgraph.graph.public import current_invocation, read_context
from macgraph.graph.schemas import LearnContext, ProbeContext
from macgraph.learning import demo
from macgraph.learning.guidelines import read_text_options
from macgraph.learning.own_agents import set_aside_agents
from macgraph.learning.session import Session, State
from macgraph.models.tracing import TraceMode
from macgraph.state.digest import digest_of
from macgraph.state.errors import InputError
from macgraph.state.run import Update

Graph = CompiledStateGraph[Any, Any, Any, Any]


def learning_graph(checkpointer: Checkpointer = None, *, trace: TraceMode = "off", **settings: Any) -> Graph:
    """The graph that `macgraph.learn` runs. Without a checkpointer, it shares that of the graph it is a node of.

    Its input is `data`, and optionally `val`, `test`, `start_from` and `out`. Its context is any of the settings, for
    which `settings` are the defaults. `annotator`, `decision`, `creator` and `editor` take your own Runnable.
    """
    return build_learn(_ThreadRuns(LearnContext, settings), trace).compile(checkpointer)


def probing_graph(checkpointer: Checkpointer = None, *, trace: TraceMode = "off", **settings: Any) -> Graph:
    """The graph that `macgraph.probe` runs, with its arguments as the input and its settings as the context."""
    return build_probe(_ThreadRuns(ProbeContext, settings), trace).compile(checkpointer)


@dataclass(frozen=True)
class _ThreadRuns:
    """Makes a `Run` for each thread, and holds it open from one pause to the next."""

    schema: type
    defaults: Mapping[str, Any]

    def __post_init__(self) -> None:
        if unknown := self.defaults.keys() - self.schema.__annotations__:
            raise InputError(f'Setting "{min(unknown)}" is not valid: there is nothing by that name.')

    def start(self, given: State) -> Update:
        context, name = read_context(self.schema), "learn" if self.schema is LearnContext else "probe"
        inputs = {"out": Path("runs", f"{name}-{uuid.uuid4().hex[:8]}")}
        inputs |= {key: value for key, value in given.items() if value not in (None, "")}
        if (data := inputs.pop("data", None)) is None and not current_invocation.get().has_own_input:
            raise InputError(f"The {name} graph got no \"data\"; check the thread's id, or the parent graph's state.")
        settings: dict[str, Any] = {**inputs, **self.defaults, **context}
        if self.schema is ProbeContext:
            run = Run.create_probe(data, **settings)
        elif data is None:
            run = Run.create(demo.TRAIN, **{"val": demo.VAL, "test": demo.TEST, **demo.SETTINGS, **settings})
        else:
            run = Run.create(data, **settings)
        return self._hold(open_session(run, {}, {}), _digest_each(context)).load_state()

    def open(self, state: State) -> Session:
        held = current_invocation.get().resource
        if held and held[0] == state["run"]:
            session: Session = held[1]
            return session
        context = read_context(self.schema)
        # The context is given again with each resume. Only what differs from the last time is a change.
        given = _digest_each(context)
        changes = read_text_options(
            {name: context[name] for name in given if given[name] != state["context_digests"].get(name)}
        )
        objects = set_aside_agents({**self.defaults, **context})[1]
        session = self._hold(open_session(Run(state["run"]), changes, objects), state["context_digests"] | given)
        if not session.can_resume(state):
            raise InputError(
                f"The thread's scores belong to other code; go on with `macgraph.resume({state['run']!r})`."
            )
        return session

    def _hold(self, opening: AbstractContextManager[Session], given: dict[str, str]) -> Session:
        invocation = current_invocation.get()
        invocation.close()
        session = invocation.enter_context(opening)
        session.can_branch, session.facts["context_digests"] = True, given
        invocation.resource = session.describe()["run"], session
        return session


def _digest_each(context: Mapping[str, Any]) -> dict[str, str]:
    named = {name: set_aside_agents({name: value})[0] for name, value in context.items()}
    return {name: digest_of(json.dumps(value, default=str))[:12] for name, value in named.items()}
