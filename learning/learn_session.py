"""A run that is open: its folder, locked, with the data, task and models that its nodes use."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from functools import cached_property, lru_cache

from macgraph.applying.annotator import RESAMPLES, Answers, annotator_for, with_shots
from macgraph.formats.labels.dataset import read
from macgraph.learning.excerpts import Excerpts
from macgraph.learning.guidelines import Guidelines
from macgraph.learning.split import Splits
from macgraph.models.gateway import Gateway
from macgraph.models.limits import Limits
from macgraph.models.request import Backend
from macgraph.models.roles import Objects, backends_for, scored_by, task_for
from macgraph.retrieval.retriever import Retriever
from macgraph.rules.lint import quotes_private_value
from macgraph.rules.pattern.corpus import Corpus
from macgraph.rules.pattern.marking import Marker
from macgraph.rules.private_values import PrivateValues
from macgraph.rules.prose.disguise import Disguiser
from macgraph.state.combination import PATTERNS_ALONE, UNION, Combination, usual_for
from macgraph.state.endpoints import ROLES, Endpoint, Role
from macgraph.state.errors import InputError
from macgraph.state.example import Example, Json
from macgraph.state.learn import Version, combination_of
from macgraph.state.rules import Rule
from macgraph.state.settings import RESUMABLE, ApplySettings, Settings
from macgraph.store.calls import CallRecord
from macgraph.store.journal import Step
from macgraph.store.run_folder import Manifest, RunFolder
from macgraph.tasks.protocol import Match, Task
from macgraph.tasks.scoring import Matches


def _with_spare(calls: int) -> int:
    """An unusable reply is asked for again, and a pass that lacks one call gives no score."""
    return calls + RESAMPLES + calls // 8 if calls else 0


class Session:
    def __init__(self, folder: RunFolder, settings: Settings, data: Splits, gateway: Gateway, task: Task) -> None:
        self.folder, self.settings, self.data, self.gateway = folder, settings, data, gateway
        self.task = task
        self.annotator = annotator_for(
            task, gateway, settings.prompts["annotator"], settings.annotator_temperature, settings.every_mention
        )
        self.annotator.marker_for = lru_cache(maxsize=8)(Marker)  # the splits are marked again and again
        self.on_step: Callable[[Step], None] = lambda step: None
        self.lacks_embedder = False  # once a download has failed
        self.excerpts = Excerpts(data.train, task, settings)
        self._batches_per_epoch = math.ceil(len(self.excerpts.all) / settings.batch_size)
        self.batches = self._batches_per_epoch * settings.epochs if settings.learns_prose else 0
        self._last_matches: dict[Example, tuple[Json, Match]] = {}
        self._order: dict[int, list[str]] = {}

    def batch_ids(self, number: int) -> list[str]:
        """Batches are numbered from 1, and each epoch has its own order."""
        epoch, position = divmod(number - 1, self._batches_per_epoch)
        if epoch not in self._order:
            ids = [example.id for example in self.excerpts.all]
            self._order = {epoch: random.Random(f"{self.settings.seed}:{epoch}").sample(ids, len(ids))}
        size = self.settings.batch_size
        return self._order[epoch][position * size : (position + 1) * size]

    def examples(self, ids: Sequence[str]) -> list[Example]:
        return self.excerpts.named(ids)

    def pool_of(self, ids: Sequence[str]) -> list[str]:
        """As many of these as a trial or a cluster may draw on."""
        used = self.settings.group_errors or self.settings.gate == "paired"
        return list(dict.fromkeys(ids))[: max(self.settings.trial_examples, self.settings.batch_size)] if used else []

    def answers(
        self, examples: Sequence[Example], rules: list[Rule], combination: Combination | None = None
    ) -> Answers:
        combination = combination or usual_for(rules)
        jobs = self.annotator.jobs(examples, PATTERNS_ALONE if self.settings.no_model else combination)
        jobs = with_shots(jobs, examples, self._retriever) if combination["shots"] else jobs
        return self.annotator.ground(examples, self.annotator.run(jobs, rules), rules, combination)

    def matches(
        self, examples: Sequence[Example], rules: list[Rule], combination: Combination | None = None
    ) -> Matches:
        """MATCH(ANNOTATOR(examples, rules)), for the examples that got an answer."""
        found = self.answers(examples, rules, combination).found
        return {example.id: self._match(example, found[example.id]) for example in examples if example.id in found}

    def _match(self, example: Example, answer: Json) -> Match:
        """An edit leaves most answers as they were."""
        last = self._last_matches.get(example)
        if last is None or last[0] != answer:
            last = self._last_matches[example] = answer, self.task.match(example, answer, self.settings.context_chars)
        return last[1]

    def validated(self, version: Version) -> Matches:
        return self.matches(self.data.val, version["rules"], combination_of(version))

    def keep_back(self, for_validation: bool) -> None:
        """Save budget for the last validation, and for the test scores unless they would take over half of it."""
        validation, test = self._held_out_calls
        affordable = self.gateway.budget.share_for(2 * test) <= 0.5
        self.gateway.keep_back = _with_spare(validation * for_validation) + _with_spare(2 * test * affordable)

    @cached_property
    def _held_out_calls(self) -> tuple[int, int]:
        return len(self.annotator.jobs(self.data.val, UNION)), len(self.annotator.jobs(self.data.test, UNION))

    @cached_property
    def private_values(self) -> PrivateValues:
        return self._values_of(self.data.train)

    def quotes_any_split(self, rule: Rule) -> bool:
        """For warnings only. Lint goes by the training data, because held-out data may steer no choice."""
        return any(quotes_private_value(rule, values) for values in (self.private_values, self._values_of_all_splits))

    @cached_property
    def _values_of_all_splits(self) -> PrivateValues:
        return self._values_of([*self.data.train, *self.data.val, *self.data.test])

    def _values_of(self, examples: list[Example]) -> PrivateValues:
        return PrivateValues(examples, everyday=" ".join(self.settings.prompts.values()))

    @cached_property
    def _retriever(self) -> Retriever:
        settings = self.settings
        return Retriever(self.data.train, self.task, ApplySettings(shots=settings.shots, embedder=settings.embedder))

    @cached_property
    def disguiser(self) -> Disguiser:
        return Disguiser(self.data.train, self.private_values)

    @cached_property
    def guidelines(self) -> Guidelines:
        return Guidelines(self.settings.guidelines)

    @cached_property
    def corpus(self) -> Corpus:
        return Corpus(self.data.train, self.private_values.includes)

    @cached_property
    def held_out(self) -> Corpus:
        """The validation examples, on which the search proves its exceptions."""
        return Corpus(self.data.val, self.private_values.includes)


def stored_splits(folder: RunFolder, manifest: Manifest) -> Splits:
    folder.check_data({str(folder.split_file(name)): digest for name, digest in manifest.data.items()})
    train, val, test = (
        read(folder.split_file(name), task=manifest.settings.task).examples if name in manifest.data else []
        for name in ("train", "val", "test")
    )
    return Splits(train, val, test)


def _for_resume(stored: Settings, changes: dict[str, Json]) -> Settings:
    settings = stored.changed(changes)
    fixed = [name for name in changes if name not in RESUMABLE and getattr(settings, name) != getattr(stored, name)]
    fixed += [
        f"roles.{role}.model"
        for role, endpoint in settings.roles.items()
        if endpoint.model != stored.roles.get(role, Endpoint()).model
    ]
    if fixed:
        raise InputError(f'"{fixed[0]}" cannot change within a run; `macgraph fork` starts a run where it can.')
    return settings


@contextmanager
def open_session(
    folder: RunFolder,
    objects: Objects,
    backends: dict[Role, Backend] | None = None,
    changes: dict[str, Json] | None = None,
) -> Iterator[Session]:
    folder.manifest()  # before the lock, which would leave a file in a folder that is no run
    with folder.locked():
        manifest = folder.manifest()
        settings = _for_resume(manifest.settings, changes or {})
        folder.check_data(manifest.sources)
        data = stored_splits(folder, manifest)
        backends = backends or backends_for(settings, ROLES, objects, preferred=manifest.annotator.name)
        if (name := str(backends["annotator"].model)) != str(manifest.annotator):
            raise InputError(f"{folder.path} began with {manifest.annotator}, not {name}; fork it to change models.")
        if settings != manifest.settings:
            folder.write_manifest(manifest.model_copy(update={"settings": settings}))
        task = scored_by(task_for(settings), settings.metric, settings.corpus_metric, objects)
        limits = Limits(settings.max_calls, settings.max_tokens, settings.max_seconds)
        with closing(Gateway(backends, settings, CallRecord(folder.calls_file), limits)) as gateway:
            yield Session(folder, settings, data, gateway, task)


def session_for_one_node(run: str) -> AbstractContextManager[Session]:
    """Under a server a run can stop after any node, so nothing may stay open or locked between two."""
    folder = RunFolder(run)
    manifest = folder.manifest()
    return open_session(folder, {}, _backends_of(manifest.model_dump_json()))


@lru_cache(maxsize=16)
def _backends_of(stored_manifest: str) -> dict[Role, Backend]:
    manifest = Manifest.model_validate_json(stored_manifest)
    return backends_for(manifest.settings, ROLES, {}, preferred=manifest.annotator.name)
