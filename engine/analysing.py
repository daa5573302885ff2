"""From documents to the spans that are to go from them."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate, starmap

from macgraph.documents.document import Document, UnreadableError, read_text
from macgraph.documents.limits import LONGEST_TO_REDACT
from macgraph.documents.opaque import explain_unreadable, find_blobs
from macgraph.documents.records.record import replace_surrogates
from macgraph.documents.view import View
from macgraph.engine.engine import Engine
from macgraph.engine.mentions.finding import derive_known_terms, mark_terms, merge_mentions
from macgraph.engine.mentions.names import PERSON, derive_name_terms
from macgraph.engine.mentions.value_lists import ValueLists
from macgraph.engine.treatments.rewriting import redact_text
from macgraph.rules.ranges import covered_by, touched_by
from macgraph.state.errors import InputError, ModelError
from macgraph.state.example import Example, Span
from macgraph.tasks.spans.task import SpanAnswer

# These stand where a span names its rule.
UNREAD, AUTHOR = "unread", "author"

APART = "\n\n" + "#" * 40 + "\n\n"  # too wide a gap for a phrase to be found across it


def analyse(engine: Engine, documents: Sequence[Document]) -> list[list[Span]]:
    """The spans of each document's `text`. Raises an error if any document cannot be read or gets no answer."""
    check_redacts(engine)
    examples = []
    for number, document in enumerate(documents, 1):
        try:
            examples.append(prepare(document, str(number), str(number)))
        except UnreadableError as cause:
            raise InputError(f"Text {number} cannot be redacted: {cause}.") from None
    found = []
    for document, example, result in zip(documents, examples, engine.answer(examples, redacts=True), strict=True):
        if result.failure:
            raise ModelError(f"Text {example.id} got no answer: {result.failure}.")
        found.append(complete(engine, document, example, result.answer))
    return found


def read_texts(texts: Sequence[str]) -> list[Document]:
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise InputError(f"Text {number} is a {type(text).__name__}; give a string.")
        if len(text) > LONGEST_TO_REDACT:
            raise InputError(f"Text {number} has over {LONGEST_TO_REDACT:,} characters; split it.")
    return list(map(read_text, texts))


def check_redacts(engine: Engine) -> None:
    if not engine.marks_spans:
        raise InputError(f'Rules for the "{engine.stored.task}" task mark no phrases to redact; leave out --redact.')


def prepare(document: Document, name: str, origin: str | None) -> Example:
    """What the rules are to read. A file in Base64 is blanked out, and is a span already. Raises UnreadableError."""
    if problem := explain_unreadable(text := replace_surrogates(document.text)):
        raise UnreadableError(problem)
    if blobs := tuple(Span(start, end, rule=UNREAD) for start, end in find_blobs(text)):
        text = redact_text(text, blobs, lambda blob, *_: " " * len(blob))
    return Example(name, text, blobs, origin, cells=document.cells)


def complete(engine: Engine, document: Document, prepared: Example, answer: SpanAnswer) -> list[Span]:
    """The rules' spans, with what goes whatever they say."""
    spans = list(starmap(Span, answer["spans"]))
    if document.authors or document.owners:
        spans = _add_people(document, spans, View(prepared.text), engine.lists)
    return sorted([*spans, *prepared.spans]) if prepared.spans else spans


def add_known(
    engine: Engine, texts: Sequence[str], found: list[list[Span]], known: Mapping[str, str]
) -> list[list[Span]]:
    """For one conversation: mark in every text the `known` values, given with their labels, and all that any shows."""
    shown = {
        text[span.start : span.end]: span.label
        for text, spans in (zip(texts, found, strict=True) if len(texts) > 1 else ())
        for span in spans
        if span.rule != UNREAD
    }
    # They are searched as one text, so that the time grows with their length and not with its square.
    starts, view = [*accumulate((len(text) + len(APART) for text in texts), initial=0)], View(APART.join(texts))
    joined = [
        span.at(span.start + at, span.end + at) for at, spans in zip(starts, found, strict=False) for span in spans
    ]
    excepted = engine.lists.find_spared(view, joined)
    parted: list[list[Span]] = [[] for _ in texts]
    for span in mark_terms(joined, derive_known_terms({**known, **shown}), view, excepted):
        number = bisect_right(starts, span.start) - 1
        parted[number].append(span.at(span.start - starts[number], span.end - starts[number]))
    return parted


def _add_people(document: Document, spans: list[Span], view: View, lists: ValueLists) -> list[Span]:
    """Authors go, and so does whoever is named beside a marked address."""
    places = document.locate_pieces({*document.authors, *(piece for pair in document.owners for piece in pair)})
    is_marked, spared = touched_by(spans), lists.find_spared(view, spans)
    is_spared = covered_by(view.to_source(*place) for place in spared)
    people = [(name, "") for name in document.authors]
    people += [(name, address.text) for name, address in document.owners if any(map(is_marked, places[address]))]
    person = Span(0, 0, PERSON, AUTHOR)
    named = [person.at(*place) for name, _ in people for place in places[name] if not is_spared(place)]
    terms = {term: person for name, address in people for term in derive_name_terms(name.text, address)}
    return mark_terms(merge_mentions(spans, named, view.source), terms, view, spared)
