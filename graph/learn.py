"""MAC (Thareja et al., 2026, Algorithm 1) as a state machine. Presets are settings of this one graph."""

from collections.abc import Callable
from functools import partial
from typing import Literal, get_args

from langgraph.graph import END

from macgraph.graph.nodes import Node, Sessions, add_start, check_state, run_node, seal
from macgraph.graph.public import PublicBuilder
from macgraph.graph.schemas import LearnContext, LearnInput
from macgraph.models.tracing import TraceMode, tag_current_run
from macgraph.nodes.learn.batch import annotate, match
from macgraph.nodes.learn.commit import commit
from macgraph.nodes.learn.create import create
from macgraph.nodes.learn.decide import decide
from macgraph.nodes.learn.edit import edit
from macgraph.nodes.learn.finish import finish
from macgraph.nodes.learn.gate import gate
from macgraph.nodes.learn.hand_edit import hand_edit
from macgraph.nodes.learn.propose import PROPOSERS, propose
from macgraph.nodes.learn.review import review, sign_off
from macgraph.nodes.learn.select import select
from macgraph.nodes.learn.validate import validate
from macgraph.state.errors import InputError
from macgraph.state.learn import SEALED, LearnState, has_tries_left, is_edited_by_hand, is_trying, proposal_of
from macgraph.state.run import Update

Route = str | Callable[[LearnState], str]


def route_phase(state: LearnState) -> Literal["propose", "annotate", "gate", "select", "sign_off"]:
    if is_trying(state):  # after a hand edit, or in a run that was paused by an older version
        return "gate"
    if has_tries_left(state) or state["phase"] == "batches":
        return "annotate"
    return "propose" if state["phase"] in PROPOSERS else "select" if state["phase"] == "selection" else "sign_off"


def route_proposer(state: LearnState) -> Literal["gate", "validate"]:
    return "gate" if is_trying(state) else "validate"


def route_next_try(state: LearnState) -> Literal["decide", "validate"]:
    return "decide" if has_tries_left(state) else "validate"


def route_action(state: LearnState) -> Literal["create", "edit", "gate"]:
    if state["refining"]:
        return "edit"
    action = "remove" if state["refusal"] else proposal_of(state)["action"]  # neither needs a writer
    return "create" if action == "add" else "edit" if action == "edit" else "gate"


def route_verdict(state: LearnState) -> Literal["review", "commit"]:
    if refusal := state["refusal"]:  # a person is told why their own wording cannot be used
        return (
            "review" if refusal["verdict"] == "linted" and proposal_of(state)["proposed_by"] == "person" else "commit"
        )
    return "review" if state["settings"]["review"] and state["phase"] != "corrections" else "commit"


def route_answer(state: LearnState) -> Literal["gate", "commit"]:
    return "commit" if state["refusal"] or state["approved_by"] else "gate"


ROUTES: dict[Node, Route] = {
    validate: route_phase,
    propose: route_proposer,
    annotate: "match",
    match: route_next_try,
    decide: route_action,
    create: "gate",
    edit: "gate",
    gate: route_verdict,
    review: route_answer,
    commit: route_next_try,
    hand_edit: "validate",
    select: "validate",
    sign_off: "finish",
    finish: END,
}
_BY_NAME: dict[str, Route] = {"start": "validate"} | {node.__name__: route for node, route in ROUTES.items()}
AGENTS: dict[Node, str] = {
    annotate: "annotator",
    decide: "decision",
    create: "creator",
    edit: "editor",
    propose: "creator",
}


def build_learn(sessions: Sessions, trace: TraceMode = "off") -> PublicBuilder:
    graph = PublicBuilder(LearnState, name="learn", input_schema=LearnInput, context_schema=LearnContext, trace=trace)
    add_start(graph, lambda given: _note_unedited(sessions.start(given) | {"last_node": "start"}), SEALED)
    for node in ROUTES:
        graph.add_node(node.__name__, partial(_run, node, sessions), input_schema=LearnState)
    for name, route in _BY_NAME.items():
        targets = [route] if isinstance(route, str) else get_args(route.__annotations__["return"])
        graph.add_conditional_edges(name, _after_hand_edits(route), [*targets, "hand_edit"])
    # A hand edit is taken up wherever it is made. The drawing shows where a run waits for a person.
    graph.undrawn = {(name, "hand_edit") for name in graph.nodes if name not in ("review", "sign_off")}
    return graph


def _after_hand_edits(usual: Route) -> Callable[[LearnState], str]:
    def route(state: LearnState) -> str:
        return "hand_edit" if is_edited_by_hand(state) else usual if isinstance(usual, str) else usual(state)

    return route


def _run(node: Node, sessions: Sessions, state: LearnState) -> Update:
    check_state(state, SEALED)
    if node is not hand_edit and is_edited_by_hand(state):  # with `Command(update=...)`, which no edge has seen
        return {}
    if node.__name__ != _after_hand_edits(_BY_NAME[last := state["last_node"]])(state):
        raise InputError(f'That update would skip or repeat a step; make it again, with as_node="{last}".')
    update = run_node(node, state, sessions, AGENTS.get(node)) | {"last_node": node.__name__}
    known: Update = {**state, **{name: value for name, value in update.items() if value is not None}}
    verdict = (known["refusal"] or {}).get("verdict", "accepted" if node is commit else None)
    tag_current_run(batch=known["batch_number"], rule_id=(known["proposal"] or {}).get("rule_id"), verdict=verdict)
    if update.keys() & {"rules", "proposal"}:
        update = _note_unedited({"rules": state["rules"], "proposal": state["proposal"]} | update)
    return seal(state, update, SEALED)


def _note_unedited(update: Update) -> Update:
    return update | {"unedited": {"rules": update["rules"], "proposal": update["proposal"]}}
