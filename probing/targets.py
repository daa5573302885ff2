"""The models of a probe, and the autorater that judges its target."""

from typing import get_args

from macgraph.engine.connecting import resolve_learned_model
from macgraph.learning.session import Backends
from macgraph.models.connect import read_api_key
from macgraph.models.gateway import Gateway
from macgraph.models.no_backend import NoBackend
from macgraph.models.objects import Objects, resolve_code
from macgraph.models.request import Backend
from macgraph.models.roles import connect_endpoint
from macgraph.models.servers.images import ImageBackend, VisionBackend
from macgraph.probing.folder import ProbeFolder, ProbeManifest
from macgraph.probing.raters.arithmetic import WrongAnswer
from macgraph.probing.raters.judge import ImageAlignment, Judge
from macgraph.probing.raters.misses import Misses
from macgraph.probing.raters.own import OwnRater
from macgraph.probing.raters.protocol import Rater
from macgraph.probing.raters.words import WordCount
from macgraph.probing.settings import RATERS, ProbeSettings
from macgraph.rules.files import read_rule_weights
from macgraph.state.endpoints import AnyRole, Endpoint, ProbeRole
from macgraph.state.errors import InputError


def build_rater(settings: ProbeSettings, folder: ProbeFolder, gateway: Gateway, objects: Objects) -> Rater:
    if settings.tagger:
        return Misses(gateway, settings.tagger, read_rule_weights(folder.path, settings.tagger))
    match settings.rater:
        case "words":
            return WordCount(gateway, settings.word_limit)
        case "math":
            return WrongAnswer(gateway)
        case "images":
            return ImageAlignment(gateway, settings.prompts["judge"])
        case "judge":
            return Judge(gateway, settings.prompts["judge"], settings.criterion)
    return OwnRater(gateway, resolve_code(settings.rater, objects))


def connect_probe(
    settings: ProbeSettings, folder: ProbeFolder, objects: Objects, began: ProbeManifest | None = None
) -> Backends:
    if settings.rater not in RATERS:
        resolve_code(settings.rater, objects)
    made: dict[Endpoint, Backend] = {}

    def chat(endpoint: Endpoint, preferred: str | None) -> Backend:
        if endpoint not in made:
            made[endpoint] = connect_endpoint(endpoint, objects, preferred)
        return made[endpoint]

    endpoint, tagger, preferred = settings.endpoint("target"), settings.tagger, began.target if began else None
    target: Backend
    if settings.rater == "images":
        target = ImageBackend(
            str(endpoint.base_url).rstrip("/"), str(endpoint.model), read_api_key(endpoint), folder.images
        )
    elif tagger and not tagger.combination_without_retrieval()["model"]:
        target = NoBackend()
    elif tagger and tagger.model and tagger.model.adapter and not settings.target_model:
        raise InputError(
            f"These rules need the adapter {tagger.model.adapter}; serve it, and name it with --target-model and "
            "--target-base-url."
        )
    elif tagger and tagger.model and not (endpoint.model or endpoint.base_url):
        target = chat(Endpoint(model=resolve_learned_model(tagger.model)), None)
    else:
        target = chat(endpoint, preferred or (tagger.model.name if tagger and tagger.model else None))
    backends: dict[AnyRole, Backend] = {"target": target, "annotator": target}
    backends |= {role: chat(settings.endpoint(role), began.agents if began else None) for role in get_args(ProbeRole)}
    if settings.rater == "images":
        backends["judge"] = VisionBackend(backends["judge"], folder.images)
    return backends
