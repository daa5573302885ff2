"""Applying a constitution: chunk, retrieve, annotate, ground."""

from collections.abc import Callable
from typing import Any

from langgraph.graph import START, StateGraph

from macgraph.nodes.applying import ApplyState, annotate, chunk, ground, retrieve
from macgraph.runtime.applier import Applier


def wire(graph: StateGraph[Any, Any, Any, Any], appliers: Callable[[Any], Applier], after: str = START) -> None:
    def bound(node: Callable[[ApplyState, Applier], ApplyState]) -> Any:
        return lambda state: node(state, appliers(state))

    graph.add_sequence([(node.__name__, bound(node)) for node in (chunk, retrieve, annotate, ground)])
    graph.add_edge(after, "chunk")
