"""Find private phrases. The model lists them, and they are grounded to offsets."""

import json
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import filterfalse

from macgraph.formats.documents.view import View
from macgraph.models.replies import object_schema
from macgraph.models.request import EarlyEnd
from macgraph.rules.pattern.marking import PatternMarks
from macgraph.rules.ranges import covered_by
from macgraph.state.example import Example, Json, Passage, Range, Tool
from macgraph.state.learn import Counts, Mistake
from macgraph.state.rules import marked_parts
from macgraph.state.settings import Chunking
from macgraph.tasks.protocol import FALSE_ALARM, MISSED, UNLABELLED, Match
from macgraph.tasks.span_wording import CLUSTER_WORDING, ERROR_KINDS, WORDING
from macgraph.tasks.spans import metrics as span_metrics
from macgraph.tasks.spans.chunking import chunk
from macgraph.tasks.spans.grounding import TextIndex, container_finder
from macgraph.tasks.spans.runaway_lists import end_when_idle, has_run_dry
from macgraph.tasks.spans.shapes import shape_of

SMALLEST_TO_HALVE = 400
DEMONSTRATION_CHARS = 400
LONGEST_PHRASE_SHOWN = 100

_Replies = Sequence[tuple[Passage, list[str]]]


class SpanTask:
    """An answer is {"spans": [[start, end], ...], "rules": [...], "dropped": N}.

    "rules" names the pattern behind each span, if one is. "dropped" counts phrases that were not in the text. A typed
    answer also has "labels".
    """

    wording: Mapping[str, str] = WORDING
    cluster_wording: Mapping[str, str] = CLUSTER_WORDING
    marks_spans = True
    error_kinds: Mapping[str, str] = ERROR_KINDS

    def __init__(self, beta: float, chunking: Chunking) -> None:
        self.metric = f"F{beta:g}"
        self._beta, self._chunking = beta, chunking

    def passages(self, text: str, tools: list[Tool] | None = None) -> list[Passage]:
        return chunk(text, self._chunking.size, self._chunking.overlap)

    def halves(self, passage: Passage) -> list[Passage]:
        if len(passage.text) < SMALLEST_TO_HALVE:
            return []
        size = len(passage.text) * 2 // 3
        pieces = chunk(passage.text, size, min(self._chunking.overlap, size // 4))
        return [Passage(passage.start + piece.start, piece.text) for piece in pieces]

    def schema(self, passage: Passage, capped: bool) -> Json:
        phrases: Json = {"type": "array", "items": {"type": "string"}}
        if capped:
            # Small models can repeat a phrase until they are cut off. The cap ends that with the reply still whole.
            phrases["maxItems"] = 4 * max(2, len(passage.text) // 56)
        return object_schema(phrases=phrases)

    def reply_tokens(self, passage: Passage) -> int:
        return 128 + len(passage.text.encode())

    def early_end(self, passage: Passage) -> EarlyEnd | None:
        return end_when_idle(View(passage.text).text)

    def parse(self, reply: Json, passage: Passage, schema: Json) -> list[str]:
        phrases = phrases_in(reply)
        if len(phrases) == schema["properties"]["phrases"].get("maxItems") and not has_run_dry(
            phrases, View(passage.text).text
        ):
            raise ValueError("the list was full, so it may lack phrases")
        return list(dict.fromkeys(phrases))

    def demonstrations(self, example: Example) -> list[tuple[str, str]]:
        shown, start = [], 0
        for passage in chunk(example.text, DEMONSTRATION_CHARS, overlap=0):
            # A cut inside a span moves to the span's end, so that no example teaches half a phrase.
            end, phrases = passage.end, []
            for span in example.spans:
                if start <= span.start < end:
                    end = max(end, span.end)
                    phrases.append(example.text[span.start : span.end])
            if text := example.text[start:end].strip():
                shown.append((text, _reply_listing(phrases)))
            start = max(start, end)
        return shown

    def demonstration_of(self, example: str) -> tuple[str, str]:
        text, phrases = marked_parts(example)
        return text, _reply_listing(phrases)

    def ground(self, text: str, replies: _Replies, marks: PatternMarks | None, ignored: Sequence[str]) -> Json:
        marks = marks or PatternMarks(View(text))
        view, named = marks.view, marks.named
        if not view.is_plain:
            named = {view.to_source(*place): rule for place, rule in named.items()}
        ordered, dropped = sorted(named), 0
        if replies:
            spans, dropped = _places_of(view, replies, ignored)
            is_taken = covered_by([*named, *(view.to_source(*place) for place in marks.excepted)])
            ordered = sorted([*named, *filterfalse(is_taken, spans)])
        return {"spans": list(map(list, ordered)), "rules": list(map(named.get, ordered)), "dropped": dropped}

    def present(self, text: str, answer: Json) -> Json:
        spans = [
            {"start": start, "end": end, "text": text[start:end]} | ({"rule": rule} if rule else {})
            for (start, end), rule in zip(answer["spans"], answer["rules"], strict=True)
        ]
        for span, label in zip(spans, answer.get("labels", ()), strict=False):
            span |= {"label": label} if label else {}
        return spans

    def match(self, example: Example, answer: Json, context_chars: int = 0) -> Match:
        predicted = {(start, end) for start, end in answer["spans"]}
        gold = {(span.start, span.end): span.label for span in reversed(example.spans)}
        wanted, got = ({example.text[s:e]: (s, e) for s, e in sorted(side)} for side in (gold, predicted))
        errors = [
            _mistake(kind, example, place, gold.get(place, ""), context_chars)
            for kind, these, others in ((MISSED, wanted, got), (FALSE_ALARM, got, wanted))
            for phrase, place in these.items()
            if phrase not in others
        ]
        counts = span_metrics.count(example, predicted, answer["dropped"])
        if "labels" in answer:
            counts |= span_metrics.count_labels(example, answer["spans"], answer["labels"])
        return Match(counts, errors)

    def score(self, counts: Counts) -> float:
        return span_metrics.f_beta(counts, self._beta)

    def cost(self, kind: str, counts: Counts) -> float:
        reached = self.score(counts) / 100
        return 1 + self._beta**2 - reached if kind == MISSED else reached

    def report(self, counts: Counts) -> dict[str, Json]:
        return span_metrics.report(counts, self._beta)


def _reply_listing(phrases: list[str]) -> str:
    return json.dumps({"phrases": list(dict.fromkeys(phrases))}, ensure_ascii=False)


def phrases_in(reply: Json) -> list[str]:
    if isinstance(reply, dict):
        lists = [value for key, value in reply.items() if "phrases" in key.lower()]
        reply = lists[0] if len(lists) == 1 else None
    if not isinstance(reply, list) or not all(type(phrase) in (str, int) for phrase in reply):
        raise ValueError('the reply has no list of "phrases"')
    return [str(phrase) for phrase in reply]


def _places_of(view: View, replies: _Replies, ignored: Sequence[str]) -> tuple[set[Range], int]:
    index = TextIndex(view.text)
    named = {phrase for _, phrases in replies for phrase in phrases}
    places = {phrase: index.find(phrase) or index.find(View(phrase).text) for phrase in named}
    dropped = sum(not found for found in places.values())
    places = {
        phrase: [view.to_source(*p) for p in found if shape_of(view.text[slice(*p)]) not in ignored]
        for phrase, found in places.items()
    }
    container = container_finder(place for found in places.values() for place in found)
    spans: set[Range] = set()
    for passage, phrases in replies:
        for phrase in phrases:
            # "1998" inside "May 1998" is not marked again, unless that is the only place where it stands.
            alone = [place for place in places[phrase] if not container(place)]
            spans.update(alone or (p for p in places[phrase] if _holds(passage, container(p) or p)))
    return spans, dropped


def _holds(passage: Passage, place: Range) -> bool:
    """False for a phrase that a seam cut short, which the next passage saw whole."""
    return passage.start <= place[0] and place[1] <= passage.end


def _mistake(kind: str, example: Example, place: Range, label: str, context_chars: int) -> Mistake:
    start, end = place
    phrase = example.text[start:end]
    shown = phrase if len(phrase) <= LONGEST_PHRASE_SHOWN else phrase[:LONGEST_PHRASE_SHOWN] + "…"
    before, after = example.text[max(0, start - context_chars) : start], example.text[end : end + context_chars]
    if start > context_chars:
        before = before.split(" ", 1)[-1]
    if end + context_chars < len(example.text):
        after = after.rsplit(" ", 1)[0]
    context = " ".join(f"{before}_{after}".split())
    return Mistake(kind=kind, group=label or _shape(phrase), example=example.id, phrase=shown, context=context)


def _shape(phrase: str) -> str:
    """Stands in for a label: the kinds of the first and last characters, which tell a name from a date or a sum."""
    return UNLABELLED + unicodedata.category(phrase[0]) + unicodedata.category(phrase[-1])
