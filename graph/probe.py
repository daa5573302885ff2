"""Constitutions for atomic concept edits (Kalibhat et al., 2026) as a state machine: explore, learn, steer."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Literal

from langgraph.graph import END

from macgraph.graph.nodes import Node, Sessions, add_start, check_state, run_node, seal
from macgraph.graph.public import PublicBuilder
from macgraph.graph.schemas import ProbeContext, ProbeInput
from macgraph.learning.budget import describe_spent
from macgraph.models.limits import BudgetExceededError
from macgraph.models.tracing import TraceMode
from macgraph.nodes.probe.extract import expand, extract
from macgraph.nodes.probe.finish import finish
from macgraph.nodes.probe.generate import generate
from macgraph.nodes.probe.mutate import check, correct, mutate
from macgraph.nodes.probe.next_wave import next_wave
from macgraph.nodes.probe.rate import rate, target
from macgraph.nodes.probe.review import review
from macgraph.nodes.probe.strategist import draft, revise
from macgraph.nodes.probe.surrogate import score, select
from macgraph.probing.session import ProbeSession
from macgraph.state.probe import SEALED, ProbeState
from macgraph.state.run import Update

NODES: tuple[Node, ...] = (
    *(next_wave, extract, expand, generate, mutate, check, correct, target, rate),
    *(draft, select, revise, review, score, finish),
)


def build_probe(sessions: Sessions, trace: TraceMode = "off") -> PublicBuilder:
    graph = PublicBuilder(ProbeState, name="probe", input_schema=ProbeInput, context_schema=ProbeContext, trace=trace)

    def route(source: str, *targets: str, by: Callable[[ProbeState], str] | None = None) -> None:
        """Add edges from `source` to its targets and to "finish", since any node may end the probe."""
        choose = by or (lambda state: targets[0])
        graph.add_conditional_edges(source, lambda s: "finish" if s["stop"] else choose(s), [*targets, "finish"])

    add_start(graph, sessions.start, SEALED)
    for node in NODES:
        graph.add_node(node.__name__, partial(_run, node, sessions), input_schema=ProbeState)
    route("start", "next_wave", "revise", "review", "score", by=route_start)

    # The paper's ACE module, which serves both to explore and to steer
    route("next_wave", "extract", "target", "draft", by=route_wave)
    route("extract", "expand", "generate", by=lambda state: "expand" if state["settings"]["expand"] else "generate")
    route("expand", "generate")
    route("generate", "mutate")
    route("mutate", "check")
    route("check", "correct", "target", by=lambda state: "correct" if state["to_correct"] else "target")
    route("correct", "target")
    route("target", "rate")
    route("rate", "next_wave")

    # Its Algorithm 1
    route("draft", "select")
    route("select", "revise", "review", "score", by=route_learning)
    route("revise", "select")
    route("review", "review", "score", by=route_learning)
    route("score", "next_wave")
    graph.add_edge("finish", END)
    graph.undrawn = {(name, "finish") for name in graph.nodes if name != "next_wave"}
    return graph


def route_start(state: ProbeState) -> str:
    return route_learning(state) if state["first"] and state["surrogate"] is None else "next_wave"


def route_wave(state: ProbeState) -> Literal["target", "extract", "draft", "finish"]:
    if state["wave"]:
        return "target" if state["arm"] == "start" else "extract"
    return "draft" if state["arm"] == "explore" else "finish"


def route_learning(state: ProbeState) -> Literal["revise", "review", "score"]:
    if state["epoch"] < state["settings"]["epochs"] and state["accuracy"] not in (None, 100):
        return "revise"
    return "review" if state["settings"]["review"] and state["reviewed"] < len(state["strategies"]) else "score"


def _run(node: Node, sessions: Sessions, state: ProbeState) -> Update:
    @wraps(node)
    def within_budget(state: ProbeState, session: ProbeSession) -> Update:
        try:
            return node(state, session)
        except BudgetExceededError as spent:
            return {"stop": describe_spent(spent, session)}

    check_state(state, SEALED)
    return seal(state, run_node(within_budget, state, sessions), SEALED)
