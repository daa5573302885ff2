"""Tags on tokens, such as B-PER, as spans of a text."""

import re
from collections.abc import Sequence
from itertools import accumulate

from macgraph.documents.records.record import Fields

_PREFIXED = re.compile(r"([BIESLU])(?:[-_](.+))?", re.DOTALL | re.IGNORECASE)


def are_tags(values: object) -> bool:
    """Whether a list is tags of tokens, and not classes or parts of speech."""
    if not isinstance(values, list | tuple) or len(values) < 2 or not all(isinstance(each, str) for each in values):
        return False
    return all(each in ("O", "o") or (len(each) > 2 and _PREFIXED.fullmatch(each)) for each in values)


def join_tokens(words: Sequence[str], text: str | None, spaced: Sequence[bool] | None = None) -> tuple[str, list[int]]:
    """The text and where each token starts: in the given text if they all stand there, and else joined."""
    starts, at = [], 0
    for word in words if text else ():
        while text and not text.startswith(word, at) and text[at : at + 1].isspace():
            at += 1
        if text and text.startswith(word, at):
            starts.append(at)
            at += len(word)
    if text and len(starts) == len(words):
        return text, starts
    pieces = [word + " " * gap for word, gap in zip(words, spaced or [True] * (len(words) - 1) + [False], strict=False)]
    return "".join(pieces), list(accumulate(map(len, pieces), initial=0))[:-1]


def decode_tags(words: Sequence[str], tags: Sequence[str], starts: Sequence[int]) -> list[Fields]:
    """An I tag that continues nothing starts a span, as in IOB1. A tag with no prefix is taken for an I tag."""
    spans: list[Fields] = []
    is_open = False
    for word, tag, start in zip(words, tags, starts, strict=True):
        prefix, label = (found[1].upper(), found[2] or "") if (found := _PREFIXED.fullmatch(tag)) else ("I", tag)
        if tag in ("O", "o"):
            is_open = False
            continue
        if word.strip() and prefix in "IEL" and is_open and spans[-1]["label"] == label:
            spans[-1]["end"] = start + len(word)
        elif word.strip():
            spans.append({"start": start, "end": start + len(word), "label": label})
        is_open = prefix in "BI" and bool(word.strip() or (is_open and prefix == "I"))
    return spans
