"""A constitution made ready to apply: its annotator, and its retriever if it has one."""

import logging
from dataclasses import dataclass
from pathlib import Path

from macgraph.models.backends import NoBackend
from macgraph.models.gateway import Gateway
from macgraph.models.request import Backend
from macgraph.readers.dataset import Source, read
from macgraph.retrieval.retriever import Retriever
from macgraph.runtime.annotator import Annotator, needs_model, patterns_of
from macgraph.runtime.parts import ChatModels, backends_for, task_for
from macgraph.state.constitution import ConstitutionFile, LearnedWith
from macgraph.state.errors import InputError
from macgraph.state.example import Example
from macgraph.state.rules import Rule
from macgraph.state.settings import DEFAULT_MODEL, ApplySettings
from macgraph.store.calls import CallRecord

log = logging.getLogger("macgraph")


@dataclass(frozen=True)
class Applier:
    rules: list[Rule]
    annotator: Annotator
    retriever: Retriever | None
    gateway: Gateway


def examples_to_retrieve(settings: ApplySettings, examples: Source | None) -> list[Example]:
    if settings.shots and examples is None:
        raise InputError("--shots needs labelled examples to retrieve from; name them with --examples.")
    if examples is not None and "shots" not in settings.model_fields_set:
        raise InputError("--examples is used only for retrieval; say how many to show with --shots.")
    return read(examples).examples if examples is not None and settings.shots else []


def build_applier(
    constitution: ConstitutionFile,
    template: str,
    settings: ApplySettings,
    objects: ChatModels,
    shown: list[Example],
    cache: Path | None,
) -> Applier:
    rules = constitution.rules
    uses_model = bool(shown) or (needs_model(rules) and (bool(rules) or constitution.model != NoBackend.model))
    if not uses_model and all(pattern.exception for pattern in patterns_of(rules).values()):
        raise InputError("No rule in this constitution marks anything; write one, or learn from more examples.")
    backend = _backend(constitution.model, settings, objects) if uses_model else NoBackend()
    task = task_for(constitution)
    retriever = Retriever(shown, task, settings) if shown else None
    gateway = Gateway({"annotator": backend}, settings, CallRecord(cache))
    annotator = Annotator(task, gateway, template, constitution.temperature)
    return Applier(constitution.rules, annotator, retriever, gateway)


def _backend(learned: LearnedWith | None, settings: ApplySettings, objects: ChatModels) -> Backend:
    learned = None if learned == NoBackend.model else learned
    if learned and not settings.model and not settings.base_url:
        settings = settings.model_copy(update={"model": _same_model(learned)})
    backends = backends_for(settings, ["annotator"], objects, learned.name if learned else None)
    if learned and (name := backends["annotator"].model.name) != learned.name:
        log.warning(
            "These rules were learned with %s and are applied with %s; their scores may not hold.", learned.name, name
        )
    return backends["annotator"]


def _same_model(learned: LearnedWith) -> str:
    is_repository = "/" in learned.name
    if learned.kind != "embedded" or not is_repository:
        raise InputError(
            f"These rules were learned with {learned.name}; say where it runs with --base-url or --model "
            f"(--model {DEFAULT_MODEL} runs on this machine)."
        )
    return learned.name
