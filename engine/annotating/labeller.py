"""Typed spans. Labels are asked for after the spans are found, so asking changes no span and no score."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from macgraph.engine.annotating.annotator import Answers
from macgraph.models.gateway import Gateway
from macgraph.models.replies import object_schema, parse_json
from macgraph.models.request import Request
from macgraph.state.example import Example, Range, Span
from macgraph.state.prompt import Prompt
from macgraph.store.calls import Reply

PHRASES_PER_CALL, CONTEXT_CHARS = 12, 40

_Phrases = dict[str, Range]  # each with its first place


def label_spans(examples: Sequence[Example], answers: Answers, labels: list[str], gateway: Gateway | None) -> Answers:
    """Ask the model, if there is one, for the label of each span that its rule gave none."""
    answered = [example for example in examples if example.id in answers.found]
    asked = [(e, group) for e in answered if gateway for group in _group_unlabelled(e, answers.found[e.id]["spans"])]
    requests = [_build_request(example, group, labels) for example, group in asked]
    replies = gateway.ask(requests) if gateway else []
    chosen: dict[tuple[str, str], str] = {}
    result = Answers(failures=dict(answers.failures))
    for (example, group), request, reply in zip(asked, requests, replies, strict=True):
        if gateway and reply.is_replayed and not _is_usable(reply, group, labels):
            [reply] = gateway.ask([request], bypass_cache=[True])
        try:
            chosen.update(zip(((example.id, p) for p in group), _parse_labels(reply, group, labels), strict=True))
        except ValueError as problem:
            result.failures[example.id] = f"asked for labels, {problem}"
    for example in (example for example in answered if example.id not in result.failures):
        answer = answers.found[example.id]
        spans = [
            span._replace(label=span.label or chosen.get((example.id, example.text[span.start : span.end]), ""))
            for span in answer["spans"]
        ]
        result.found[example.id] = answer | {"spans": spans, "is_typed": True}
    return result


def _group_unlabelled(example: Example, spans: list[Span]) -> Iterator[_Phrases]:
    phrases: _Phrases = {}
    for span in (span for span in spans if not span.label):
        phrases.setdefault(example.text[span.start : span.end], span.place)
    waiting = iter(phrases.items())
    while group := dict(islice(waiting, PHRASES_PER_CALL)):
        yield group


def _build_request(example: Example, phrases: _Phrases, labels: list[str]) -> Request:
    lines = [
        " ".join(f'{n}. "{phrase}" in: {example.text[max(0, start - CONTEXT_CHARS) : end + CONTEXT_CHARS]}'.split())
        for n, (phrase, (start, end)) in enumerate(phrases.items(), 1)
    ]
    schema = object_schema(**{str(n): {"type": "string", "enum": labels} for n in range(1, len(phrases) + 1)})
    prompt = Prompt(Path(__file__).with_name("labeller.prompt").read_text(encoding="utf-8"))
    max_tokens = 32 + len(phrases) * (8 + max(len(label.encode()) for label in labels))
    return Request("annotator", prompt.render(labels=", ".join(labels), phrases="\n".join(lines)), schema, max_tokens)


def _is_usable(reply: Reply, phrases: _Phrases, labels: list[str]) -> bool:
    try:
        return bool(_parse_labels(reply, phrases, labels))
    except ValueError:
        return False


def _parse_labels(reply: Reply, phrases: _Phrases, labels: list[str]) -> list[str]:
    given = parse_json(reply)
    found = [given.get(str(n)) if isinstance(given, dict) else None for n in range(1, len(phrases) + 1)]
    if not all(label in labels for label in found):
        raise ValueError("the model left a phrase without a known one")
    return [str(label) for label in found]
