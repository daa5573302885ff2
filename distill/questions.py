"""A teacher's calls in a run that asked questions, as the calls that a small student will get."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from macgraph.engine.annotating.askers import build_listing, build_question
from macgraph.models.probability import parse_probability
from macgraph.models.replies import parse_json, parse_object
from macgraph.models.request import Request
from macgraph.rules.prose.question import Question
from macgraph.state.example import one_line
from macgraph.store.calls import Reply
from macgraph.tasks.spans.task import parse_phrases

SURE = 0.8  # either way. No label says whether a phrase fits a sentence, so this stands for success.

_QUESTION = re.compile(r"Text: (.*)\n\n(Is [^\n]*)", re.DOTALL)
_LISTING = re.compile(r"Text: (.*)\n\nList: [^\n]*", re.DOTALL)
_SURVEY = re.compile(r"Candidates: ([^\n]*)\nText: (.*)", re.DOTALL)
_KIND = re.compile(r"^(\d+)\. (.*)$", re.MULTILINE)


class Lesson(NamedTuple):
    passage: str
    request: Request
    reply: Reply
    succeeded: bool


def list_lessons(request: Request, reply: Reply) -> list[Lesson] | None:
    """None for a call of the listing annotator, and empty for a reply that is unusable."""
    last = request.messages[-1][1]
    with suppress(ValueError):
        if asked := _QUESTION.fullmatch(last):
            sure = parse_probability(reply)
            answer = replace(reply, text="Yes" if sure >= 0.5 else "No")
            return [Lesson(asked[1], build_question(*asked.groups()), answer, max(sure, 1 - sure) >= SURE)]
        if asked := _LISTING.fullmatch(last):
            return [
                Lesson(asked[1], request, reply, all(each in asked[1] for each in parse_phrases(parse_json(reply))))
            ]
        if asked := _SURVEY.fullmatch(last):
            return list(_divide_survey(asked[2], json.loads(asked[1]), request, reply))
        return None
    return []


def _divide_survey(passage: str, candidates: list[str], request: Request, reply: Reply) -> Iterator[Lesson]:
    """A large model answered all at once what a small one is asked one by one."""
    lists = parse_object(reply)
    for number, subject in _KIND.findall(request.messages[0][1]):
        listed = parse_phrases(lists.get(number))
        answer = Reply(json.dumps({"phrases": listed}, ensure_ascii=False), "stop", 0, 0)
        yield Lesson(passage, build_listing(passage, subject), answer, all(each in passage for each in listed))
        for phrase in dict.fromkeys([*candidates, *listed]):
            is_clear = phrase in passage and not any(e != phrase and (e in phrase or phrase in e) for e in listed)
            verdict = Reply("Yes" if phrase in listed else "No", "stop", 0, 0)
            yield Lesson(passage, build_question(passage, Question(subject).about(one_line(phrase))), verdict, is_clear)
