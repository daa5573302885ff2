"""Two ways to put questions to a model.

A small model blurs several questions, so it gets one a call, and its probability of Yes is read. A large one gets all
of a passage's questions in one call, which costs what a call of the listing annotator does.
"""

import json
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from macgraph.engine.annotating.annotator import (
    LEARNING,
    RESAMPLE_TEMPERATURE,
    RESAMPLES,
    Caution,
    Job,
    is_asked_one_by_one,
)
from macgraph.engine.annotating.doubts import Doubts, find_spurious
from macgraph.engine.annotating.near_matches import Locator
from macgraph.engine.annotating.precedents import Precedent
from macgraph.engine.mentions.spellings import skeleton
from macgraph.models.gateway import Gateway
from macgraph.models.probability import parse_probability
from macgraph.models.replies import UNFINISHED, object_schema, parse_json, parse_object
from macgraph.models.request import Message, Request
from macgraph.rules.prose.condition import Condition
from macgraph.rules.prose.question import Question
from macgraph.state.example import Json, Passage, one_line
from macgraph.state.prompt import Prompt
from macgraph.store.calls import Reply
from macgraph.tasks.spans.runaway_lists import build_early_end
from macgraph.tasks.spans.task import parse_phrases

_PHRASES: Json = {"type": "array", "items": {"type": "string"}}
_LISTING = object_schema(phrases=_PHRASES)
_YES_OR_NO = object_schema(answer={"type": "string", "enum": ["Yes", "No"]})

Value = TypeVar("Value")


@dataclass(eq=False)
class Sheet:
    """A passage, with the phrases in it that are to be asked about."""

    text: str
    phrases: list[str]
    listed: dict[str, list[str]] = field(default_factory=dict)  # by the model, for each question's subject
    doubts: dict[str, Doubts] = field(default_factory=dict)  # about each of those lists
    dropped: int = 0  # phrases that it listed, and that are not in the text
    precedents: dict[str, list[Precedent]] = field(default_factory=dict)  # for each phrase
    failure: str | None = None


class Query(NamedTuple):
    phrase: str  # empty for a question about the whole text
    question: Question | Condition
    precedents: Sequence[Precedent] = ()  # to be shown, with Yes for those that were marked


Dialogue = Generator[Query, float, None]  # gets the probability of Yes for each, and so can skip what is settled


class Asker(Protocol):
    gives_probabilities: bool

    def survey(self, sheets: Sequence[Sheet], questions: Sequence[Question]) -> None:
        """Fill in what the model lists for each sheet."""

    def converse(self, dialogues: Iterable[tuple[Sheet, Dialogue]]) -> None:
        """Answer each dialogue to its end, unless its sheet gets a failure. The sheets have been surveyed."""


def choose_asker(gateway: Gateway, caution: Caution = LEARNING) -> Asker:
    return (OneByOne if is_asked_one_by_one(gateway) else AllAtOnce)(gateway, caution)


def ask_conditions(
    texts: Sequence[tuple[str, Sequence[Condition]]], asker: Asker
) -> list[tuple[dict[Condition, float], str | None]]:
    """For each text, the probability of each of its conditions, and any failure. It takes an asker that gives those."""
    sheets, answers = [Sheet(text, []) for text, _ in texts], [dict[Condition, float]() for _ in texts]

    def talk(conditions: Sequence[Condition], own: dict[Condition, float]) -> Dialogue:
        for condition in conditions:
            own[condition] = yield Query("", condition)

    asker.converse(zip(sheets, map(talk, (conditions for _, conditions in texts), answers), strict=True))
    return [(own, sheet.failure) for own, sheet in zip(answers, sheets, strict=True)]


@dataclass
class _Calls:
    gateway: Gateway
    caution: Caution

    def _ask(self, calls: Sequence[tuple[Sheet, Request, Callable[[Reply, Request], Value]]]) -> list[Value | None]:
        """Each reply's value. One that stays unusable is a failure of its sheet, and never a No."""
        values: list[Value | None] = [None] * len(calls)
        waiting = [(number, 0, False) for number in range(len(calls))]  # each with its sample, and whether it is fresh
        while waiting:
            requests = [_resample(calls[number][1], sample) for number, sample, _ in waiting]
            replies = self.gateway.ask(requests, bypass_cache=[is_fresh for *_, is_fresh in waiting])
            asked, waiting = waiting, []
            for (number, sample, is_fresh), request, reply in zip(asked, requests, replies, strict=True):
                sheet, _, parse = calls[number]
                try:
                    values[number] = parse(reply, request)
                except ValueError as problem:
                    if sample < RESAMPLES and reply.finish not in ("too_long", "refused"):
                        waiting.append((number, sample + 1, is_fresh))
                    elif reply.is_replayed and not (self.caution.replays_failures or is_fresh):
                        waiting.append((number, 0, True))
                    else:
                        sheet.failure = str(problem)
        return values

    def _take_lists(self, lists: dict[Question, list[str]], sheet: Sheet, request: Request) -> None:
        """Note the sheet's own words for what a model listed. In redaction, a list in doubt is then no answer."""
        locator, job, doubts, dropped = Locator(sheet.text), Job(0, Passage(0, sheet.text)), [], 0
        for question, phrases in lists.items():
            found = {phrase: locator.as_written(phrase, job.passage) for phrase in phrases}
            # What a doubted reply found stays, unless that would spare more.
            earlier = [] if question.is_exception else sheet.listed.get(question.subject, [])
            sheet.listed[question.subject] = list(dict.fromkeys(chain(earlier, *found.values())))
            unlocated = [phrase for phrase, own in found.items() if not own]
            dropped += len(unlocated) - len(find_spurious(unlocated, request))
            if self.caution.redacts and not question.is_exception:
                doubt = sheet.doubts.setdefault(question.subject, Doubts([sheet.text]))
                doubts.append(doubt(job, phrases, list(found), replace(request, schema=_LISTING)))
        if problem := next(filter(None, doubts), None):
            raise ValueError(problem)
        sheet.dropped += dropped


class OneByOne(_Calls):
    gives_probabilities = True

    def survey(self, sheets: Sequence[Sheet], questions: Sequence[Question]) -> None:
        listing = {question.subject: question for question in questions if question.lists}
        width = self.gateway.width("annotator")
        for start in range(0, len(sheets), width):  # so that each slot of the server reads its passage once
            some = sheets[start : start + width]
            for subject, question in listing.items():
                self._ask([(s, build_listing(s.text, subject), partial(self._take_listing, s, question)) for s in some])

    def converse(self, dialogues: Iterable[tuple[Sheet, Dialogue]]) -> None:
        started = (
            (sheet, talk, query) for sheet, talk in dialogues if not sheet.failure and (query := next(talk, None))
        )
        lanes: list[tuple[Sheet, Dialogue, Query]] = []
        # Only as many passages as the server has slots are under way, so each stays in its slot until it is done.
        while lanes := [*lanes, *islice(started, self.gateway.width("annotator") - len(lanes))]:
            calls = [(sheet, _build_query(sheet.text, query), _parse_answer) for sheet, _, query in lanes]
            answered = zip(lanes, self._ask(calls), strict=True)
            lanes = [(s, talk, then) for (s, talk, _), p in answered if p is not None and (then := _send(talk, p))]

    def _take_listing(self, sheet: Sheet, question: Question, reply: Reply, request: Request) -> None:
        self._take_lists({question: parse_phrases(parse_json(reply))}, sheet, request)


class AllAtOnce(_Calls):
    gives_probabilities = False

    def survey(self, sheets: Sequence[Sheet], questions: Sequence[Question]) -> None:
        asked = {question.subject: question for question in questions}
        due = [sheet for sheet in sheets if sheet.phrases or any(question.lists for question in questions)]
        self._ask([(s, _build_survey(s, [*asked]), partial(self._take_survey, s, [*asked.values()])) for s in due])

    def converse(self, dialogues: Iterable[tuple[Sheet, Dialogue]]) -> None:
        for sheet, talk in dialogues:
            listed = {subject: set(map(skeleton, phrases)) for subject, phrases in sheet.listed.items()}
            query = None if sheet.failure else next(talk, None)
            while query and isinstance(query.question, Question):
                query = _send(talk, float(skeleton(query.phrase) in listed[query.question.subject]))

    def _take_survey(self, sheet: Sheet, questions: list[Question], reply: Reply, request: Request) -> None:
        given = parse_object(reply)
        if not all(isinstance(given.get(number), list) for number in request.schema["required"]):
            raise ValueError("the reply has no list of phrases for one of the rules")
        self._take_lists({each: parse_phrases(given[str(n)]) for n, each in enumerate(questions, 1)}, sheet, request)


def _send(talk: Dialogue, probability: float) -> Query | None:
    try:
        return talk.send(probability)
    except StopIteration:
        return None


@cache
def _read_prompt(name: str) -> Prompt:
    return Prompt(Path(__file__).with_name(f"{name}.prompt").read_text(encoding="utf-8"))


def build_question(text: str, question: str) -> Request:
    messages = _read_prompt("question").render(text=text, question=question)
    return Request("annotator", messages, None, 1, wants_probability=True)


def _build_query(text: str, query: Query) -> Request:
    request = build_question(text, query.question.about(one_line(query.phrase)))
    shown: list[Message] = []
    for phrase, context, label in query.precedents:
        asked = build_question(context, query.question.about(phrase)).messages[-1]
        shown += [asked, ("assistant", "No" if label is None else "Yes")]
    return replace(request, messages=[*request.messages[:-1], *shown, request.messages[-1]])


def build_listing(text: str, subject: str) -> Request:
    messages = _read_prompt("listing").render(text=text, kind=subject)
    max_tokens, early_end = 128 + len(text.encode()), build_early_end(text)
    return Request("annotator", messages, _LISTING, max_tokens, early_end=early_end)


def _build_survey(sheet: Sheet, subjects: list[str]) -> Request:
    kinds = "\n".join(f"{number}. {subject}" for number, subject in enumerate(subjects, 1))
    known = {each.phrase: each.label is not None for own in sheet.precedents.values() for each in own}
    for heading, is_marked in (("were of some kind", True), ("were of none", False)):
        if like := [phrase for phrase in known if known[phrase] == is_marked]:
            kinds += f"\nIn labelled texts, these {heading}: {json.dumps(like, ensure_ascii=False)}"
    phrases = json.dumps(list(dict.fromkeys(sheet.phrases)), ensure_ascii=False)
    messages = _read_prompt("survey").render(kinds=kinds, phrases=phrases, text=sheet.text)
    schema = object_schema(**{str(number): _PHRASES for number in range(1, len(subjects) + 1)})
    return Request("annotator", messages, schema, 128 + 16 * len(subjects) + 2 * len(sheet.text.encode()))


def _resample(request: Request, sample: int) -> Request:
    if sample and request.wants_probability:  # the model began with other words, so it is held to a schema
        request = replace(request, schema=_YES_OR_NO, max_tokens=32, wants_probability=False)
    return replace(request, sample=sample, temperature=RESAMPLE_TEMPERATURE) if sample else request


def _parse_answer(reply: Reply, request: Request) -> float:
    if reply.finish in ("too_long", "refused"):
        raise ValueError(UNFINISHED[reply.finish])
    if not request.wants_probability:
        reply = replace(reply, text=str(parse_object(reply).get("answer")))
    return parse_probability(reply)
