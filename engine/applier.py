"""A constitution with the options that it is applied under."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from macgraph.engine.annotating.annotator import Answers, resolve_annotator_template
from macgraph.engine.mentions.value_lists import ValueLists, read_values
from macgraph.engine.pipeline import Pipeline, build_pipeline, plan_applying
from macgraph.models.objects import set_aside_objects
from macgraph.rules.corrections import Corrections
from macgraph.state.checking import validate_input
from macgraph.state.constitution import ConstitutionFile
from macgraph.state.errors import InputError
from macgraph.state.example import Example, Json
from macgraph.state.settings import METRICS, ApplySettings, Settings
from macgraph.store.calls import CallRecord
from macgraph.store.weights import Weights
from macgraph.tasks.protocol import Task
from macgraph.tasks.registry import apply_own_metrics, build_task
from macgraph.tasks.tools.task import check_tools

if TYPE_CHECKING:
    from langgraph.pregel import Pregel

OnProgress = Callable[[int, int], None]
CompileGraph = Callable[["Applier"], "Pregel[Any, Any, Any, Any]"]

# A block is several times the concurrency, so that few workers stand idle at its end.
BLOCK_PER_WORKER = 4
BLOCK_WITHOUT_MODEL = 1000

_NOT_SETTINGS = {
    "beta",
    "metric",
    "corpus_metric",
    "examples",
    "cache",
    "trace",
    "redacts",
    "weights",
    "always",
    "corrections",
    "never",
}


class Applier:
    """Applies a constitution to examples. It validates its options at once, and starts a model on first use."""

    def __init__(self, stored: ConstitutionFile, options: Mapping[str, Any], compile_graph: CompileGraph) -> None:
        settings, objects = set_aside_objects({name: options[name] for name in options.keys() - _NOT_SETTINGS})
        if options.get("beta") is not None:
            stored = validate_input(ConstitutionFile, stored.model_dump() | {"beta": options["beta"]})
        options = {**options, **{name: read_values(options[name]) for name in ("always", "never") if name in options}}
        self.stored, self.options, self.compile_graph = stored, options, compile_graph
        self.settings = validate_input(ApplySettings, settings)
        chunked = stored.chunked_for(self.settings)  # for this model only, so it is not saved or passed on
        self.weights: Weights | None = options.get("weights")
        self.task = _build_scoring_task(chunked, options)
        template = resolve_annotator_template(self.task, stored.prompt)
        plan = plan_applying(stored, self.settings, options.get("examples"))
        self.plan = plan.for_redaction() if options.get("redacts") else plan
        # A change to this counts from the next time that the pipeline is opened.
        cache = Path(options["cache"]) if options.get("cache") else None
        self.open_record: Callable[[], CallRecord] = partial(CallRecord, cache)
        self.corrections: Corrections | None = options.get("corrections")
        listed = self.corrections or Corrections()
        self.always = [*options.get("always", ()), *listed.always]
        self.never = [*options.get("never", ()), *listed.never]
        if (self.always or self.never) and stored.task != "spans":
            raise InputError(f'Rules for the "{stored.task}" task mark no phrases; leave out --always and --never.')
        lists = ValueLists(self.always, self.never) if self.always or self.never else None
        self._build = partial(build_pipeline, chunked, template, self.settings, objects, self.plan, self.weights, lists)
        self._pipeline: Pipeline | None = None
        self._lock = threading.Lock()

    def with_options(self, **options: Any) -> "Applier":
        """A copy with other options. A new `base_url` drops the key, which was for the old server."""
        kept = {name: v for name, v in self.options.items() if "base_url" not in options or name != "api_key_env"}
        return Applier(self.stored, kept | options, self.compile_graph)

    @property
    def pipeline(self) -> Pipeline:
        with self._lock:
            self._pipeline = self._pipeline or self._build(self.open_record)
            return self._pipeline

    def close(self) -> None:
        with self._lock:
            if self._pipeline:
                self._pipeline.gateway.close()
            self._pipeline = None

    def answer(
        self, examples: Sequence[Example], on_progress: OnProgress | None = None
    ) -> Iterator[tuple[Example, Json, str | None]]:
        """Each example with its answer, or with why it has none."""
        if self.stored.task == "tools" and not self.settings.program:
            check_tools(examples)
        width = self.pipeline.gateway.width("annotator")
        size = BLOCK_PER_WORKER * width if self.plan.combination["model"] else BLOCK_WITHOUT_MODEL
        for start in range(0, len(examples), size):
            if on_progress:
                on_progress(start, len(examples))
            block = examples[start : start + size]
            # Users' ids may repeat, so within a block a document goes by its position.
            answers = self._answer(
                [Example(str(n), e.text, (), e.document, tools=e.tools, cells=e.cells) for n, e in enumerate(block)]
            )
            yield from ((e, answers.found.get(str(n)), answers.failures.get(str(n))) for n, e in enumerate(block))

    def _answer(self, documents: list[Example]) -> Answers:
        trace = self.options.get("trace", "off")
        if trace == "off" and not self.plan.combination["model"]:  # the graph would take longer than its one step
            return self.pipeline.ground(documents, {})
        from macgraph.models.tracing import run_isolated

        answers: Answers = run_isolated(trace, partial(self._graph.invoke, {"documents": documents}))["answers"]
        return answers

    @cached_property
    def _graph(self) -> "Pregel[Any, Any, Any, Any]":
        return self.compile_graph(self)


def _build_scoring_task(stored: ConstitutionFile, options: Mapping[str, Any]) -> Task:
    named, objects = set_aside_objects({name: options.get(name) for name in ("metric", "corpus_metric")})
    scoring = validate_input(Settings, named | {"task": stored.task})
    task = build_task(stored.model_copy(update={"metric": scoring.metric}) if scoring.metric in METRICS else stored)
    return apply_own_metrics(task, scoring.metric, scoring.corpus_metric, objects, finds_errors=False)
