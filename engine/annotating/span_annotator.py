"""The annotator for spans, where every kind of rule can mark, and a phrase can have further mentions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from macgraph.documents.view import View
from macgraph.engine.annotating.annotator import Annotator, Caution, Doubt, Job, Outcome
from macgraph.engine.annotating.askers import choose_asker
from macgraph.engine.annotating.inquiry import Inquiry, decide
from macgraph.engine.annotating.near_matches import Locator
from macgraph.engine.annotating.precedents import Precedents
from macgraph.engine.mentions.finding import add_mentions, derive_span_terms, mark_terms
from macgraph.engine.mentions.value_lists import ValueLists
from macgraph.models.request import EarlyEnd
from macgraph.rules.kinds import MarkedTexts
from macgraph.rules.merging import Marks, merge_marks
from macgraph.rules.prose.question import Question, is_prohibition, list_questions
from macgraph.state.example import Example, Json, Passage, Span
from macgraph.state.inference import InferenceConfig
from macgraph.state.rules import Rule, marking_rules, model_rules
from macgraph.tasks.spans.runaway_lists import build_early_end
from macgraph.tasks.spans.task import SpanAnswer, SpanTask, locate_phrases, map_to_source


@dataclass(eq=False)
class SpanAnnotator(Annotator):
    task: SpanTask
    every_mention: bool
    read_texts: Callable[[tuple[Example, ...]], MarkedTexts]
    lists: ValueLists | None
    get_precedents: Callable[[], Precedents] | None

    def run(
        self, jobs: Sequence[Job], rules: list[Rule], doubt: Doubt | None = None, replays_failures: bool = True
    ) -> dict[int, Outcome]:
        """List phrases under the prose rules that are no questions."""
        questions = self._list_questions(rules)
        others = [rule for rule in rules if all(rule["id"] != question.rule for question in questions)]
        if any(not question.is_exception for question in questions):
            lists = not all(map(is_prohibition, model_rules(others)))
        else:  # with nothing else that marks, the model's own judgement is what exceptions are exceptions to
            has_shots = any(job.retrieves for job in jobs)
            lists = not questions or has_shots or bool(model_rules(others)) or not marking_rules(rules)
        return super().run(jobs, others, doubt, replays_failures) if lists else {}

    def _open_inquiries(
        self, texts: MarkedTexts, rules: list[Rule], questions: Sequence[Question], listed: Sequence[Marks]
    ) -> list[Inquiry]:
        """For each text, the phrases to ask about, beside the other kinds' marks and those that were `listed`."""
        inquiries = []
        found = zip(texts.views, texts.mark(rules), texts.find_near_misses(rules), strict=True)
        for number, (view, marks, near_misses) in enumerate(found):
            values = self.lists.mark(view.text) if self.lists else Marks()
            inquiries.append(Inquiry(view.text, self.task.passages(view.text), values, [*marks, listed[number]]))
            inquiries[-1].propose(questions, near_misses)
        return inquiries

    def _list_questions(self, rules: list[Rule]) -> list[Question]:
        return list_questions(rules) if self._model_kind not in ("program", "none") else []

    def _prepare_grounding(
        self,
        examples: Sequence[Example],
        outcomes: list[Outcome],
        rules: list[Rule],
        combination: InferenceConfig,
        caution: Caution,
    ) -> Callable[[int], Json]:
        texts = self.read_texts(tuple(examples))
        views = texts.views
        if not (combination["model"] and (questions := self._list_questions(rules))):
            marks = texts.mark(rules)
            return lambda n: self._answer_unasked(views[n], marks[n], outcomes[n])
        located = [self._locate(view, outcome) for view, outcome in zip(views, outcomes, strict=True)]
        inquiries = self._open_inquiries(texts, rules, questions, [marks for marks, _ in located])
        if combination["shots"] and self.get_precedents and not all(each.is_exception for each in questions):
            for inquiry, example in zip(inquiries, examples, strict=True):
                inquiry.retrieve(partial(self.get_precedents().find, example))
        asked = [
            (inquiry, outcome) for inquiry, outcome in zip(inquiries, outcomes, strict=True) if not outcome.failure
        ]
        decide([inquiry for inquiry, _ in asked], questions, choose_asker(self.gateway, caution))
        for inquiry, outcome in asked:
            outcome.failure = inquiry.failure
        return lambda n: self._answer(views[n], inquiries[n].conclude(), located[n][1] + inquiries[n].dropped)

    def _answer_unasked(self, view: View, sources: Sequence[Marks], outcome: Outcome) -> SpanAnswer:
        dropped = 0
        if outcome.replies:
            listed, dropped = self._locate(view, outcome)
            sources = [*sources, listed]
        return self._answer(view, sources, dropped)

    def _answer(self, view: View, sources: Sequence[Marks], dropped: int) -> SpanAnswer:
        spared_names: list[Span] = []
        if self.lists:
            made = [span for source in sources for span in source.spans]
            sources = [self.lists.mark(view.text, made), *sources]
            spared_names = map_to_source(view, self.lists.select_names(view.text, made, sources[0].excepted))
        marks = merge_marks(sources)
        spans = map_to_source(view, marks.spans)
        if spans and self.every_mention:
            spans = add_mentions(spans, view, marks.excepted)
        if spared_names and self.every_mention:
            terms = {term: name for name in spared_names for term in derive_span_terms(name, view)}
            spans = mark_terms(spans, terms, view, marks.excepted)
        return {"spans": spans, "dropped": dropped}

    def _locate(self, view: View, outcome: Outcome) -> tuple[Marks, int]:
        """Where the listed phrases stand in the view, and how many stand nowhere."""
        if not (replies := outcome.replies):
            return Marks(), 0
        if self.every_mention:
            locator = Locator(view.source)
            replies = [
                (passage, [own for phrase in phrases for own in locator.as_written(phrase, passage) or [phrase]])
                for passage, phrases in replies
            ]
        places, dropped = locate_phrases(view, replies)
        return Marks([Span(*place) for place in places]), dropped

    def _prepare_text(self, passage: Passage) -> str:
        return View(passage.text).text

    def _build_early_end(self, passage: Passage) -> EarlyEnd | None:
        return build_early_end(self._prepare_text(passage))

    def _split_passage(self, passage: Passage) -> list[Passage]:
        return self.task.halves(passage)
