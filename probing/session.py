"""A probe that is open: its folder, locked, with the models and the autorater that its nodes use."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from functools import cached_property, lru_cache
from typing import get_args

from macgraph.applying.annotator import annotator_for
from macgraph.applying.applier import same_model, use_of
from macgraph.models.backends import NoBackend
from macgraph.models.connect import key_for
from macgraph.models.gateway import Gateway
from macgraph.models.limits import Limits
from macgraph.models.request import Backend
from macgraph.models.roles import Objects, backend_for, code_named, task_for
from macgraph.models.servers.images import ImageBackend, SeeingBackend
from macgraph.probing.folder import ProbeFolder, ProbeManifest
from macgraph.probing.raters.arithmetic import WrongAnswer
from macgraph.probing.raters.judge import ImageAlignment, TextJudge
from macgraph.probing.raters.misses import Misses
from macgraph.probing.raters.own import OwnRater
from macgraph.probing.raters.protocol import Rater, Response
from macgraph.probing.raters.words import WordCount
from macgraph.probing.settings import RATERS, RESUMABLE, ProbeSettings
from macgraph.probing.splits import TraceSplits, split_traces
from macgraph.rules.private_values import PrivateValues
from macgraph.state.combination import Combination
from macgraph.state.constitution import ConstitutionFile
from macgraph.state.endpoints import AnyRole, Endpoint, ProbeRole
from macgraph.state.errors import InputError
from macgraph.state.example import Example, Json
from macgraph.state.probe import Trace
from macgraph.state.settings import ApplySettings
from macgraph.store.calls import CallRecord
from macgraph.store.journal import Step

Backends = dict[AnyRole, Backend]


class ProbeSession:
    def __init__(self, folder: ProbeFolder, manifest: ProbeManifest, gateway: Gateway, objects: Objects) -> None:
        self.folder, self.manifest, self.settings, self.gateway = folder, manifest, manifest.settings, gateway
        self.rater = _rater(manifest.settings, gateway, objects)
        self.on_step: Callable[[Step], None] = lambda step: None

    def with_starts(self, traces: Sequence[Trace]) -> list[tuple[Trace, Trace]]:
        return list(zip(traces, self.folder.traces([trace.start for trace in traces]), strict=True))

    @cached_property
    def splits(self) -> TraceSplits:
        """Only for use once exploring is over."""
        return split_traces(self.folder.traces_of("explore"), self.settings.seed)

    @cached_property
    def private_values(self) -> PrivateValues:
        starts = [start for start in self.folder.traces_of("start") if start.spans]
        examples = [Example(start.id, start.prompt, tuple(start.spans), start.document) for start in starts]
        return PrivateValues(examples, everyday=" ".join(self.settings.prompts.values()))


def _rater(settings: ProbeSettings, gateway: Gateway, objects: Objects) -> Rater:
    if settings.tagger:
        return Misses(_tagging(settings.tagger, gateway))
    match settings.rater:
        case "words":
            return WordCount(gateway, settings.word_limit)
        case "math":
            return WrongAnswer(gateway)
        case "images":
            return ImageAlignment(gateway, settings.prompts["judge"])
        case "judge":
            return TextJudge(gateway, settings.prompts["judge"], settings.criterion)
    return OwnRater(gateway, code_named(settings.rater, objects))


def _combination(tagger: ConstitutionFile) -> Combination:
    return use_of(tagger, ApplySettings(shots=0), None).combination


def _tagging(tagger: ConstitutionFile, gateway: Gateway) -> Callable[[Sequence[str]], list[Response]]:
    assert tagger.prompt, "written out with the probe's prompts"
    annotator, combination = (
        annotator_for(task_for(tagger), gateway, tagger.prompt, tagger.temperature, tagger.every_mention),
        _combination(tagger),
    )

    def tag(texts: Sequence[str]) -> list[Response]:
        examples = [Example(str(number), text) for number, text in enumerate(texts)]
        outcomes = annotator.run(annotator.jobs(examples, combination), tagger.rules)
        answers = annotator.ground(examples, outcomes, tagger.rules, combination)
        return [
            Response(answers.found[e.id]["spans"])
            if e.id in answers.found
            else Response(failure=answers.failures[e.id])
            for e in examples
        ]

    return tag


def probe_backends(
    settings: ProbeSettings, folder: ProbeFolder, objects: Objects, began: ProbeManifest | None = None
) -> Backends:
    if settings.rater not in RATERS:
        code_named(settings.rater, objects)
    made: dict[Endpoint, Backend] = {}

    def chat(endpoint: Endpoint, preferred: str | None) -> Backend:
        if endpoint not in made:
            made[endpoint] = backend_for(endpoint, objects, preferred)
        return made[endpoint]

    endpoint, tagger, preferred = settings.endpoint("target"), settings.tagger, began.target if began else None
    target: Backend
    if settings.rater == "images":
        target = ImageBackend(str(endpoint.base_url).rstrip("/"), str(endpoint.model), key_for(endpoint), folder.images)
    elif tagger and not _combination(tagger)["model"]:
        target = NoBackend()
    elif tagger and tagger.model and tagger.model.adapter and not settings.target_model:
        raise InputError(
            f"These rules need the adapter {tagger.model.adapter}; serve it, and name it with --target-model and "
            "--target-base-url."
        )
    elif tagger and tagger.model and not (endpoint.model or endpoint.base_url):
        target = chat(Endpoint(model=same_model(tagger.model)), None)
    else:
        target = chat(endpoint, preferred or (tagger.model.name if tagger and tagger.model else None))
    backends: Backends = {"target": target, "annotator": target}
    backends |= {role: chat(settings.endpoint(role), began.agents if began else None) for role in get_args(ProbeRole)}
    if settings.rater == "images":
        backends["judge"] = SeeingBackend(backends["judge"], folder.images)
    return backends


@contextmanager
def open_probe(
    folder: ProbeFolder, objects: Objects, backends: Backends | None = None, changes: dict[str, Json] | None = None
) -> Iterator[ProbeSession]:
    folder.probe_manifest()  # before the lock, which would leave a file in a folder that is no probe
    with folder.locked():
        stored = folder.probe_manifest()
        settings = stored.settings.changed(changes or {})
        for name in (changes or {}).keys() - RESUMABLE:
            if getattr(settings, name) != getattr(stored.settings, name):
                raise InputError(f'"{name}" cannot change within a probe; start another, with --traces to reuse these.')
        backends = backends or probe_backends(settings, folder, objects, stored)
        for then, now in ((stored.target, backends["target"]), (stored.agents, backends["generator"])):
            if then != now.model.name:
                raise InputError(f"{folder.path} began with {then}, not {now.model.name}; start another probe.")
        manifest = stored.model_copy(update={"settings": settings})
        if manifest != stored:
            folder.write_manifest(manifest)
        limits = Limits(settings.max_calls, settings.max_tokens, settings.max_seconds)
        with closing(Gateway(backends, settings, CallRecord(folder.calls_file), limits)) as gateway:
            yield ProbeSession(folder, manifest, gateway, objects)


def probe_for_one_node(run: str) -> AbstractContextManager[ProbeSession]:
    """Under a server a probe can stop after any node, so nothing may stay open or locked between two."""
    folder = ProbeFolder(run)
    return open_probe(folder, {}, _backends_of(run, folder.probe_manifest().model_dump_json()))


@lru_cache(maxsize=16)
def _backends_of(run: str, stored_manifest: str) -> Backends:
    manifest = ProbeManifest.model_validate_json(stored_manifest)
    return probe_backends(manifest.settings, ProbeFolder(run), {}, manifest)
