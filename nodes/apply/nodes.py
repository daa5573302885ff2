"""The nodes that apply a constitution to one block of documents."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from typing_extensions import TypedDict

from macgraph.applying.annotator import Answers, Job, Outcome, with_shots
from macgraph.applying.applier import Applier, build_applier, use_of
from macgraph.applying.doubts import Doubts
from macgraph.applying.labeller import with_labels
from macgraph.models.roles import task_for
from macgraph.nodes.learn.prompts import prompt_for
from macgraph.rules.files import read_constitution, retrieval_of_run
from macgraph.state.checking import checked
from macgraph.state.example import Example, Json
from macgraph.state.forms import ApplyForm
from macgraph.state.settings import ApplySettings
from macgraph.store.calls import CallRecord


class ApplyState(TypedDict, total=False):
    documents: list[Example]
    jobs: list[Job]
    outcomes: dict[int, Outcome]
    answers: Answers


ApplyNode = Callable[[ApplyState, Applier], ApplyState]


def chunk(state: ApplyState, applier: Applier) -> ApplyState:
    return {"jobs": applier.annotator.jobs(state["documents"], applier.combination)}


def retrieve(state: ApplyState, applier: Applier) -> ApplyState:
    """reMAC: labelled passages for each chunk, never from its own document."""
    return {"jobs": with_shots(state["jobs"], state["documents"], applier.retriever)} if applier.retriever else {}


def annotate(state: ApplyState, applier: Applier) -> ApplyState:
    doubt = Doubts(state["documents"]) if applier.fails_closed and state["jobs"] else None
    return {"outcomes": applier.annotator.run(state["jobs"], applier.rules, doubt, replays_failures=False)}


def ground(state: ApplyState, applier: Applier) -> ApplyState:
    answers = applier.annotator.ground(state["documents"], state["outcomes"], applier.rules, applier.combination)
    if applier.labels:
        gateway = applier.gateway if applier.combination["model"] else None
        answers = with_labels(state["documents"], answers, applier.rules, applier.labels, gateway)
    return {"answers": answers}


@contextmanager
def applier_for(form: ApplyForm) -> Iterator[Applier]:
    """For one node under a server, where nothing may stay open."""
    stored = read_constitution(form.constitution)
    retrieval: dict[str, Json] = (
        {"examples": form.examples} if form.examples else retrieval_of_run(form.constitution, stored)
    )
    examples = retrieval.pop("examples", None)
    settings = checked(ApplySettings, retrieval | form.filled("constitution", "text", "examples"))
    stored = stored.chunked_for(settings)
    template = prompt_for("annotator", task_for(stored), stored.prompt)
    applier = build_applier(
        stored, template, settings, {}, use_of(stored, settings, examples), lambda: CallRecord(None)
    )
    with closing(applier.gateway):
        yield applier
