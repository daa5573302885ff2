"""The nodes that apply a constitution to one block of documents."""

from collections.abc import Callable

from typing_extensions import TypedDict

from macgraph.engine.annotating.annotator import Answers, Job, Outcome, add_shots
from macgraph.engine.annotating.doubts import Doubts
from macgraph.engine.pipeline import Pipeline
from macgraph.state.example import Example


class ApplyState(TypedDict, total=False):
    documents: list[Example]
    jobs: list[Job]
    outcomes: dict[int, Outcome]
    answers: Answers


ApplyNode = Callable[[ApplyState, Pipeline], ApplyState]


def chunk(state: ApplyState, pipeline: Pipeline) -> ApplyState:
    return {"jobs": pipeline.annotator.jobs(state["documents"], pipeline.combination)}


def retrieve(state: ApplyState, pipeline: Pipeline) -> ApplyState:
    """reMAC: labelled passages for each chunk, never from its own document."""
    return {"jobs": add_shots(state["jobs"], state["documents"], pipeline.retriever)} if pipeline.retriever else {}


def annotate(state: ApplyState, pipeline: Pipeline) -> ApplyState:
    doubt = Doubts(state["documents"]) if pipeline.fails_closed and state["jobs"] else None
    return {"outcomes": pipeline.annotator.run(state["jobs"], pipeline.rules, doubt, replays_failures=False)}


def ground(state: ApplyState, pipeline: Pipeline) -> ApplyState:
    return {"answers": pipeline.ground(state["documents"], state["outcomes"])}
