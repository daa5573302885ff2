"""The engine: a constitution, with all that it needs, at work on texts. Every door goes through it."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from macgraph.engine.annotating.annotator import (
    Annotator,
    Answers,
    Caution,
    Job,
    Outcome,
    add_shots,
    resolve_annotator_template,
)
from macgraph.engine.annotating.annotators import build_annotator
from macgraph.engine.annotating.doubts import Doubts
from macgraph.engine.annotating.labeller import label_spans
from macgraph.engine.annotating.precedents import Precedents
from macgraph.engine.connecting import connect_annotator
from macgraph.engine.mentions.value_lists import ValueLists
from macgraph.models.gateway import Gateway
from macgraph.models.no_backend import NoBackend
from macgraph.models.objects import Objects
from macgraph.models.request import Backend
from macgraph.rules.concept.definition import list_sourced_concepts
from macgraph.rules.concept.recogniser import bind_recogniser
from macgraph.rules.corrections import Corrections
from macgraph.state.checking import validate_input
from macgraph.state.constitution import ConstitutionFile
from macgraph.state.endpoints import Role
from macgraph.state.errors import InputError
from macgraph.state.example import Example, Json
from macgraph.state.inference import InferenceConfig, require_model_for_human_rules
from macgraph.state.rules import is_built_in, marking_rules
from macgraph.state.settings import METRICS, ApplySettings, Settings
from macgraph.store.calls import CallRecord
from macgraph.store.weights import Weights
from macgraph.tasks.registry import apply_own_metrics, build_task
from macgraph.tasks.tools.task import check_tools

if TYPE_CHECKING:
    from macgraph.retrieval.retriever import Retriever

OnProgress = Callable[[int, int], None]

# A block is several times the concurrency, so that few workers stand idle at its end.
BLOCK_PER_WORKER = 4
BLOCK_WITHOUT_MODEL = 1000

log = logging.getLogger("macgraph")


class Result(NamedTuple):
    answer: Json
    failure: str | None = None  # why there is no answer


@dataclass
class Block:
    """Some texts on their way through the engine's steps. Studio shows it after each."""

    documents: list[Example]
    redacts: bool  # then every mention is marked, and a reply in doubt is no answer
    jobs: list[Job] = field(default_factory=list)
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    answers: Answers = field(default_factory=Answers)


@dataclass(eq=False)
class Engine:
    """Get one from `load_engine`. It checks its settings at once, and connects to a model on first use."""

    stored: ConstitutionFile
    settings: ApplySettings
    weights: Weights | None = None
    corrections: Corrections | None = None
    examples: Sequence[Example] | None = None  # to retrieve from
    objects: Objects = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.settings.beta:
            self.stored = self.stored.model_copy(update={"beta": self.settings.beta})
        stored, settings, listed = self.stored, self.settings, self.corrections or Corrections()
        self.lists = ValueLists([*settings.always, *listed.always], [*settings.never, *listed.never], settings.never)
        if self.lists and not self.marks_spans:
            raise InputError(f'Rules for the "{stored.task}" task mark no phrases; leave out --always and --never.')
        self.labels = {*stored.labels, *(rule.get("label") or "" for rule in stored.rules)}
        self.labels.update(list_sourced_concepts(stored.rules))
        self.combination, self.scores = _choose_combination(stored, settings, self.examples is not None)
        self._chunked = stored.chunked_for(settings)  # for this model only, so it is not saved or passed on
        scoring = validate_input(
            Settings, {"task": stored.task, **settings.model_dump(include={"metric", "corpus_metric"})}
        )
        metric = {"metric": scoring.metric} if scoring.metric in METRICS else {}
        task = build_task(self._chunked.model_copy(update=metric))
        self.task = apply_own_metrics(
            task,
            scoring.metric,
            scoring.corpus_metric,
            self.objects,
            finds_errors=False,
            get_gateway=lambda: self.gateway,
        )
        self._template = resolve_annotator_template(self.task, stored.prompt)
        self.get_recogniser = bind_recogniser(self.weights, settings.encoder)
        retrieving = self.examples or [], self.combination["shots"], settings.embedder
        self.get_precedents = cache(partial(Precedents, *retrieving))
        # A change to this counts from the next time that the gateway is opened.
        self.open_record: Callable[[], CallRecord] = partial(
            CallRecord, Path(settings.cache) if settings.cache else None
        )
        self._lender: Engine | None = None
        self._gateway: Gateway | None = None
        self._retriever: Retriever | None = None
        self._annotators: dict[bool, Annotator] = {}
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy in another process makes connections of its own."""
        return Engine, tuple(getattr(self, each.name) for each in fields(self))

    def revise(self, stored: ConstitutionFile, corrections: Corrections | None) -> "Engine":
        """Other rules, on the encoder and any model that this engine has already started."""
        return self._lend(replace(self, stored=stored, corrections=corrections))

    def spare(self, values: list[str]) -> "Engine":
        """The same rules, with more values that they are never to mark."""
        settings = self.settings.model_copy(update={"never": [*self.settings.never, *values]})
        sparing = self._lend(replace(self, settings=settings))
        sparing.get_precedents = self.get_precedents
        sparing._retriever = self.get_retriever() if self.combination["shots"] else None
        return sparing

    def _lend(self, revised: "Engine") -> "Engine":
        revised.get_recogniser = self.get_recogniser
        revised._lender = self if self.combination["model"] and revised.combination["model"] else None
        return revised

    @property
    def marks_spans(self) -> bool:
        return self.stored.task == "spans"

    @property
    def is_self_contained(self) -> bool:
        """Whether nothing goes to a model or a trace."""
        return not self.combination["model"] and self.settings.trace == "off"

    @property
    def gateway(self) -> Gateway:
        if self._lender:
            return self._lender.gateway
        with self._lock:
            if not self._gateway:
                if not (uses_model := self.combination["model"]) and not marking_rules(self.stored.rules):
                    raise InputError(
                        "No rule in this constitution marks anything; write one, or learn from more examples."
                    )
                backend = connect_annotator(self.stored, self.settings, self.objects) if uses_model else NoBackend()
                backends: dict[Role, Backend] = {"annotator": backend}
                self._gateway = Gateway(backends, self.settings, self.open_record())
            return self._gateway

    def close(self) -> None:
        with self._lock:
            if self._gateway:
                self._gateway.close()
            self._gateway, self._annotators = None, {}

    def get_annotator(self, redacts: bool = False) -> Annotator:
        every_mention = self.stored.every_mention or redacts
        with self._lock:
            if every_mention not in self._annotators:
                asking = self._template, self.stored.temperature, every_mention
                self._annotators[every_mention] = build_annotator(
                    build_task(self._chunked),
                    self.gateway,
                    *asking,
                    self.get_recogniser,
                    0,
                    self.lists,
                    self.get_precedents,
                )
            return self._annotators[every_mention]

    def get_retriever(self) -> "Retriever":
        from macgraph.retrieval.retriever import Retriever  # LangChain takes long to import

        if not (self.examples and self.combination["shots"]):
            raise InputError("These rules are applied without retrieval; load them with `shots` and `examples`.")
        with self._lock:
            settings = self.settings.model_copy(update={"shots": self.combination["shots"]})
            self._retriever = self._retriever or Retriever(self.examples, build_task(self._chunked), settings)
            return self._retriever

    def answer(
        self, examples: Sequence[Example], redacts: bool = False, on_progress: OnProgress | None = None
    ) -> Iterator[Result]:
        """A result for each example, in order."""
        if self.stored.task == "tools" and not self.settings.program:
            check_tools(examples)
        width = self.gateway.width("annotator")
        size = BLOCK_PER_WORKER * width if self.combination["model"] else BLOCK_WITHOUT_MODEL
        for start in range(0, len(examples), size):
            if on_progress:
                on_progress(start, len(examples))
            documents = list(examples[start : start + size])
            # Users' ids may repeat, and a trace is to show no more than the model reads.
            if not self.is_self_contained or len({each.id for each in documents}) < len(documents):
                documents = [
                    Example(str(n), e.text, (), e.document, tools=e.tools, cells=e.cells, turns=e.turns)
                    for n, e in enumerate(documents)
                ]
            answers = self._run_steps(Block(documents, redacts)).answers
            yield from (Result(answers.found.get(each.id), answers.failures.get(each.id)) for each in documents)

    def chunk(self, block: Block) -> Block:
        return replace(block, jobs=self.get_annotator(block.redacts).jobs(block.documents, self.combination))

    def retrieve(self, block: Block) -> Block:
        """reMAC: labelled passages for each chunk, never from its own document."""
        if not self.combination["shots"]:
            return block
        return replace(block, jobs=add_shots(block.jobs, block.documents, self.get_retriever()))

    def annotate(self, block: Block) -> Block:
        doubt = Doubts([each.text for each in block.documents]) if block.redacts and block.jobs else None
        outcomes = self.get_annotator(block.redacts).run(block.jobs, self.stored.rules, doubt, replays_failures=False)
        return replace(block, outcomes=outcomes)

    def ground(self, block: Block) -> Block:
        answers = self.get_annotator(block.redacts).ground(
            block.documents, block.outcomes, self.stored.rules, self.combination, Caution(False, block.redacts)
        )
        for answer in answers.found.values() if self.weights and self.marks_spans else ():
            # A concept that was found among unlabelled spans has a name, but that is no label.
            answer["spans"] = [s if s.label in self.labels else s._replace(label="") for s in answer["spans"]]
        if self.settings.typed:
            # With only the built-in rules' labels to choose from, a model would call an illness a card number.
            built_in = list(filter(is_built_in, self.stored.rules))
            own = set(self.stored.labels) - {*(r.get("label") for r in built_in), *list_sourced_concepts(built_in)}
            gateway = self.gateway if self.combination["model"] and (own or self.stored.model) else None
            answers = label_spans(block.documents, answers, self.stored.labels, gateway)
        return replace(block, answers=answers)

    def _run_steps(self, block: Block) -> Block:
        if self.is_self_contained:  # LangChain takes long to import
            return self.ground(block)
        from langchain_core.runnables import RunnableLambda, RunnableSequence

        from macgraph.models.tracing import run_isolated

        steps = (RunnableLambda(partial(step, self), name=step.__name__) for step in STEPS)
        chain: RunnableSequence[Block, Block] = RunnableSequence(*steps, name="apply")
        return run_isolated(self.settings.trace, partial(chain.invoke, block))


STEPS = (Engine.chunk, Engine.retrieve, Engine.annotate, Engine.ground)


def _choose_combination(
    stored: ConstitutionFile, settings: ApplySettings, has_examples: bool
) -> tuple[InferenceConfig, dict[str, Json]]:
    """Whether a model is asked and shown examples, and the scores that still hold for that."""
    alone = stored.without_retrieval()
    learned = stored.combination or alone.combination
    if settings.typed and (stored.task != "spans" or not stored.labels or settings.program):
        raise InputError("--typed is for spans that were learned from labelled ones, without a program; leave it out.")
    if settings.shots and (settings.program or stored.native_tools):
        raise InputError("Retrieved examples cannot be shown to a program or with native tools; leave out --shots.")
    is_explicit = "shots" in settings.model_fields_set
    shots = settings.shots if is_explicit else learned["shots"]
    if not has_examples and shots and is_explicit:
        raise InputError("--shots needs labelled examples to retrieve from; name them with --examples.")
    if has_examples and not shots and not is_explicit:
        raise InputError("--examples is used only for retrieval; say how many to show with --shots.")
    if not has_examples or not shots:
        if shots:
            log.warning("These rules score higher with retrieved examples; name the training data with --examples.")
        combination = stored.combination_without_retrieval()
        return combination, alone.scores if combination == alone.combination else {}
    if marking_rules(stored.rules) and not learned["shots"]:
        log.warning("These patterns were not validated with retrieval; `learn --shots` chooses how the two combine.")
    combination = require_model_for_human_rules({**learned, "model": True, "shots": shots}, stored.rules)
    return combination, stored.scores if combination == learned and settings.retrieval == "similar" else {}
