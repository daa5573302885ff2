"""What happens around each node of a run: its session is opened, and its state is checked and sealed."""

from collections.abc import Callable, Collection
from typing import Any, Protocol

from langgraph.graph import START

from macgraph.graph.public import PublicBuilder, current_invocation
from macgraph.learning.session import Session, State
from macgraph.state.digest import digest_of
from macgraph.state.errors import InputError
from macgraph.state.run import FORMAT, Update

Node = Callable[[Any, Any], Update]

_ASKING = ("review", "sign_off")  # they run again on resume, so they change nothing before they have their answer


class Sessions(Protocol):
    """Where a graph's runs come from: `Run` has one open already, and a public graph makes and opens its own."""

    def start(self, given: State) -> Update:
        """The first state, for the graph's input."""

    def open(self, state: State) -> Session: ...


def add_start(graph: PublicBuilder, start: Callable[[State], Update], sealed: Collection[str]) -> None:
    graph.add_node("start", lambda given: seal({}, start(given), sealed), input_schema=graph.input_schema)
    graph.add_edge(START, "start")


def check_state(state: State, sealed: Collection[str]) -> None:
    """Only the first node of an invocation checks, since nobody can edit the state after that."""
    if (invocation := current_invocation.get()).is_checked:
        return
    invocation.is_checked = True
    if state.get("format") != FORMAT:
        raise InputError(f"This thread holds no run that it can go on with; use `macgraph resume {state.get('run')}`.")
    if edited := next((name for name in sealed if _digest(state[name]) != state["seals"][name]), None):
        raise InputError(
            f"The state's \"{edited}\" was edited, which would falsify the run's record; "
            "put it back, or go on from the checkpoint before. Give settings as context."
        )


def run_node(node: Node, state: State, sessions: Sessions, agent: str | None = None) -> Update:
    """Run a node. With the name of its `agent`, the state shows what that agent was told and said."""
    session = sessions.open(state)
    if session.can_branch and session.folder.summary_file.exists() and node.__name__ not in _ASKING:
        session.claim_folder(state)  # a finished run stays as it is
        session = sessions.open({**state, **session.describe()})
    session.gateway.heard = [] if agent else None
    update = node(state, session)
    if agent and (exchanges := session.gateway.list_exchanges(agent)):
        update["exchanges"] = {**state, **update}["exchanges"] + exchanges
    return update | {name: value for name, value in session.describe().items() if value != state[name]}


def seal(state: State, update: Update, sealed: Collection[str]) -> Update:
    """Add to an update the digests of the sealed fields that it changes."""
    changed = {name: _digest(update[name]) for name in sealed if name in update}
    return update | {"seals": state.get("seals", {}) | changed} if changed else update


def _digest(value: object) -> str:
    return digest_of(value)[:12]
