"""The annotator that suits a task."""

from collections.abc import Callable
from functools import lru_cache, partial

from macgraph.engine.annotating.annotator import Annotator
from macgraph.engine.annotating.label_annotator import LabelAnnotator
from macgraph.engine.annotating.precedents import Precedents
from macgraph.engine.annotating.span_annotator import SpanAnnotator
from macgraph.engine.mentions.value_lists import ValueLists
from macgraph.models.gateway import Gateway
from macgraph.rules.concept.recogniser import require_recogniser
from macgraph.rules.kinds import MarkedTexts
from macgraph.rules.protocol import GetRecogniser
from macgraph.tasks.label.task import LabelTask
from macgraph.tasks.protocol import Task
from macgraph.tasks.spans.task import SpanTask


def build_annotator(
    task: Task,
    gateway: Gateway,
    template: str,
    temperature: float,
    every_mention: bool,
    get_recogniser: GetRecogniser = require_recogniser,
    remembered: int = 0,
    lists: ValueLists | None = None,
    get_precedents: Callable[[], Precedents] | None = None,
) -> Annotator:
    """For spans, it caches its work on the last `remembered` lists of texts."""
    if isinstance(task, SpanTask):
        read_texts = lru_cache(maxsize=remembered)(partial(MarkedTexts, get_recogniser=get_recogniser))
        return SpanAnnotator(task, gateway, template, temperature, every_mention, read_texts, lists, get_precedents)
    if isinstance(task, LabelTask):
        return LabelAnnotator(task, gateway, template, temperature, get_recogniser)
    return Annotator(task, gateway, template, temperature)
