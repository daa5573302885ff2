"""Choose among wordings by asking them: a few phrases weed out most, and more phrases choose one."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import fmean

import regex

from macgraph.engine.annotating.askers import Dialogue, Query, Sheet
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.questions.cases import Case
from macgraph.learning.questions.goals import Goal, sum_worth
from macgraph.rules.prose.question import Question
from macgraph.state.example import Example

# The usual first. A rule that needed a more extreme one would not do what its sentence says.
THRESHOLDS = (0.5, 0.7, 0.3, 0.85, 0.15)
ROUNDS = ((6, 8, 3), (14, 24, 1))  # phrases that a wording should fit, phrases that it should not, wordings that go on
# As shares of what there is to gain. Among wordings that do alike, these favour the sure and the short.
SURENESS, PRICE_OF_A_WORD = 0.15, 0.004
CONTROLS = 3

_PLAIN_WORD = regex.compile(r"\b\p{Ll}{3,}\b")


@dataclass(frozen=True)
class Entry:
    question: Question
    gain: float  # points, as estimated from the phrases that it was asked about
    merit: float
    fitted: list[Case]  # those of the goal's phrases to which it said Yes


def hold_contest(questions: list[Question], goal: Goal, session: LearnSession) -> Entry:
    """The best wording, with the threshold that did best."""
    fit = goal.sample(len(goal.fit), str(session.settings.seed))
    for to_fit, not_to_fit, kept in ROUNDS if session.asker.gives_probabilities else ROUNDS[:1]:
        scale = sum_worth(goal.fit) / sum_worth(fit[:to_fit])
        weights = {case: scale * case.worth for case in fit[:to_fit]}
        weights |= {max(band, key=lambda case: case.worth): -sum_worth(band) for band in _band(goal.unfit, not_to_fit)}
        answers = _ask(questions, list(weights), session)
        entries = sorted((_rate(each, weights, answers) for each in questions), key=lambda entry: -entry.merit)
        questions = [entry.question for entry in entries[:kept]]
        if round(entries[0].gain, 6) >= round(sum_worth(goal.fit), 6):  # it made no mistake
            break
    return entries[0]


def fits_anything(question: Question, case: Case, examples: Sequence[Example], session: LearnSession) -> bool:
    """Whether it says Yes to the commonest words too. Then its finders do the marking, and its sentence is untrue."""
    labelled = {word for e in examples for span in e.spans for word in e.text[span.start : span.end].split()}
    counts = Counter(word for example in examples for word in _PLAIN_WORD.findall(example.text))
    words = sorted(set(_PLAIN_WORD.findall(case.passage)) - labelled, key=lambda word: (-counts[word], word))
    answers = _ask([question], [replace(case, phrase=word) for word in words[:CONTROLS]], session).values()
    return len(answers) == CONTROLS and fmean(answers) >= min(question.threshold, 0.5)


def choose_threshold(question: Question, loss: Callable[[Question], float]) -> Question:
    """Another than the usual one has to do better, and not only as well."""
    return min((replace(question, threshold=each) for each in THRESHOLDS), key=lambda each: round(loss(each), 6))


def _rate(question: Question, weights: dict[Case, float], answers: dict[tuple[Case, str], float]) -> Entry:
    rated = [
        (weight, sure)
        for case, weight in weights.items()
        if (sure := answers.get((case, question.subject))) is not None
    ]

    def gain(each: Question) -> float:
        return sum(weight for weight, sure in rated if sure >= each.threshold)

    best, most = choose_threshold(question, lambda each: -gain(each)), sum(w for w in weights.values() if w > 0)
    expected = sum(weight * sure for weight, sure in rated)
    merit = gain(best) + SURENESS * expected - PRICE_OF_A_WORD * most * len(best.subject.split())
    said_yes = (case for case in weights if answers.get((case, question.subject), 0) >= best.threshold)
    return Entry(best, gain(best), merit, [case for case in said_yes if weights[case] > 0])


def _ask(questions: list[Question], cases: Sequence[Case], session: LearnSession) -> dict[tuple[Case, str], float]:
    answers: dict[tuple[Case, str], float] = {}
    by_passage: dict[str, list[Case]] = {}
    for case in cases:
        by_passage.setdefault(case.passage, []).append(case)

    def talk(own: list[Case]) -> Dialogue:
        for case in own:
            for question in questions:
                answers[case, question.subject] = yield Query(case.phrase, question)

    sheets = [Sheet(passage, [case.phrase for case in own]) for passage, own in by_passage.items()]
    session.asker.survey(sheets, [replace(question, finders=()) for question in questions])
    session.asker.converse(zip(sheets, map(talk, by_passage.values()), strict=True))
    return answers


def _band(cases: list[Case], count: int) -> list[list[Case]]:
    """Cut cases into bands, for each of which one is asked. The nearest are likeliest to be mistaken, and go singly."""
    further = max(0, len(cases) - count)
    edges = [number + round(further * (number / count) ** 3) for number in range(count + 1)]
    return [cases[start:end] for start, end in pairwise(edges) if start < len(cases)]
