"""The session of a learning run: its data, task and annotator."""

import logging
import math
import random
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from itertools import accumulate
from typing import cast

import numpy as np

from macgraph.engine.annotating.annotator import RESAMPLES, Annotator, Answers, add_shots
from macgraph.engine.annotating.annotators import build_annotator
from macgraph.engine.annotating.askers import Asker, choose_asker
from macgraph.engine.annotating.precedents import Precedents
from macgraph.engine.annotating.span_annotator import SpanAnnotator
from macgraph.engine.mentions.value_lists import ValueLists
from macgraph.learning.concepts import open_concepts
from macgraph.learning.excerpts import Excerpts
from macgraph.learning.guidelines import Guidelines
from macgraph.learning.own_agents import connect_agents
from macgraph.learning.session import Backends, ListeningGateway, Progress, Session, State
from macgraph.learning.split import read_splits
from macgraph.models.objects import Objects, identify_scoring_code
from macgraph.retrieval.retriever import Retriever
from macgraph.rules.corrections import read_run_corrections
from macgraph.rules.lint import quotes_private_value
from macgraph.rules.private_values import PrivateValues
from macgraph.rules.prose.disguise import Disguiser
from macgraph.rules.protocol import GetRecogniser, Search
from macgraph.state.errors import InputError, MacgraphError, ModelError
from macgraph.state.example import Example, Json
from macgraph.state.inference import UNION, WITHOUT_MODEL, InferenceConfig, default_combination
from macgraph.state.learn import LearnState, Version, combination_of, forget_scores
from macgraph.state.rules import Rule, model_rules
from macgraph.state.run import Update
from macgraph.state.settings import ApplySettings, Settings
from macgraph.store.run_folder import Manifest, RunFolder
from macgraph.store.weights import Array
from macgraph.tasks.protocol import Match, Metric, Task
from macgraph.tasks.registry import apply_own_metrics, build_task
from macgraph.tasks.scoring import Matches
from macgraph.tasks.spans.errors import find_often_labelled, list_words

TRIAL_EXAMPLES = 48  # the most in a trial for the paired gate
LARGEST_POOL, SPANS_IN_POOL = 160, 300  # where questions are asked one by one
CHARS_PER_PHRASE = 50  # that one rule is asked about
AGREEMENT = "agreement with the model"
MAX_WORDINGS = 3

log = logging.getLogger("macgraph")


class LearnSession(Session):
    """What the learning nodes work with: the data splits, the task, the annotator and cached matches."""

    folder_type, round_key = RunFolder, "batch_number"
    manifest: Manifest
    settings: Settings

    def __init__(self, folder: RunFolder, manifest: Manifest, gateway: ListeningGateway, objects: Objects) -> None:
        super().__init__(folder, manifest, gateway, objects)
        settings = self.settings
        self.task = apply_own_metrics(
            build_task(settings), settings.metric, settings.corpus_metric, objects, get_gateway=lambda: gateway
        )
        self.load_data()
        self.get_recogniser: GetRecogniser = cache(lambda: open_concepts(self.folder, settings, self.data))
        self.load_corrections()
        self._batches_per_epoch = math.ceil(len(self.excerpts.all) / settings.batch_size)
        self.batches = self._batches_per_epoch * settings.epochs if settings.learns_prose else 0
        self._last_matches: dict[Example, tuple[Json, Match]] = {}
        self._vectors: dict[str, list[float]] = {}
        self._order: dict[int, list[str]] = {}
        self.searches: dict[str, Search] = {}  # by kind

    def load_data(self) -> None:
        """Read the splits, as at the start and once a model has labelled them."""
        self.data = read_splits(self.folder, self.manifest)
        self.excerpts = Excerpts(self.data.train, self.task, self.settings)
        self.metric = AGREEMENT if self.data.is_val_model_labelled else self.task.metric  # of validation
        for name, member in vars(LearnSession).items():
            if isinstance(member, cached_property):
                vars(self).pop(name, None)

    def load_corrections(self) -> None:
        """Read any corrections, and build the annotator, which marks with their lists."""
        settings, self.corrections = self.settings, read_run_corrections(self.folder.path)
        lists = ValueLists(self.corrections.always, self.corrections.never) if self.corrections else None
        asking = settings.prompts["annotator"], settings.annotator_temperature, settings.every_mention
        remembered = 8  # the splits are marked again and again
        get_precedents = cache(lambda: Precedents(self.data.train, settings.shots, settings.embedder))
        self.annotator = build_annotator(
            build_task(settings), self.gateway, *asking, self.get_recogniser, remembered, lists, get_precedents
        )

    @staticmethod
    def read_manifest(folder: RunFolder) -> Manifest:
        return folder.manifest()

    @staticmethod
    def connect(folder: RunFolder, manifest: Manifest, objects: Objects, backends: Backends | None) -> Backends:
        folder.check_data(manifest.sources)
        backends = backends or connect_agents(manifest.settings, objects, manifest.annotator.name)
        if (name := str(backends["annotator"].model)) != str(manifest.annotator):
            raise InputError(f"{folder.path} began with {manifest.annotator}, not {name}; fork it to change models.")
        return backends

    @staticmethod
    def check_summary(folder: RunFolder, summary: dict[str, Json]) -> None:
        if summary["status"] == "failed":
            raise ModelError(
                f"No reply from the agents was usable (`macgraph history {folder.path}` shows why), so there is no "
                "constitution; choose a stronger --agent-model, or raise --reply-tokens if you set it."
            )
        if summary["status"] == "refused":
            raise MacgraphError(
                f"The reviewer refused the constitution, so {folder.path} has none; fork it to try again."
            )
        for warning in summary["warnings"]:
            log.warning("%s", warning)

    def load_state(self, checkpointed: State | None = None) -> Update:
        state = cast(LearnState, super().load_state(checkpointed))
        if state["code"] != self._code:
            forget_scores(state)
            state["failures"], state["clusters"], state["trial"] = {}, [], None
        kinds = (self.gateway.backends[role].model.kind for role in ("creator", "annotator"))
        is_local = not {"embedded", "program"}.isdisjoint(kinds)
        return {**state, "code": self._code, "wordings": count_wordings(self.settings, is_local)}

    def can_resume(self, checkpointed: State) -> bool:
        if checkpointed["code"] != self._code:
            log.warning("The program or the metric has changed, so the rules must be validated again.")
            self.folder.set_question(None)
        return bool(checkpointed["code"] == self._code)

    @cached_property
    def _code(self) -> list[str]:
        return identify_scoring_code(self.settings, self.objects, self.manifest.id)

    def progress(self) -> Progress:
        data, model = self.data, self.gateway.backends["annotator"].model
        sizes = f"{len(data.train)} training, {len(data.val)} validation and {len(data.test)} test examples"
        batches = f", in {self.batches} batches" if self.batches else ""
        introduction = f"Learning with {model} from {sizes}{batches}."
        if self.settings.policy and data.train and data.train[0].is_model_labelled:
            count = sum(example.is_model_labelled for split in vars(data).values() for example in split)
            introduction = f"Drafting rules from the policy with {model}, which then labels {count} document(s)."
        return Progress(introduction, self.metric, self.batches, self.gateway.budget.spent)

    @property
    def trial_scorer(self) -> Task | Metric:
        """What a trial counts. Validation, and the paper, count whole answers."""
        return (not self.settings.is_paper and self.task.errors.partial_credit) or self.task

    def batch_ids(self, number: int) -> list[str]:
        """The example ids of a batch. Batches are numbered from 1, and each epoch has its own order."""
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
        if self.tries_whole_pool:
            return list(dict.fromkeys([*ids, *self._first_pool]))[: len(self._first_pool)]
        used = not self.settings.is_paper or self.settings.gate == "paired"
        return list(dict.fromkeys(ids))[: max(TRIAL_EXAMPLES, self.settings.batch_size)] if used else []

    @property
    def span_annotator(self) -> SpanAnnotator:
        assert isinstance(self.annotator, SpanAnnotator), "only rules for spans are questions"
        return self.annotator

    @cached_property
    def asker(self) -> Asker:
        return choose_asker(self.gateway)

    @property
    def tries_whole_pool(self) -> bool:
        """Whether a trial asks only the new rule, so that it can have many examples."""
        return self.settings.asks_about_phrases and self.asker.gives_probabilities

    @cached_property
    def _first_pool(self) -> list[str]:
        drawn = random.Random(self.settings.seed).sample(self.excerpts.all, len(self.excerpts.all))[:LARGEST_POOL]
        enough = bisect_left([*accumulate(len(example.spans) for example in drawn)], SPANS_IN_POOL)
        return [example.id for example in drawn[: max(enough, TRIAL_EXAMPLES // 2, self.settings.batch_size)]]

    def embed(self, phrases: list[str]) -> Array:
        from macgraph.models.embedder import load_embedder  # PyTorch takes long to import

        if new := [phrase for phrase in dict.fromkeys(phrases) if phrase not in self._vectors]:
            self._vectors.update(zip(new, load_embedder(self.settings.embedder).embed_documents(new), strict=True))
        return np.array([self._vectors[phrase] for phrase in phrases], dtype=np.float32)

    def answers(
        self,
        examples: Sequence[Example],
        rules: list[Rule],
        combination: InferenceConfig | None = None,
        annotator: Annotator | None = None,
    ) -> Answers:
        # The first question replaces the model's own judgement, so what that finds is still to be asked for.
        usual = WITHOUT_MODEL if self.settings.asks_about_phrases and not rules else default_combination(rules)
        combination, annotator = combination or usual, annotator or self.annotator
        jobs = annotator.jobs(examples, WITHOUT_MODEL if self.settings.no_model else combination)
        jobs = add_shots(jobs, examples, self._retriever) if combination["shots"] else jobs
        return annotator.ground(examples, annotator.run(jobs, rules), rules, combination)

    def matches(
        self, examples: Sequence[Example], rules: list[Rule], combination: InferenceConfig | None = None
    ) -> Matches:
        """MATCH(ANNOTATOR(examples, rules)), for the examples that got an answer."""
        return self.match(examples, self.answers(examples, rules, combination).found)

    def match(self, examples: Sequence[Example], found: Mapping[str, Json]) -> Matches:
        return {example.id: self._match(example, found[example.id]) for example in examples if example.id in found}

    def _match(self, example: Example, answer: Json) -> Match:
        """Match one answer, with a cache, since an edit leaves most answers as they were."""
        last = self._last_matches.get(example)
        if last is None or last[0] != answer:
            last = self._last_matches[example] = answer, self.task.match(example, answer, self.settings.context_chars)
        return last[1]

    def cross_validate(self, rules: list[Rule]) -> list[Match]:
        """Without a model, on the training and validation examples, none of which taught the concepts that judge it."""
        splits = self.data.train, self.data.val
        return [match for split in splits for match in self.matches(split, rules, WITHOUT_MODEL).values()]

    def validated(self, version: Version) -> Matches:
        """A version's matches on the validation data."""
        return self.matches(self.data.val, version["rules"], combination_of(version))

    def reserve_budget(self, rules: list[Rule], for_validation: bool) -> None:
        """Reserve budget for the last validation, and for the test scores unless they would take over half of it."""
        questions = (len(model_rules(rules)) + 1) * self.tries_whole_pool  # with the one that is being written
        validation, test = (calls + questions * chars // CHARS_PER_PHRASE for calls, chars in self._held_out_sizes)
        affordable = self.gateway.budget.estimate_share(2 * test) <= 0.5
        self.gateway.reserved_calls = _add_margin(validation * for_validation) + _add_margin(2 * test * affordable)

    @cached_property
    def _held_out_sizes(self) -> list[tuple[int, int]]:
        """Calls and characters. A complaint takes a call of the judge too."""
        return [
            (len(self.annotator.jobs(own, UNION)) + sum(bool(e.complaint) for e in own), sum(len(e.text) for e in own))
            for own in (self.data.val, self.data.test)
        ]

    @cached_property
    def private_values(self) -> PrivateValues:
        return self._collect_values(self.data.train)

    def is_like_labelled(self, phrase: str) -> bool:
        """Whether any word of a phrase is often labelled in the training data."""
        return not self._often_labelled.isdisjoint(list_words(phrase))

    @cached_property
    def _often_labelled(self) -> set[str]:
        return find_often_labelled(self.data.train)

    def quotes_any_split(self, rule: Rule) -> bool:
        """Whether a rule quotes a private value of any split. For warnings only: held-out data steers no choice."""
        cited = rule.get("provenance", {}).get("cites", "")
        known = self.private_values, self._values_of_all_splits
        return any(quotes_private_value(rule, values) or values.quoted_in(cited) for values in known)

    @cached_property
    def _values_of_all_splits(self) -> PrivateValues:
        return self._collect_values([*self.data.train, *self.data.val, *self.data.test])

    def _collect_values(self, examples: list[Example]) -> PrivateValues:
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
        return Guidelines(self.settings.guidelines or self.settings.policy)


def count_wordings(settings: Settings, is_local: bool) -> int:
    """How many wordings to ask for: by default one on a local model or program, where calls share a few cores."""
    return settings.candidates or (1 if is_local else min(MAX_WORDINGS, settings.concurrency))


def _add_margin(calls: int) -> int:
    """Add a margin for retries, since a pass that lacks one call gives no score."""
    return calls + RESAMPLES + calls // 8 if calls else 0
