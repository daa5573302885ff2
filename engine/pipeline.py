"""How a constitution is to be applied, and the live parts that do it."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

from macgraph.documents.sources import Source
from macgraph.engine.annotating.annotator import Annotator, Answers, Outcome
from macgraph.engine.annotating.annotators import build_annotator
from macgraph.engine.annotating.labeller import label_spans
from macgraph.engine.mentions.value_lists import ValueLists
from macgraph.labels.dataset import read_dataset
from macgraph.models.gateway import Gateway
from macgraph.models.no_backend import NoBackend
from macgraph.models.objects import Objects
from macgraph.models.request import Backend
from macgraph.retrieval.retriever import Retriever
from macgraph.rules.concept.recogniser import bind_recogniser
from macgraph.state.combination import SHAPES, Combination, drop_filter, require_model_for_human_rules
from macgraph.state.constitution import ConstitutionFile, ModelInfo
from macgraph.state.endpoints import Role
from macgraph.state.errors import InputError
from macgraph.state.example import Example, Json
from macgraph.state.rules import Rule, marking_rules
from macgraph.state.settings import DEFAULT_MODEL, ApplySettings
from macgraph.store.calls import CallRecord
from macgraph.store.weights import Weights
from macgraph.tasks.registry import build_task

log = logging.getLogger("macgraph")


@dataclass(frozen=True)
class Pipeline:
    """What the nodes of the apply graph work with."""

    rules: list[Rule]
    combination: Combination
    annotator: Annotator
    retriever: Retriever | None
    gateway: Gateway
    labels: list[str]  # to give to spans; none unless they are to be typed
    fails_closed: bool  # a reply that is in doubt is no answer

    def ground(self, documents: list[Example], outcomes: dict[int, Outcome]) -> Answers:
        answers = self.annotator.ground(documents, outcomes, self.rules, self.combination)
        if not self.labels:
            return answers
        gateway = self.gateway if self.combination["model"] else None
        return label_spans(documents, answers, self.rules, self.labels, gateway)


@dataclass(frozen=True)
class ApplyPlan:
    """How a constitution is going to be applied, and the scores that were measured for that."""

    combination: Combination
    examples: list[Example]  # to retrieve from
    scores: dict[str, Json]
    redacts: bool = False

    def for_redaction(self) -> "ApplyPlan":
        """This plan without the shape filter. Scores measured with the filter can only overstate a leak."""
        return replace(self, combination=drop_filter(self.combination), redacts=True)


def plan_applying(stored: ConstitutionFile, settings: ApplySettings, examples: Source | None) -> ApplyPlan:
    """Choose the combination and the retrieval examples to apply with, and the scores that still hold."""
    alone = stored.without_retrieval()
    learned = stored.combination or alone.combination
    if unknown := {*learned["ignored"], *alone.combination["ignored"]} - SHAPES.keys():
        raise InputError(f'The constitution ignores marks of the shape "{min(unknown)}", which is unknown; remove it.')
    if settings.typed and (stored.task != "spans" or not stored.labels or settings.program):
        raise InputError("--typed is for spans that were learned from labelled ones, without a program; leave it out.")
    if settings.shots and (settings.program or stored.native_tools):
        raise InputError("Retrieved examples cannot be shown to a program or with native tools; leave out --shots.")
    is_explicit = "shots" in settings.model_fields_set
    shots = settings.shots if is_explicit else learned["shots"]
    if examples is None and shots and is_explicit:
        raise InputError("--shots needs labelled examples to retrieve from; name them with --examples.")
    if examples is not None and not shots and not is_explicit:
        raise InputError("--examples is used only for retrieval; say how many to show with --shots.")
    if examples is None or not shots:
        if shots:
            log.warning("These rules score higher with retrieved examples; name the training data with --examples.")
        combination = stored.combination_without_retrieval()
        return ApplyPlan(combination, [], alone.scores if combination == alone.combination else {})
    if marking_rules(stored.rules) and not learned["shots"]:
        log.warning("These patterns were not validated with retrieval; `learn --shots` chooses how the two combine.")
    combination = require_model_for_human_rules({**learned, "model": True, "shots": shots}, stored.rules)
    as_measured = combination == learned and settings.retrieval == "similar"
    pool = read_dataset(examples, task=stored.task).examples
    return ApplyPlan(combination, pool, stored.scores if as_measured else {})


def build_pipeline(
    constitution: ConstitutionFile,
    template: str,
    settings: ApplySettings,
    objects: Objects,
    plan: ApplyPlan,
    weights: Weights | None,
    lists: ValueLists | None,
    open_record: Callable[[], CallRecord],
) -> Pipeline:
    rules, uses_model = constitution.rules, plan.combination["model"]
    if not uses_model and not marking_rules(rules):
        raise InputError("No rule in this constitution marks anything; write one, or learn from more examples.")
    backend = _connect_annotator(constitution, settings, objects) if uses_model else NoBackend()
    task = build_task(constitution)
    retrieving = settings.model_copy(update={"shots": plan.combination["shots"]})
    retriever = Retriever(plan.examples, task, retrieving) if plan.examples else None
    backends: dict[Role, Backend] = {"annotator": backend}
    gateway = Gateway(backends, settings, open_record())
    every_mention = constitution.every_mention or plan.redacts
    recogniser = bind_recogniser(weights, settings.encoder)
    annotator = build_annotator(
        task, gateway, template, constitution.temperature, every_mention, recogniser, lists=lists
    )
    labels = constitution.labels if settings.typed else []
    return Pipeline(rules, plan.combination, annotator, retriever, gateway, labels, plan.redacts)


def _connect_annotator(constitution: ConstitutionFile, settings: ApplySettings, objects: Objects) -> Backend:
    from macgraph.models.roles import connect_roles  # clients take seconds to import, and patterns need none

    learned = None if constitution.model == NoBackend.model else constitution.model
    if learned and not (settings.model or settings.base_url or settings.program or settings.adapters):
        settings = settings.model_copy(update={"model": resolve_learned_model(learned)})
    backends = connect_roles(settings, ["annotator"], objects, learned.name if learned else None, constitution.task)
    if learned and (name := str(backends["annotator"].model)) != str(learned):
        log.warning(
            "These rules were learned with %s and are applied with %s; their scores may not hold.", learned, name
        )
    return backends["annotator"]


def resolve_learned_model(learned: ModelInfo) -> str:
    """The name of the embedded model that rules were learned with. Raises InputError for other kinds."""
    if learned.kind == "program":
        raise InputError(f"These rules were learned for the program {learned.name}; name it with --program.")
    if learned.adapter:
        raise InputError(f"These rules were learned with {learned}; name its folder with --adapters.")
    is_repository = "/" in learned.name
    if learned.kind != "embedded" or not is_repository:
        raise InputError(
            f"These rules were learned with {learned.name}; say where it runs with --base-url or --model "
            f"(--model {DEFAULT_MODEL} runs on this machine)."
        )
    return learned.name
