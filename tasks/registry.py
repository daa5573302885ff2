"""The task that settings or a constitution name."""

from collections.abc import Callable
from typing import cast

from macgraph.models.gateway import Gateway
from macgraph.models.objects import Objects, resolve_code
from macgraph.state.constitution import ConstitutionFile
from macgraph.state.settings import Chunking, Settings, is_own_metric
from macgraph.tasks.label.task import LabelTask
from macgraph.tasks.own_metric import OwnMetric
from macgraph.tasks.protocol import Task
from macgraph.tasks.spans.task import SpanTask
from macgraph.tasks.text.judge import Judge
from macgraph.tasks.text.task import TextTask
from macgraph.tasks.tools.task import ToolTask
from macgraph.tasks.traced import TracedTask
from macgraph.tasks.wording import add_description


def build_task(given: Settings | ConstitutionFile) -> Task:
    task: Task
    match given.task:
        case "spans" if isinstance(given, Settings):
            variant = "one_cluster" if given.has_small_writer else given.prompt_size
            task = SpanTask(given.beta, given.chunking, "questions" if given.questions else variant)
            if given.protects:
                task.protect(given.max_leak)
        case "spans":
            task = SpanTask(given.beta, given.chunking or Chunking())
        case "label":
            task = LabelTask(
                given.labels, given.metric, "questions" if isinstance(given, Settings) and given.questions else None
            )
        case "tools":
            task = ToolTask(given.native_tools)
        case "text":
            task = TextTask(given.output_schema, given.metric)
    if given.describe.strip():
        task.wording = add_description(task.wording, given.describe)
    # A span's errors are many to a text, and its answer is put together by the annotator.
    is_traced = isinstance(given, Settings) and given.program and given.task != "spans"
    return cast(Task, TracedTask(task)) if is_traced else task


def apply_own_metrics(
    task: Task,
    metric: str | None,
    corpus_metric: str | None,
    objects: Objects,
    finds_errors: bool = True,
    get_gateway: Callable[[], Gateway] | None = None,
) -> Task:
    """The task under the user's own metrics, if any are named. Else a model judges complaints, through the gateway."""
    if isinstance(traced := cast(object, task), TracedTask):
        return cast(
            Task, TracedTask(apply_own_metrics(traced.task, metric, corpus_metric, objects, finds_errors, get_gateway))
        )
    each = resolve_code(metric, objects) if metric and is_own_metric(metric) else None
    corpus = resolve_code(corpus_metric, objects) if corpus_metric else None
    if each or corpus:
        return cast(Task, OwnMetric(task, each, corpus, finds_errors))
    if get_gateway and isinstance(task, TextTask):
        task.judge = Judge(get_gateway, objects).is_satisfied
    return task
