"""Applying a constitution: chunk, retrieve, annotate, ground."""

from collections.abc import Callable
from typing import Any

from langgraph.graph import START, StateGraph
from langgraph.pregel import Pregel

from macgraph.engine.applier import Applier
from macgraph.nodes.apply.nodes import ApplyNode, ApplyState, annotate, chunk, ground, retrieve


def wire(graph: StateGraph[Any, Any, Any, Any], bind: Callable[[ApplyNode], Any], after: str = START) -> None:
    """Add the apply nodes to a graph. `bind` gives each node its pipeline."""
    graph.add_sequence([(node.__name__, bind(node)) for node in (chunk, retrieve, annotate, ground)])
    graph.add_edge(after, "chunk")


def compile_apply(applier: Applier) -> Pregel[Any, Any, Any, Any]:
    graph = StateGraph(ApplyState)
    wire(graph, lambda node: lambda state: node(state, applier.pipeline))
    return graph.compile(name="apply")
