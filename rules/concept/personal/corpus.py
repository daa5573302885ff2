"""The text that `builtin:personal` is taught on. All of it is generated, so every public set stays a fair test."""

import random
from collections import ChainMap
from collections.abc import Iterator, Sequence
from itertools import count

import regex

from macgraph.rules.concept.personal.grammar import Piece, expand, join_pieces, read_templates
from macgraph.rules.concept.personal.values import Values
from macgraph.state.example import Example

SHARES = {"en": 50, "de": 10, "fr": 9, "es": 10, "it": 6, "nl": 5, "pt": 6, "pl": 4}
LOWER_CASE, CAPITALS, UNPUNCTUATED = 0.14, 0.07, 0.1  # of texts
GARBLED, GARBLED_WORDS = 0.3, 0.2  # of texts, and of the words in those
RECASED = 0.05  # of spans in the other texts

_ORDINARY_WORD = regex.compile(r"\b\p{Ll}{4,}\b")
_PUNCTUATION = regex.compile(r"[,.?!:](?=\s|$)")


def generate_examples(rare_words: Sequence[str], seed: int) -> Iterator[Example]:
    """Without `rare_words`, every unfamiliar word in the text would be a name."""
    rng = random.Random(seed)
    values = {language: Values(language, rare_words, rng) for language in SHARES}
    for number in count():
        [language] = rng.choices(list(SHARES), list(SHARES.values()))
        sections = ChainMap(read_templates(language), read_templates("common"))
        pieces = expand("{document}", sections, values[language].draw, rng)
        if rng.random() < GARBLED:
            pieces = [_garble(piece, values[language], rng) for piece in pieces]
        yield Example(str(number), *join_pieces(_roughen(pieces, rng)))


def _garble(piece: Piece, values: Values, rng: random.Random) -> Piece:
    """Mistype a few ordinary words, and put rare ones in the place of a few."""

    def change(found: regex.Match[str]) -> str:
        word, at = found[0], rng.randrange(1, len(found[0]) - 1)
        mistyped = word[:at] + word[at + 1 :], word[:at] + word[at + 1] + word[at] + word[at + 2 :], word + word[-1]
        return rng.choice([rng.choice(mistyped), values.draw("rare")]) if rng.random() < GARBLED_WORDS else word

    return piece if piece.label else Piece(_ORDINARY_WORD.sub(change, piece.text))


def _roughen(pieces: list[Piece], rng: random.Random) -> list[Piece]:
    """As people type: capitals and punctuation are not to be relied on."""
    if rng.random() < UNPUNCTUATED:
        pieces = [piece if piece.label else Piece(_PUNCTUATION.sub("", piece.text)) for piece in pieces]
    if (chance := rng.random()) < LOWER_CASE + CAPITALS:
        return [Piece(text.lower() if chance < LOWER_CASE else text.upper(), label) for text, label in pieces]
    return [
        Piece(rng.choice([text.lower(), text.upper()]) if label and rng.random() < RECASED else text, label)
        for text, label in pieces
    ]
