"""Invent an example for a rule: a training sentence, with all that is particular to it replaced.

A small model cannot label a sentence of its own by a policy that it has yet to learn. Here the labels are right.
"""

import json
import random
import string
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, pairwise

import regex

from macgraph.rules.everyday_words import is_never_a_name
from macgraph.rules.pattern.tokens import kinds_of
from macgraph.rules.private_values import PrivateValues
from macgraph.rules.prose.disguised_requests import WORD, argument_words, disguise_request
from macgraph.state.example import Example
from macgraph.state.rules import parse_example
from macgraph.state.tries import Mistake
from macgraph.tasks.spans.errors import FALSE_ALARM
from macgraph.tasks.tools.task import INVENTED

MAX_CHARS, MIN_PIECES, DRAWS, MAX_TRIED = 180, 4, 4, 100
SHIFTS = 3, -3, 1, -1  # of the days and minutes in a request, for each draw
MIN_DOCUMENTS = 2  # in which a word stands unlabelled, for it to be kept
LONGEST_TITLE = 3  # Mr, Dr, Mrs

_BREAK = regex.compile(r"\n|[.!?]\S?\s")
# The words of an address may each be common, and together name a person.
_EMAIL, _ADDRESS = regex.compile(r"\S+@\S+\.\S+"), regex.compile(r"[@_]|://|\p{Ll}{2}\.\p{Ll}{2}")
_RESERVED = set("`[]")
_CLOSING = regex.compile(r"[)”]?[.!?]?")
_STAND_INS = {
    "month": ["March", "April", "June", "July", "August", "September", "October", "December"],
    "number-word": ["four", "seven", "nine", "eleven", "sixteen"],
}
_SYLLABLES = (
    ["Var", "Tes", "Kel", "Dor", "Hal", "Mer", "Bran", "Sol", "Ald", "Nor", "Pel", "Gar", "Ros", "Lind"],
    ["win", "dek", "mora", "vik", "lan", "teri", "son", "ova", "ford", "ari", "ham", "ez"],
)


@dataclass(frozen=True)
class _Piece:
    """A labelled span, or a word outside any."""

    start: int
    end: int
    labelled: bool


class Disguiser:
    """Invents rule examples from training sentences, with stand-ins for their private and rare words."""

    def __init__(self, examples: Sequence[Example], values: PrivateValues) -> None:
        self._examples, self._values = {example.id: example for example in examples}, values
        self._anywhere: defaultdict[str, set[str]] = defaultdict(set)  # word -> documents
        self._unlabelled: defaultdict[str, set[str]] = defaultdict(set)
        for example in examples:
            document, arguments = example.origin, argument_words(example)
            for piece in _tokenise(example):
                for word in WORD.findall(example.text[piece.start : piece.end].casefold()):
                    self._anywhere[word].add(document)
                    if not piece.labelled and word not in arguments:
                        self._unlabelled[word].add(document)

    def example_for(self, errors: Sequence[Mistake]) -> tuple[str, str] | None:
        """A sentence that shows one of these errors put right, or else their label, and the id of its source."""
        labels = {error["group"] for error in errors}
        if any(self._examples[error["example"]].label for error in errors):
            return self._invent_class_example(errors, labels)
        if any(self._examples[error["example"]].calls is not None for error in errors):
            return self._invent_call_example(errors)
        alike = ((e, s.start) for e in self._examples.values() for s in e.spans if s.label in labels)
        if errors and errors[0]["kind"] == FALSE_ALARM:  # then a sentence with nothing to mark will do
            alike = ((e, 0) for e in self._examples.values() if not e.spans)
        for places in (map(self._locate, errors), islice(alike, MAX_TRIED)):
            drawn = ((self._disguise(example, _sentence_at(example, at)), example.id) for example, at in places)
            if found := [(text, source) for text, source in drawn if text]:
                return max(found, key=lambda pair: len(pair[0]))  # the longest shows most of what to leave alone
        return None

    def _invent_class_example(self, errors: Sequence[Mistake], labels: set[str]) -> tuple[str, str] | None:
        """A disguised text with its class. Shown none, a small model gives that class to everything."""
        alike = (example for example in self._examples.values() if example.label in labels)
        for example in chain((self._examples[error["example"]] for error in errors), islice(alike, MAX_TRIED)):
            if _RESERVED.isdisjoint(str(example.label)) and (text := self._disguise(example, list(_tokenise(example)))):
                return f"{text} [[{example.label}]]", example.id
        return None

    def _invent_call_example(self, errors: Sequence[Mistake]) -> tuple[str, str] | None:
        """A disguised request with its calls. Another request can only show how many calls, or how few arguments."""
        failed = [self._examples[error["example"]] for error in errors]
        counts = {len(e.calls or ()) for e, error in zip(failed, errors, strict=True) if _is_general(error)}
        alike = (e for e in self._examples.values() if e.calls is not None and len(e.calls) in counts)
        for example in chain(failed, islice(alike, MAX_TRIED)):
            defined = set(filter(str.islower, WORD.findall(json.dumps(example.tools, ensure_ascii=False))))
            for number in range(DRAWS if len(example.text) <= MAX_CHARS else 0):
                draw = random.Random(f"{example.id}:{number}")
                invented = disguise_request(example, partial(self._stand_in_request, defined, draw), SHIFTS[number])
                if invented and not self._values.quoted_in(invented):
                    return invented, example.id
        return None

    def _stand_in_request(self, defined: set[str], draw: random.Random, word: str, is_value: bool) -> str:
        """The stand-in for a word of a request. `defined` are the words that describe its functions."""
        # A word that is common only in arguments may be a part of many addresses.
        is_everyday = self._is_seen_unlabelled(word)
        if is_value:
            other = self._stand_in(word, True, draw)
            if other and (other != word or is_everyday):
                return other
            return _draw_name(draw) if word[0].isupper() else _draw_name(draw).lower()
        if word.isnumeric() and len(word) > 1:
            return ""
        # Any other word may decide the calls, as in "3 times" or "Never", so it stays or the request is not used.
        is_plain = word.casefold() in defined or "month" in kinds_of(word) or is_never_a_name(word)
        return word if (is_everyday or is_plain) and not self._values.includes(word) else ""

    def _locate(self, error: Mistake) -> tuple[Example, int]:
        example = self._examples[error["example"]]
        labelled = (span.start for span in example.spans if example.text[span.start : span.end] == error["phrase"])
        return example, next(labelled, example.text.find(error["phrase"]))

    def _disguise(self, example: Example, sentence: list[_Piece]) -> str | None:
        """Disguise a sentence, with several draws, since a stand-in may by chance be a value from the data."""
        text = example.text
        if len(sentence) < MIN_PIECES or sentence[-1].end - sentence[0].start > MAX_CHARS:
            return None
        gaps = [text[left.end : right.start] for left, right in pairwise(sentence)]
        gaps += _CLOSING.findall(text, sentence[-1].end, sentence[-1].end + 3)[:1]
        for number in range(DRAWS):
            draw = random.Random(f"{example.id}:{number}")
            shown = [self._disguise_piece(text, piece, draw) for piece in sentence]
            if not all(shown) or _RESERVED & set(text[sentence[0].start : sentence[-1].end]):
                return None
            invented = " ".join("".join(chain(*zip(shown, gaps, strict=True))).split())
            if not self._values.quoted_in(parse_example(invented)[0]):
                return invented
        return None

    def _disguise_piece(self, text: str, piece: _Piece, draw: random.Random) -> str:
        """A piece with its stand-ins; empty if it has a rare word or an address, for which there is none."""
        original = text[piece.start : piece.end]
        if _EMAIL.fullmatch(original):
            return f"[[{_draw_name(draw).lower()}@example.com]]"
        words = {word: self._stand_in(word, piece.labelled, draw) for word in WORD.findall(original)}
        if not words or not all(words.values()) or _ADDRESS.search(original):
            return ""
        replaced = WORD.sub(lambda word: words[word[0]], original)
        return f"[[{replaced}]]" if piece.labelled else replaced

    def _stand_in(self, word: str, labelled: bool, draw: random.Random) -> str:
        if word.isnumeric():
            return _draw_number(word, draw)
        for kind in kinds_of(word) if labelled else ():
            if kind in _STAND_INS:
                return draw.choice([other for other in _STAND_INS[kind] if other.casefold() != word.casefold()])
        if self._is_ordinary(word, labelled):
            return word
        if word.isupper():
            return "".join(draw.choices(string.ascii_uppercase, k=len(word)))
        return _draw_name(draw) if word[0].isupper() else ""

    def _is_ordinary(self, word: str, labelled: bool) -> bool:
        is_common = len(self._anywhere[word.casefold()]) > self._values.few
        if self._values.includes(word) or (labelled and (word.isupper() or not is_common)):
            return False
        may_be_a_name = word.isupper() or (word[0].isupper() and len(word) > LONGEST_TITLE)
        return self._is_seen_unlabelled(word) or (is_common and not may_be_a_name)

    def _is_seen_unlabelled(self, word: str) -> bool:
        return len(self._unlabelled[word.casefold()]) >= MIN_DOCUMENTS


def _sentence_at(example: Example, offset: int) -> list[_Piece]:
    sentence: list[_Piece] = []
    for piece in _tokenise(example):
        if sentence and _BREAK.search(example.text[sentence[-1].end : piece.start]):
            if offset < piece.start:
                break
            sentence = []
        sentence.append(piece)
    return sentence if offset >= 0 else []


def _tokenise(example: Example) -> Iterator[_Piece]:
    """Yield an example's words and spans. Overlapping spans merge, so no part passes for an ordinary word."""
    merged: list[list[int]] = []
    for span in sorted(example.spans):
        if merged and span.start < merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], span.end)
        else:
            merged.append([span.start, span.end])
    at = 0
    for start, end in [*merged, [len(example.text)] * 2]:
        yield from (_Piece(*word.span(), labelled=False) for word in WORD.finditer(example.text, at, start))
        if end > start:
            yield _Piece(start, end, labelled=True)
        at = end


def _draw_name(draw: random.Random) -> str:
    return "".join(map(draw.choice, _SYLLABLES))


def _draw_number(digits: str, draw: random.Random) -> str:
    """Draw another number. A day stays a day, and a year moves to one that no record has yet."""
    if len(digits) == 4 and digits[:2] in ("19", "20"):
        low, high = 2051, 2079
    else:
        low, high = (10, 28) if len(digits) == 2 else (10 ** (len(digits) - 1), 10 ** len(digits) - 1)
    while (other := str(draw.randint(low, high))) == digits:
        pass
    return other


def _is_general(error: Mistake) -> bool:
    return error["kind"] == "count" or error["group"] == INVENTED
