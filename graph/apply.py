"""Applying a constitution: chunk, retrieve, annotate, ground."""

from collections.abc import Callable
from typing import Any

from langgraph.graph import START, StateGraph

from macgraph.nodes.apply.nodes import ApplyNode, annotate, chunk, ground, retrieve


def wire(graph: StateGraph[Any, Any, Any, Any], bind: Callable[[ApplyNode], Any], after: str = START) -> None:
    """`bind` makes a node a function of the state alone, by giving it its applier."""
    graph.add_sequence([(node.__name__, bind(node)) for node in (chunk, retrieve, annotate, ground)])
    graph.add_edge(after, "chunk")
