"""A constitution that is ready to use, as a LangChain Runnable."""

import logging
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import run_in_executor
from langgraph.graph import StateGraph

from macgraph.applying.applier import Applier, build_applier, use_of
from macgraph.applying.rule_labels import with_pattern_labels
from macgraph.formats.documents.inputs import documents
from macgraph.formats.labels.dataset import Dataset, read
from macgraph.formats.sources import Source
from macgraph.graph.apply import wire
from macgraph.models.roles import Objects, scored_by, set_aside_objects, task_for
from macgraph.models.tracing import Trace, isolated
from macgraph.nodes.apply.nodes import ApplyState
from macgraph.nodes.learn.prompts import prompt_for
from macgraph.rules.files import RuleSource, read_constitution, retrieval_of_run
from macgraph.state.checking import checked
from macgraph.state.constitution import ConstitutionFile
from macgraph.state.endpoints import Endpoint
from macgraph.state.errors import InputError, ModelError
from macgraph.state.example import Example, Json
from macgraph.state.rules import numbered
from macgraph.state.settings import METRICS, ApplySettings, ModelSettings, Settings
from macgraph.store.adapter_folder import AdapterFolder
from macgraph.store.calls import CallRecord
from macgraph.store.files import write_json
from macgraph.store.run_folder import RunFolder
from macgraph.tasks.own_metric import OwnMetric
from macgraph.tasks.protocol import Match, Task
from macgraph.tasks.scoring import figures
from macgraph.tasks.text.task import check_outputs
from macgraph.tasks.tools.task import check_tools

Text = str | Mapping[str, Any]
OnProgress = Callable[[int, int], None]

# A block is several times the concurrency, so that few workers stand idle at its end.
BLOCK_PER_WORKER = 4
BLOCK_WITHOUT_MODEL = 1000

_NOT_SETTINGS = {"beta", "metric", "corpus_metric", "examples", "cache", "trace", "redacts"}

log = logging.getLogger("macgraph")


class Constitution(Runnable[Text, Any]):
    """Rules with the model that applies them. Get one from `macgraph.learn` or `macgraph.load`.

    `invoke(text)` returns the task's answer, such as [{"start", "end", "text"}, ...] or a label. It raises ModelError
    when the model gave none.
    """

    def __init__(self, stored: ConstitutionFile, options: Mapping[str, Any]) -> None:
        self.summary: dict[str, Any] | None = None  # of the run, when this came from `learn`
        self._options = options
        settings, objects = set_aside_objects({name: options[name] for name in options.keys() - _NOT_SETTINGS})
        if options.get("beta") is not None:
            stored = checked(ConstitutionFile, stored.model_dump() | {"beta": options["beta"]})
        applying = checked(ApplySettings, settings)
        chunked = stored.chunked_for(applying)  # for this model only, so it is not saved or passed on
        self._stored, self._task = stored, _task_of(chunked, options)
        self._trace: Trace = options.get("trace", "off")
        template = prompt_for("annotator", self._task, stored.prompt)
        self._use = use_of(stored, applying, options.get("examples"))
        self._use = self._use.for_redaction() if options.get("redacts") else self._use
        cache = Path(options["cache"]) if options.get("cache") else None
        self._open_record: Callable[[], CallRecord] = partial(CallRecord, cache)
        self._build = partial(build_applier, chunked, template, applying, objects, self._use)
        self._built: Applier | None = None
        self._building = threading.Lock()
        builder = StateGraph(ApplyState)
        wire(builder, lambda node: lambda state: node(state, self._applier()))
        self._graph = builder.compile(name="apply")

    @property
    def rules(self) -> list[str]:
        return [rule["text"] for rule in self._stored.rules]

    @property
    def scores(self) -> dict[str, Any]:
        """What was measured on validation and test data when the rules were learned."""
        return dict(self._use.scores)

    def __repr__(self) -> str:
        return f"Constitution(rules={self.rules!r})"

    def __str__(self) -> str:
        return numbered(self._stored.rules)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_json(Path(path), self._stored.model_dump(mode="json"))

    def invoke(self, input: Text, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return self.batch([input])[0]

    def batch(
        self, inputs: list[Text], config: Any = None, *, return_exceptions: bool = False, **kwargs: Any
    ) -> list[Any]:
        if not inputs:
            return []
        records = [item if isinstance(item, Mapping) else {"text": item} for item in inputs]
        results: list[Any] = []
        try:
            for example, answer, failure in self._answers(list(documents(records, "inputs"))):
                error = ModelError(f"Text {example.id} got no answer: {failure}.") if failure else None
                if error and not return_exceptions:
                    raise error
                results.append(error or self._task.present(example.text, answer))
        except ModelError:
            if not return_exceptions:
                raise
            # One by one, each text gets its own error. Replies that did arrive are on record.
            results += super().batch(inputs[len(results) :], return_exceptions=True)
        return results

    async def abatch(
        self, inputs: list[Text], config: Any = None, *, return_exceptions: bool = False, **kwargs: Any
    ) -> list[Any]:
        return await run_in_executor(None, self.batch, inputs, return_exceptions=return_exceptions)

    def evaluate(self, examples: Source | Dataset, *, on_progress: OnProgress | None = None) -> dict[str, Any]:
        """Scores on labelled examples. Those that got no answer are listed under "failed" and not scored."""
        labelled, before = self._labelled(examples), self._spent()
        matches, failed = self._matches(labelled, on_progress)
        return self._figures(list(matches.values()), failed, before)

    def close(self) -> None:
        """Close the connections and the cache. Using the constitution again opens them again."""
        with self._building:
            if self._built:
                self._built.gateway.close()
            self._built = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _labelled(self, examples: Source | Dataset) -> list[Example]:
        if self._stored.own_metric and not (self._options.get("metric") or self._options.get("corpus_metric")):
            raise InputError("These rules are for a metric of your own; name it with --metric or --corpus-metric.")
        data = examples if isinstance(examples, Dataset) else read(examples, task=self._stored.task)
        if data.task == "text" and not isinstance(self._task, OwnMetric):
            check_outputs(data.examples)
        adapters = self._options.get("adapters")
        for warning in data.warnings + (
            AdapterFolder(adapters).overlap_warnings(data.examples, "labelled") if adapters else []
        ):
            log.warning("%s: %s", data.name, warning)
        if unknown := sorted({e.label for e in data.examples if e.label} - set(self._stored.labels)):
            listed = ", ".join(f'"{label}"' for label in unknown[:5])
            log.warning("%s: %d label(s) are not among those of the rules: %s.", data.name, len(unknown), listed)
        return data.examples

    def _matches(
        self, examples: Sequence[Example], on_progress: OnProgress | None = None
    ) -> tuple[dict[str, Match], dict[str, str]]:
        matches, failed = {}, {}
        for example, answer, failure in self._answers(examples, on_progress):
            if failure:
                failed[example.id] = failure
            else:
                matches[example.id] = self._task.match(example, answer)
        return matches, failed

    def _reopened(self, **options: Any) -> "Constitution":
        kept = {
            name: value for name, value in self._options.items() if "base_url" not in options or name != "api_key_env"
        }
        return Constitution(self._stored, kept | options)

    def _keep_calls_in(self, open_record: Callable[[], CallRecord]) -> None:
        """In place of `cache`. It counts from the next time that the model is opened."""
        self._open_record = open_record

    def _applier(self) -> Applier:
        with self._building:
            self._built = self._built or self._build(self._open_record)
            return self._built

    def _spent(self) -> dict[str, int]:
        spent = self._applier().gateway.budget.spent
        return {"calls": spent.calls, "tokens": spent.tokens}

    def _figures(
        self, matches: Sequence[Match], failed: dict[str, str], spent_before: dict[str, int]
    ) -> dict[str, Any]:
        if not matches:
            advice = "check what the program returns" if self._options.get("program") else "try another model"
            raise ModelError(f"No example got an answer ({next(iter(failed.values()))}); {advice}.")
        cost = {name: spent - spent_before[name] for name, spent in self._spent().items()}
        return figures(self._task, matches) | {"failed": failed} | cost

    def _answers(
        self, examples: Sequence[Example], on_progress: OnProgress | None = None
    ) -> Iterator[tuple[Example, Json, str | None]]:
        if self._stored.task == "tools" and not self._options.get("program"):
            check_tools(examples)
        applier = self._applier()
        with_model = applier.combination["model"]
        size = BLOCK_PER_WORKER * applier.gateway.width("annotator") if with_model else BLOCK_WITHOUT_MODEL
        for start in range(0, len(examples), size):
            if on_progress:
                on_progress(start, len(examples))
            block = examples[start : start + size]
            # Users' ids may repeat, so within a block a document goes by its position.
            state = ApplyState(
                documents=[Example(str(n), e.text, (), e.document, tools=e.tools) for n, e in enumerate(block)]
            )
            answers = isolated(self._trace, partial(self._graph.invoke, state))["answers"]
            yield from ((e, answers.found.get(str(n)), answers.failures.get(str(n))) for n, e in enumerate(block))


def _task_of(stored: ConstitutionFile, options: Mapping[str, Any]) -> Task:
    named, objects = set_aside_objects({name: options.get(name) for name in ("metric", "corpus_metric")})
    scoring = checked(Settings, named | {"task": stored.task})
    task = task_for(stored.model_copy(update={"metric": scoring.metric}) if scoring.metric in METRICS else stored)
    return scored_by(task, scoring.metric, scoring.corpus_metric, objects, finds_errors=False)


def load(
    path: RuleSource,
    *,
    examples: Source | None = None,
    cache: str | os.PathLike[str] | None = None,
    trace: Trace = "off",
    **settings: Any,
) -> Constitution:
    """Open a constitution file, a run folder, or a list of rules. No model is started until it is used.

    `settings` are those of docs/applying.md, such as `model`, `base_url` and `shots`. `examples` are the labelled
    examples to retrieve from, and `cache` is a file in which to keep replies.
    """
    stored = read_constitution(path)
    if isinstance(path, str | os.PathLike) and "@" in str(path) and not Path(path).exists() and settings.get("typed"):
        # RUN@vN. Patterns get their labels when a run ends, so a version from the journal has none.
        train = read(RunFolder(os.fspath(path).rpartition("@")[0]).split_file("train"), task=stored.task)
        stored.rules = with_pattern_labels(stored.rules, train.examples, task_for(stored))
    retrieval = retrieval_of_run(path, stored) if examples is None else {"examples": examples}
    return Constitution(stored, retrieval | settings | {"cache": cache, "trace": trace})


def constitution_of_run(folder: RunFolder, summary: dict[str, Any], objects: Objects) -> Constitution:
    settings = folder.manifest().settings
    calling = settings.model_dump(include={*ModelSettings.model_fields, "metric", "corpus_metric"})
    calling |= settings.endpoint("annotator").model_dump()
    if settings.program or any(calling[name] != getattr(settings, name) for name in Endpoint.model_fields):
        calling["adapters"] = None  # they were for the agents alone
    calling = {name: objects.get(value, value) for name, value in calling.items()}
    stored = read_constitution(folder.path)
    constitution = Constitution(stored, calling | retrieval_of_run(folder.path, stored))
    constitution.summary = summary
    return constitution


def rules_of(given: RuleSource | Constitution | None) -> RuleSource | None:
    return given._stored.model_dump() if isinstance(given, Constitution) else given
