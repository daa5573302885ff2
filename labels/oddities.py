"""What is odd about examples that were read as they are."""

import unicodedata
from collections import Counter
from itertools import zip_longest

from macgraph.documents.records.record import ReadContext
from macgraph.state.example import Example, Span, fold


def note_oddities(examples: list[Example], reading: ReadContext) -> None:
    ids = Counter(example.id for example in examples)
    texts: set[str] = set()
    spellings: dict[str, str] = {}
    for example in examples:
        text, labels = fold(example.text), [example.label or "", *(span.label for span in example.spans)]
        offered = {tool["name"] for tool in example.tools or ()}
        lookalikes = sum(spellings.setdefault(_fold_label(label), label) != label for label in labels)
        repeats = len(example.spans) - len({(span.start, span.end) for span in example.spans})
        for what, count in {
            "record(s) share an id, and count as parts of one document": ids[example.id] > 1,
            "record(s) repeat an earlier text, apart from letter case and spacing": text in texts,
            "record(s) have no text": not text,
            "label(s) look like another, but are kept apart": lookalikes,
            "span(s) overlap another": _count_overlaps(example.spans),
            "span(s) repeat another's offsets under another label": repeats,
            "span(s) cut a word in two; check the offsets": sum(_cuts_a_word(s, example.text) for s in example.spans),
            "call(s) name a function that is not offered": sum(c["name"] not in offered for c in example.calls or ()),
        }.items():
            reading.note(what, f"id {example.id}", count)
        texts.add(text)


def _fold_label(label: str) -> str:
    return fold(unicodedata.normalize("NFKC", label)).removesuffix(".0").removesuffix(".")


def _count_overlaps(spans: tuple[Span, ...]) -> int:
    count = reached = 0
    for span, following in zip_longest(spans, spans[1:]):
        count += span.start < reached or (following is not None and following.start < span.end)
        reached = max(reached, span.end)
    return count


def _cuts_a_word(span: Span, text: str) -> bool:
    pairs = (text[at - 1 : at + 1] for at in (span.start, span.end) if at)
    return any(len(pair) == 2 and pair.isascii() and pair.isalpha() for pair in pairs)
