"""The model that applies a constitution: the one that the user names, or else the one that it was learned with."""

import logging

from macgraph.models.no_backend import NoBackend
from macgraph.models.objects import Objects
from macgraph.models.request import Backend
from macgraph.state.constitution import ConstitutionFile, ModelInfo
from macgraph.state.errors import InputError
from macgraph.state.settings import DEFAULT_MODEL, ApplySettings

log = logging.getLogger("macgraph")


def connect_annotator(constitution: ConstitutionFile, settings: ApplySettings, objects: Objects) -> Backend:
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
