"""Find private phrases. The model lists them, and they are grounded to offsets."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NotRequired, TypedDict

from macgraph.documents.view import View
from macgraph.models.replies import object_schema
from macgraph.state.example import Example, Json, Passage, Range, Span, Tool
from macgraph.state.rules import parse_example
from macgraph.state.settings import Chunking
from macgraph.state.tries import Counts
from macgraph.tasks.protocol import Match
from macgraph.tasks.spans import metrics as span_metrics
from macgraph.tasks.spans.chunking import chunk_text
from macgraph.tasks.spans.errors import FALSE_ALARM, MISSED, build_span_mistake, build_span_policy
from macgraph.tasks.spans.grounding import TextIndex, build_container_finder
from macgraph.tasks.spans.runaway_lists import is_exhausted
from macgraph.tasks.wording import read_wording

SMALLEST_TO_HALVE = 400
DEMONSTRATION_CHARS = 400

_Replies = Sequence[tuple[Passage, list[str]]]


class SpanAnswer(TypedDict):
    spans: list[Span]  # in order. After a trip through JSON, each is a list of its fields.
    dropped: int  # phrases that a model named, and that were not in the text
    is_typed: NotRequired[bool]  # every span was to get a label, so labels are shown and scored


class SpanTask:
    """The task of marking phrases. An answer is a SpanAnswer."""

    def __init__(self, beta: float, chunking: Chunking, variant: str | None = None) -> None:
        self.metric, self.errors = f"F{beta:g}", build_span_policy(beta, variant == "questions")
        self.wording: Mapping[str, str] = read_wording(__file__, variant)
        self._beta, self._chunking = beta, chunking
        self._score = partial(span_metrics.f_beta, beta=beta)

    def protect(self, max_leak: float | None) -> None:
        """Score by protection, and not by exact phrases alone."""
        self.metric, self._score = "protection", partial(span_metrics.protection, beta=self._beta, max_leak=max_leak)

    def passages(self, text: str, tools: list[Tool] | None = None) -> list[Passage]:
        return chunk_text(text, self._chunking.size, self._chunking.overlap)

    def halves(self, passage: Passage) -> list[Passage]:
        """Smaller pieces of a passage that was too much for the model; none if it is too short to cut."""
        if len(passage.text) < SMALLEST_TO_HALVE:
            return []
        size = len(passage.text) * 2 // 3
        pieces = chunk_text(passage.text, size, min(self._chunking.overlap, size // 4))
        return [Passage(passage.start + piece.start, piece.text) for piece in pieces]

    def schema(self, passage: Passage, capped: bool) -> Json:
        phrases: Json = {"type": "array", "items": {"type": "string"}}
        if capped:
            # Small models can repeat a phrase until they are cut off. The cap ends that with the reply still whole.
            phrases["maxItems"] = 4 * max(2, len(passage.text) // 56)
        return object_schema(phrases=phrases)

    def reply_tokens(self, passage: Passage) -> int:
        return 128 + len(passage.text.encode())

    def parse(self, reply: Json, passage: Passage, schema: Json) -> list[str]:
        phrases = parse_phrases(reply)
        is_full = len(phrases) == schema["properties"]["phrases"].get("maxItems")
        if is_full and not is_exhausted(phrases, View(passage.text).text):
            raise ValueError("the list was full, so it may lack phrases")
        return list(dict.fromkeys(phrases))

    def demonstrations(self, example: Example) -> list[tuple[str, str]]:
        shown, start = [], 0
        for passage in chunk_text(example.text, DEMONSTRATION_CHARS, overlap=0):
            # A cut inside a span moves to the span's end, so that no example teaches half a phrase.
            end, phrases = passage.end, []
            for span in example.spans:
                if start <= span.start < end:
                    end = max(end, span.end)
                    phrases.append(example.text[span.start : span.end])
            if text := example.text[start:end].strip():
                shown.append((text, _format_reply(phrases)))
            start = max(start, end)
        return shown

    def demonstration_of(self, example: str) -> tuple[str, str]:
        text, phrases = parse_example(example)
        return text, _format_reply(phrases)

    def ground(self, text: str, replies: _Replies) -> SpanAnswer:
        view = View(text)
        places, dropped = locate_phrases(view, replies)
        return {"spans": map_to_source(view, [Span(*place) for place in places]), "dropped": dropped}

    def present(self, text: str, answer: SpanAnswer) -> Json:
        return [present_span(text, Span(*span), answer.get("is_typed", False)) for span in answer["spans"]]

    def match(self, example: Example, answer: SpanAnswer, context_chars: int = 0) -> Match:
        predicted = {(span[0], span[1]) for span in answer["spans"]}
        gold = {(span.start, span.end): span.label for span in reversed(example.spans)}
        wanted, got = ({example.text[s:e]: (s, e) for s, e in sorted(side)} for side in (gold, predicted))
        errors = [
            build_span_mistake(kind, example, place, gold.get(place, ""), context_chars)
            for kind, these, others in ((MISSED, wanted, got), (FALSE_ALARM, got, wanted))
            for phrase, place in these.items()
            if phrase not in others
        ]
        counts = span_metrics.count(example, predicted, answer["dropped"])
        if answer.get("is_typed"):
            counts |= span_metrics.count_labels(example, answer["spans"])
        return Match(counts, errors)

    def score(self, counts: Counts) -> float:
        return self._score(counts)

    def report(self, counts: Counts) -> dict[str, Json]:
        return span_metrics.report(counts, self._beta)


def _format_reply(phrases: list[str]) -> str:
    return json.dumps({"phrases": list(dict.fromkeys(phrases))}, ensure_ascii=False)


def parse_phrases(reply: Json) -> list[str]:
    if isinstance(reply, dict):
        lists = [value for key, value in reply.items() if "phrases" in key.lower()]
        reply = lists[0] if len(lists) == 1 else None
    if not isinstance(reply, list) or not all(type(phrase) in (str, int) for phrase in reply):
        raise ValueError('the reply has no list of "phrases"')
    return [str(phrase) for phrase in reply]


def present_span(text: str, span: Span, with_label: bool) -> dict[str, Json]:
    details = {"rule": span.rule, "label": with_label and span.label, "confidence": span.confidence}
    shown = {"start": span.start, "end": span.end, "text": text[span.start : span.end]}
    return shown | {name: value for name, value in details.items() if value}


def map_to_source(view: View, spans: list[Span]) -> list[Span]:
    """Spans in the view's offsets as spans of its source, in order."""
    mapped = spans if view.is_plain else {(p := view.to_source(*span.place)): span.at(*p) for span in spans}.values()
    return sorted(mapped)


def locate_phrases(view: View, replies: _Replies) -> tuple[set[Range], int]:
    """Where a model's phrases stand in the view, and how many stand nowhere."""
    index = TextIndex(view.text)
    named = {phrase for _, phrases in replies for phrase in phrases}
    places = {phrase: index.find(phrase) or index.find(View(phrase).text) for phrase in named}
    dropped = sum(not found for found in places.values())
    container = build_container_finder(place for found in places.values() for place in found)
    spans: set[Range] = set()
    for passage, phrases in replies:
        for phrase in phrases:
            # "1998" inside "May 1998" is not marked again, unless that is the only place where it stands.
            alone = [place for place in places[phrase] if not container(place)]
            spans.update(alone or (p for p in places[phrase] if _covers(passage, view.to_source(*container(p) or p))))
    return spans, dropped


def _covers(passage: Passage, place: Range) -> bool:
    """Whether a range is whole in a passage. A phrase that a seam cut short was seen whole by the next."""
    return passage.start <= place[0] and place[1] <= passage.end
