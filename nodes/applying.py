"""The nodes that apply a constitution to one block of documents."""

from collections.abc import Callable
from dataclasses import replace

from typing_extensions import TypedDict

from macgraph.runtime.annotator import Answers, Job, Outcome
from macgraph.runtime.applier import Applier
from macgraph.state.example import Example


class ApplyState(TypedDict, total=False):
    documents: list[Example]
    jobs: list[Job]
    outcomes: dict[int, Outcome]
    answers: Answers


ApplyNode = Callable[[ApplyState, Applier], ApplyState]


def chunk(state: ApplyState, applier: Applier) -> ApplyState:
    """Patterns read a document whole, so only a model needs it cut."""
    return {"jobs": applier.annotator.jobs(state["documents"]) if applier.annotator.has_model else []}


def retrieve(state: ApplyState, applier: Applier) -> ApplyState:
    """reMAC: labelled passages for each chunk, never from its own document."""
    if applier.retriever is None:
        return {}
    shots = applier.retriever.shots([(state["documents"][job.example], job.passage) for job in state["jobs"]])
    return {"jobs": [replace(job, shots=own) for job, own in zip(state["jobs"], shots, strict=True)]}


def annotate(state: ApplyState, applier: Applier) -> ApplyState:
    return {"outcomes": applier.annotator.run(state["jobs"], applier.rules)}


def ground(state: ApplyState, applier: Applier) -> ApplyState:
    return {"answers": applier.annotator.ground(state["documents"], state["outcomes"], applier.rules)}
