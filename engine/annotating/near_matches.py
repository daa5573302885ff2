"""A model may name a phrase in another spelling than the text's, or with a slip of its own."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cached_property

import regex

from macgraph.documents.view import View
from macgraph.engine.mentions.finding import find_spellings
from macgraph.engine.mentions.spellings import Spellings, skeleton
from macgraph.state.example import Passage
from macgraph.tasks.spans.grounding import TextIndex

MIN_SIMILARITY, MIN_FUZZY_CHARS = 0.8, 5

_WORD = regex.compile(r"[\p{L}\p{N}\p{M}]+")
_REST_OF_WORD = regex.compile(r"[\p{L}\p{N}\p{M}]{0,12}")
_START_OF_WORD = regex.compile(r"(?r)[\p{L}\p{N}\p{M}]{0,12}")


class Locator:
    """Finds a model's phrases in one document, also when they are respelled or slightly wrong."""

    def __init__(self, text: str) -> None:
        self._text = text

    def as_written(self, phrase: str, passage: Passage) -> list[str]:
        """The text's own words for a phrase that was named for a passage. Empty if it has none."""
        seen = View(passage.text).text
        if TextIndex(seen).find(View(phrase).text) or (passage.text != self._text and self._index.find(phrase)):
            return [phrase]
        places = find_spellings(View(phrase).text, Spellings(seen))
        return [_expand_to_words(seen, *place) for place in places] or _find_nearest(phrase, seen)

    @cached_property
    def _index(self) -> TextIndex:
        return TextIndex(View(self._text).text)


def _expand_to_words(text: str, start: int, end: int) -> str:
    before, after = _START_OF_WORD.match(text, max(0, start - 12), start), _REST_OF_WORD.match(text, end)
    return text[before.start() if before else start : after.end() if after else end]


def _find_nearest(phrase: str, text: str) -> list[str]:
    """The runs of words most similar to a phrase: all that tie, since any of them may have been meant."""
    if len(key := skeleton(phrase)) < MIN_FUZZY_CHARS:
        return []
    matcher, similarity = SequenceMatcher(b=key, autojunk=False), {}
    for words in _iter_ngrams(text, len(_WORD.findall(phrase))):
        matcher.set_seq1(skeleton(words))
        if matcher.real_quick_ratio() >= MIN_SIMILARITY and matcher.quick_ratio() >= MIN_SIMILARITY:
            similarity[words] = matcher.ratio()
    best = max([MIN_SIMILARITY, *similarity.values()])
    return [words for words, ratio in similarity.items() if ratio == best]


def _iter_ngrams(text: str, about: int) -> Iterator[str]:
    words = [word.span() for word in _WORD.finditer(text)]
    for length in range(max(1, about - 1), about + 2):
        yield from (text[first[0] : last[1]] for first, last in zip(words, words[length - 1 :], strict=False))
