"""Concepts that were taught elsewhere: the built-in ones, or the labels of a token classifier."""

import hashlib
import threading
from collections.abc import Sequence
from functools import lru_cache

from cachetools import LRUCache

from macgraph.models.hub import fetch_model
from macgraph.rules.concept.definition import parse_all_concept_rules
from macgraph.rules.concept.personal.constitution import NAME, read_personal_weights
from macgraph.rules.concept.recogniser import LOADING, load_recogniser
from macgraph.rules.concept.taught import identify_encoder
from macgraph.rules.protocol import Recogniser
from macgraph.state.rules import Rule
from macgraph.store.weights import Array

REMEMBERED_WORDS = 200_000

_opening = threading.Lock()


def identify_sources(rules: list[Rule]) -> dict[str, str]:
    """A digest of the weights behind each source that rules name, which a score depends on."""
    named = sorted({concepts.source for concepts in parse_all_concept_rules(rules).values()} - {""})
    return {
        source: read_personal_weights().digest if source == NAME else _identify_classifier(source) for source in named
    }


def _identify_classifier(name: str) -> str:
    return identify_encoder(name, fetch_model(name, "token classifier"))["encoder_digest"]


def open_source(source: str) -> Recogniser:
    with _opening:
        return _open_source(source)


@lru_cache(maxsize=4)
def _open_source(source: str) -> Recogniser:
    if source == NAME:
        return _remember(load_recogniser(read_personal_weights()))
    from macgraph.rules.concept.token_classifier import load_token_classifier

    with LOADING:
        return _remember(load_token_classifier(source))


def _remember(recogniser: Recogniser) -> Recogniser:
    """A conversation is read again at each turn, and labelled texts at each trial. No text is kept."""
    known: LRUCache[bytes, Array] = LRUCache(REMEMBERED_WORDS, lambda rows: len(rows) + 1)
    lock = threading.Lock()

    def predict(texts: Sequence[str]) -> list[Array]:
        keys = {text: hashlib.sha256(text.encode(errors="surrogatepass")).digest() for text in texts}
        with lock:
            found = {text: known[key] for text, key in keys.items() if key in known}
        if new := [text for text in keys if text not in found]:
            found.update(zip(new, recogniser.predict(new), strict=True))
            with lock:
                known.update((keys[text], found[text]) for text in new if len(found[text]) < REMEMBERED_WORDS)
        return [found[text] for text in texts]

    return Recogniser(recogniser.weights, predict)
