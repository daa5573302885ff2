"""Tell when a small model has nothing left to list. It then goes on, with phrases that it repeats or invents."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from macgraph.models.request import EarlyEnd
from macgraph.state.example import Json
from macgraph.tasks.spans.grounding import TextIndex

IDLE_PHRASES = 8  # so many in a row end a list that is still being written
REPEATS_AT_THE_END = 3

_DECODER = json.JSONDecoder(strict=False)
_OPENING = re.compile(r'\s*\{\s*"phrases"\s*:\s*\[\s*(?=")')
_COMMA = re.compile(r'\s*,\s*(?=")')


def is_exhausted(phrases: list[str], text: str) -> bool:
    """Whether a list that filled its cap ends on inventions, or on a phrase that the text holds less often."""
    index = TextIndex(text)
    invents = not any(map(index.find, phrases[-2:]))
    return invents or phrases.count(phrases[-1]) > max(1, len(index.find(phrases[-1])))


def is_runaway(phrases: list[str], schema: Json, text: str) -> bool:
    """Whether a list filled its cap, or ends on a row of needless repeats, as one that was ended early does."""
    if len(phrases) == schema["properties"]["phrases"].get("maxItems"):
        return True
    index, ending = TextIndex(text), range(len(phrases) - REPEATS_AT_THE_END, len(phrases))
    are_repeats = (phrases[: at + 1].count(phrases[at]) > max(1, len(index.find(phrases[at]))) for at in ending)
    return len(phrases) > REPEATS_AT_THE_END and all(are_repeats)


def build_early_end(text: str) -> EarlyEnd:
    """A function that closes a streamed list after IDLE_PHRASES in a row that the text does not hold so often."""

    @cache
    def places(phrase: str) -> int:
        return len(TextIndex(text).find(phrase))

    def closed(so_far: str) -> str | None:
        listed: Counter[str] = Counter()
        idle = 0
        for phrase, end in _parse_partial(so_far):
            listed[phrase] += 1
            idle = idle + 1 if listed[phrase] > places(phrase) else 0
            if idle == IDLE_PHRASES:
                return so_far[:end] + "]}"
        return None

    return closed


def _parse_partial(so_far: str) -> Iterator[tuple[str, int]]:
    """Yield each complete phrase of a partial reply, with the offset at which it ends."""
    before = _OPENING.match(so_far)
    with suppress(ValueError):
        while before:
            phrase, end = _DECODER.raw_decode(so_far, before.end())
            yield phrase, end
            before = _COMMA.match(so_far, end)
