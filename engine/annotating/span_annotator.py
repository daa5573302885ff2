"""The annotator for spans, where every kind of rule can mark, and a phrase can have further mentions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from macgraph.documents.view import View
from macgraph.engine.annotating.annotator import Annotator, Outcome
from macgraph.engine.annotating.near_matches import Locator
from macgraph.engine.mentions.finding import add_mentions
from macgraph.engine.mentions.value_lists import ValueLists
from macgraph.models.request import EarlyEnd
from macgraph.rules.kinds import MarkedTexts
from macgraph.rules.merging import Marks, merge_marks
from macgraph.state.example import Example, Json, Passage, Span
from macgraph.state.inference import InferenceConfig
from macgraph.state.rules import Rule
from macgraph.tasks.spans.runaway_lists import build_early_end
from macgraph.tasks.spans.task import SpanAnswer, SpanTask, locate_phrases, map_to_source


@dataclass(eq=False)
class SpanAnnotator(Annotator):
    task: SpanTask
    every_mention: bool
    read_texts: Callable[[tuple[Example, ...]], MarkedTexts]
    lists: ValueLists | None

    def _prepare_grounding(
        self, examples: Sequence[Example], rules: list[Rule], combination: InferenceConfig
    ) -> Callable[[int, Outcome], Json]:
        texts = self.read_texts(tuple(examples))
        views, marks = texts.views, texts.mark(rules)
        return lambda number, outcome: self._answer(views[number], marks[number], outcome)

    def _answer(self, view: View, sources: Sequence[Marks], outcome: Outcome) -> SpanAnswer:
        dropped = 0
        if replies := outcome.replies:
            if self.every_mention:
                locator = Locator(view.source)
                replies = [
                    (passage, [own for phrase in phrases for own in locator.as_written(phrase, passage) or [phrase]])
                    for passage, phrases in replies
                ]
            places, dropped = locate_phrases(view, replies)
            sources = [*sources, Marks([Span(*place) for place in places])]
        marks = merge_marks([self.lists.mark(view.text), *sources] if self.lists else sources)
        spans = map_to_source(view, marks.spans)
        if spans and self.every_mention:
            spans = add_mentions(spans, view, marks.excepted)
        return {"spans": spans, "dropped": dropped}

    def _prepare_text(self, passage: Passage) -> str:
        return View(passage.text).text

    def _build_early_end(self, passage: Passage) -> EarlyEnd | None:
        return build_early_end(self._prepare_text(passage))

    def _split_passage(self, passage: Passage) -> list[Passage]:
        return self.task.halves(passage)
