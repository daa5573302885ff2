"""The annotator for spans, where every kind of rule can mark, and a phrase can have further mentions."""

from collections.abc import Callable, Sequence

from macgraph.documents.view import View
from macgraph.engine.annotating.annotator import Annotator, Outcome
from macgraph.engine.annotating.near_matches import Locator
from macgraph.engine.mentions.finding import add_mentions
from macgraph.engine.mentions.value_lists import ValueLists
from macgraph.models.gateway import Gateway
from macgraph.models.request import EarlyEnd
from macgraph.rules.kinds import MarkedTexts
from macgraph.rules.merging import Marks, merge_marks
from macgraph.state.combination import Combination
from macgraph.state.example import Example, Json, Passage
from macgraph.state.rules import Rule
from macgraph.tasks.spans.runaway_lists import build_early_end
from macgraph.tasks.spans.task import SpanTask, build_span_answer, locate_phrases


class SpanAnnotator(Annotator):
    task: SpanTask

    def __init__(
        self,
        task: SpanTask,
        gateway: Gateway,
        template: str,
        temperature: float,
        every_mention: bool,
        read_texts: Callable[[tuple[Example, ...]], MarkedTexts],
        lists: ValueLists | None,
    ) -> None:
        super().__init__(task, gateway, template, temperature)
        self._every_mention, self._marked_texts, self._lists = every_mention, read_texts, lists

    def _prepare_grounding(
        self, examples: Sequence[Example], rules: list[Rule], combination: Combination
    ) -> Callable[[int, Outcome], Json]:
        texts = self._marked_texts(tuple(examples))
        marks = texts.mark(rules)
        return lambda number, outcome: self._answer(texts.views[number], marks[number], outcome, combination["ignored"])

    def _answer(self, view: View, sources: Sequence[Marks], outcome: Outcome, ignored: list[str]) -> Json:
        dropped = 0
        if replies := outcome.replies:
            if self._every_mention:
                locator = Locator(view.source)
                replies = [
                    (passage, [own for phrase in phrases for own in locator.as_written(phrase, passage) or [phrase]])
                    for passage, phrases in replies
                ]
            places, dropped = locate_phrases(view, replies, ignored)
            sources = [*sources, Marks(dict.fromkeys(places))]
        marks = merge_marks([self._lists.mark(view.text), *sources] if self._lists else sources)
        answer = build_span_answer(view, marks.named, dropped)
        answer = add_mentions(answer, view, marks.excepted) if self._every_mention else answer
        return _add_details(answer, view, marks) if marks.labels else answer

    def _prepare_text(self, passage: Passage) -> str:
        return View(passage.text).text

    def _build_early_end(self, passage: Passage) -> EarlyEnd | None:
        return build_early_end(self._prepare_text(passage))

    def _split_passage(self, passage: Passage) -> list[Passage]:
        return self.task.halves(passage)


def _add_details(answer: Json, view: View, marks: Marks) -> Json:
    """Each span's confidence and concept. A further mention takes those of the least sure mark of its rule."""
    least_sure_last = sorted(marks.labels, key=lambda place: -(marks.confidence.get(place) or 1))
    of_rule = {marks.named.get(place): place for place in least_sure_last}
    own = {view.to_source(*place): place for place in marks.named}
    pairs = zip(answer["spans"], answer["rules"], strict=True)
    places = [own.get((start, end)) or of_rule.get(rule, (0, 0)) for (start, end), rule in pairs]
    details = {"confidence": list(map(marks.confidence.get, places)), "concepts": list(map(marks.labels.get, places))}
    return {**answer, **details}
