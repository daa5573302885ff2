"""Labels that look wrong, or that disagree with other labels."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from macgraph.labels.marks import is_inside_word
from macgraph.rules.pattern.row import Texts
from macgraph.state.example import Example, fold
from macgraph.tasks.whole_text import abbreviate

LONGEST_PHRASE = 8  # in tokens

Words = tuple[str, ...]


@dataclass(frozen=True)
class Doubt:
    phrase: str
    why: str
    examples: list[str]  # where the less usual choice was made


@dataclass
class _Uses:
    phrase: str = ""
    by_label: defaultdict[str | None, list[str]] = field(default_factory=lambda: defaultdict(list))  # None: unlabelled


def find_doubtful_labels(examples: Sequence[Example]) -> list[Doubt]:
    """Find suspect labels, the likeliest mistakes first: a choice made once against one made many times."""
    texts = Texts([example.text for example in examples])
    uses: defaultdict[Words, _Uses] = defaultdict(_Uses)
    classed: defaultdict[str, _Uses] = defaultdict(_Uses)
    labelled = bytearray(len(texts.row.words))
    doubts = []
    for number, example in enumerate(examples):
        if example.label is not None:
            use = classed[fold(example.text)]
            use.phrase = abbreviate(example.text)
            use.by_label[example.label].append(example.id)
        for span in example.spans:
            phrase = example.text[span.start : span.end]
            if stretch := texts.stretch_of(number, (span.start, span.end)):
                first, stop = stretch[0], sum(stretch)
                labelled[first:stop] = b"\1" * stretch[1]
                use = uses[tuple(texts.row.words[first:stop])]
                use.phrase = phrase
                use.by_label[span.label].append(example.id)
            elif any(is_inside_word(example.text, at) for at in (span.start, span.end)):
                doubts.append(Doubt(phrase, "starts or ends inside a word", [example.id]))
    for number, example in enumerate(examples):
        for words in _iter_unlabelled(texts, labelled, number):
            if words in uses:
                uses[words].by_label[None].append(example.id)
    disputed = [use for use in (*uses.values(), *classed.values()) if len(use.by_label) > 1]
    return doubts + [_describe_conflict(use) for use in sorted(disputed, key=_majority_share, reverse=True)]


def _iter_unlabelled(texts: Texts, labelled: bytearray, text: int) -> Iterator[Words]:
    end = texts.firsts[text + 1]
    for first in range(texts.firsts[text], end):
        for last in range(first, min(end, first + LONGEST_PHRASE)):
            if labelled[last]:
                break
            yield tuple(texts.row.words[first : last + 1])


def _majority_share(use: _Uses) -> float:
    counts = [len(places) for places in use.by_label.values()]
    return max(counts) / sum(counts)


def _describe_conflict(use: _Uses) -> Doubt:
    ranked = Counter({label: len(places) for label, places in use.by_label.items()}).most_common()
    said = [f"{'not labelled' if label is None else f'labelled {label}'.strip()} {n} time(s)" for label, n in ranked]
    unusual = [name for label, _ in ranked[1:] for name in use.by_label[label]]
    return Doubt(use.phrase, ", ".join(said), list(dict.fromkeys(unusual)))
