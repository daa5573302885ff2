"""Finders propose phrases, and the rules' questions decide which of them are marked."""

from bisect import bisect_right
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace

from macgraph.engine.annotating.askers import Asker, Dialogue, Query, Sheet
from macgraph.engine.annotating.precedents import Precedent
from macgraph.rules.merging import Marks, merge_marks
from macgraph.rules.prose.candidates import capitalises_names, find_figures, find_names, has_both_cases, is_common_noun
from macgraph.rules.prose.question import ANY, FIGURES, NAMES, NEAR_MISSES, Question
from macgraph.rules.ranges import covered_by
from macgraph.state.example import Passage, Range, Span
from macgraph.tasks.spans.grounding import TextIndex

# A phrase that recurs is asked about once in so many characters. Further on, it may mean something else.
SAME_MEANING_CHARS = 4000
AMBIGUOUS_CHARS = 4  # a phrase this short, such as "12" or "May", recurs by chance, and is asked about in each passage


@dataclass(eq=False)
class Phrase:
    """A phrase of one passage that may be marked, or that is marked and may be spared."""

    text: str
    first: "Phrase | None"  # the same words in an earlier passage
    precedents: list[Precedent] = field(default_factory=list)
    answers: dict[Question, float] = field(default_factory=dict)
    places: dict[Range, None] = field(default_factory=dict)  # at which nothing marks it yet
    finders: set[str] = field(default_factory=set)  # or the subjects of the questions for which the model listed it
    marks: list[Span] = field(default_factory=list)  # of other kinds of rule
    mark: Span | None = None  # of the first question that said Yes, with no place
    is_spared: bool = False


class Inquiry:
    """The phrases of one text, each in the passage where it is asked about. Offsets are those of the text's view."""

    def __init__(self, text: str, passages: list[Passage], listed: Marks, sources: Sequence[Marks]) -> None:
        """`listed` has the values that a person listed, which no rule overrules. `sources` have other rules' marks."""
        self._text, self._passages, self._listed, self._sources = text, passages, listed, sources
        self._ends = [passage.end for passage in passages]
        known = merge_marks([listed, *sources])
        self._is_settled = covered_by([*known.spans, *known.excepted])
        self._capitalises = capitalises_names(text)
        self._by_sheet: dict[tuple[str, Sheet], Phrase] = {}
        self._firsts: dict[tuple[str, int], Phrase] = {}
        self.sheets = [Sheet(passage.text, []) for passage in passages]
        self.phrases: dict[Sheet, list[Phrase]] = {sheet: [] for sheet in self.sheets}

    @property
    def failure(self) -> str | None:
        return next((sheet.failure for sheet in self.sheets if sheet.failure), None)

    @property
    def dropped(self) -> int:
        return sum(sheet.dropped for sheet in self.sheets)

    def propose(self, questions: Sequence[Question], near_misses: Sequence[Range] = ()) -> None:
        """Gather the phrases that the questions are to be asked about, but for those that only a model can find."""
        wanted = {finder for question in questions if not question.is_exception for finder in question.finders}
        found = {NEAR_MISSES: near_misses} if wanted & {NEAR_MISSES, ANY} else {}
        for name, find in ((NAMES, find_names), (FIGURES, find_figures)):
            found |= {name: find(self._text)} if wanted & {name, ANY} else {}
        for place, finder in sorted((place, name) for name, own in found.items() for place in own):
            self._add_candidate(place, finder)
        exceptions = [question for question in questions if question.is_exception]
        is_listed = covered_by([*self._listed.spans, *self._listed.excepted])
        for span in sorted(span for source in self._sources for span in source.spans if not is_listed(span)):
            if any(exception.only_label in (None, span.label) for exception in exceptions):
                self._find_phrase(span.place).marks.append(span)

    def retrieve(self, find: Callable[[list[str]], dict[str, list[Precedent]]]) -> None:
        """Give the proposed phrases their precedents."""
        found = find(list(dict.fromkeys(text for text, _ in self._by_sheet)))
        for (text, sheet), phrase in self._by_sheet.items():
            phrase.precedents = sheet.precedents[text] = found.get(text, [])

    def hides_names(self, sheet: Sheet) -> bool:
        """Whether capitals may not show the names of a passage, so that the model has to list them."""
        return not (self._capitalises and has_both_cases(sheet.text))

    def take_listed(self, questions: Sequence[Question]) -> None:
        for passage, sheet in zip(self._passages, self.sheets, strict=False):
            index = TextIndex(passage.text) if any(sheet.listed.values()) else None
            for question in (question for question in questions if not question.is_exception):
                for phrase in sheet.listed.get(question.subject, ()):
                    for start, end in index.find(phrase) if index else ():
                        # Where the list stands in for capitals, it is to give names.
                        wants_name = not question.lists or question.asks_for_name_of(passage.text[start:end])
                        if not (wants_name and is_common_noun(passage.text, (start, end))):
                            self._add_candidate((passage.start + start, passage.start + end), question.subject, sheet)

    def dialogues(self, questions: Sequence[Question], recurring: bool) -> Iterator[tuple[Sheet, Dialogue]]:
        return ((sheet, _decide(phrases, questions, recurring)) for sheet, phrases in self.phrases.items())

    def conclude(self) -> list[Marks]:
        """Rules' marks, as sources to merge. A spared phrase is not marked as a further mention of another either."""
        phrases = self._by_sheet.values()
        spared = {span for phrase in phrases if phrase.is_spared for span in phrase.marks}
        made = [p.mark.at(*place) for p in phrases if p.mark and not p.is_spared for place in p.places]
        places = [place for p in phrases if p.is_spared for place in (*p.places, *(span.place for span in p.marks))]
        outermost: list[Span] = []
        for span in sorted(made, key=lambda span: (span.start, -span.end)):
            outermost += [span] if not outermost or span.end > outermost[-1].end else []
        kept = [Marks([span for span in marks.spans if span not in spared], marks.excepted) for marks in self._sources]
        # Last, so that a mark within a spared phrase stays, unless it was spared itself.
        return [*kept, Marks(outermost, places)]

    def _add_candidate(self, place: Range, finder: str, sheet: Sheet | None = None) -> None:
        if not self._is_settled(place):
            phrase = self._find_phrase(place, sheet)
            phrase.places[place] = None
            phrase.finders.add(finder)

    def _find_phrase(self, place: Range, sheet: Sheet | None = None) -> Phrase:
        text, number = self._text[slice(*place)], min(bisect_right(self._ends, place[1] - 1), len(self._ends) - 1)
        sheet, stretch = sheet or self.sheets[number], (text, place[0] // SAME_MEANING_CHARS)
        if (text, sheet) not in self._by_sheet:
            phrase = Phrase(text, self._firsts.get(stretch) if len(text) > AMBIGUOUS_CHARS else None)
            self._by_sheet[text, sheet] = phrase
            self._firsts.setdefault(stretch, phrase)
            self.phrases[sheet].append(phrase)
            sheet.phrases.append(text)
        return self._by_sheet[text, sheet]


def decide(inquiries: Sequence[Inquiry], questions: Sequence[Question], asker: Asker) -> None:
    """Put the questions to the phrases that were proposed, and to those that the model lists."""
    # A model that lists in the call that answers may give other edges than the finders did, which is no No.
    questions = questions if asker.gives_probabilities else [replace(each, finders=(ANY,)) for each in questions]
    widened = [replace(each, finders=(ANY,)) if NAMES in each.finders else each for each in questions]
    for own, hides_names in ((questions, False), (widened, True)):
        sheets = [sheet for each in inquiries for sheet in each.sheets if each.hides_names(sheet) == hides_names]
        asker.survey(sheets, own)
    for inquiry in inquiries:
        inquiry.take_listed(questions)
    for recurring in (False, True):
        asker.converse(talk for each in inquiries if not each.failure for talk in each.dialogues(questions, recurring))


def _decide(phrases: list[Phrase], questions: Sequence[Question], recurring: bool) -> Dialogue:
    """Ask only what can change a mark: longer phrases first, the rules until one says Yes, and then the exceptions."""
    marked = [place for phrase in phrases if phrase.mark and not phrase.is_spared for place in phrase.places]
    # A rule with a low threshold says Yes to much, and would put its name to what another rule is about.
    questions = sorted(questions, key=lambda question: -question.threshold)
    for phrase in sorted((each for each in phrases if bool(each.first) == recurring), key=lambda each: -len(each.text)):
        is_open = not all(map(covered_by(marked), phrase.places))
        for question in (each for each in questions if is_open and not each.is_exception and _is_due(each, phrase)):
            if not phrase.mark and (sure := (yield from _ask(phrase, question))) >= question.threshold:
                phrase.mark = Span(0, 0, question.label, question.rule, round(sure, 3) if sure < 1 else None)
        labels = {span.label for span in (*phrase.marks, phrase.mark) if span}
        for exception in (each for each in questions if each.is_exception and labels):
            if not phrase.is_spared and (exception.only_label is None or labels == {exception.only_label}):
                phrase.is_spared = (yield from _ask(phrase, exception)) >= exception.threshold
        marked += phrase.places if phrase.mark and not phrase.is_spared else ()


def _ask(phrase: Phrase, question: Question) -> Generator[Query, float, float]:
    """An earlier passage's answer holds, unless it would spare the phrase, or the model has listed it here."""
    earlier = phrase.first.answers.get(question) if phrase.first else None
    if earlier is not None:
        keeps_marked = (earlier >= question.threshold) != question.is_exception
        if keeps_marked or not (question.is_exception or question.subject in phrase.finders):
            return earlier
    sure = yield Query(phrase.text, question)
    other_answer = None if sure >= question.threshold else question.label
    if not question.is_exception and {each.label for each in phrase.precedents} == {other_answer}:
        sure = yield Query(phrase.text, question, phrase.precedents)
    phrase.answers[question] = sure
    return sure


def _is_due(question: Question, phrase: Phrase) -> bool:
    finders = (NAMES, FIGURES, NEAR_MISSES) if ANY in question.finders else question.finders
    return not phrase.finders.isdisjoint((*finders, question.subject))
