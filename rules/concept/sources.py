"""Concepts that were taught elsewhere: the built-in ones, or the labels of a token classifier."""

import threading
from functools import lru_cache

from macgraph.models.hub import fetch_model
from macgraph.rules.concept.definition import parse_all_concept_rules
from macgraph.rules.concept.personal.constitution import NAME, read_personal_weights
from macgraph.rules.concept.recogniser import LOADING, load_recogniser, remember_predictions
from macgraph.rules.concept.taught import identify_encoder
from macgraph.rules.protocol import Recogniser
from macgraph.state.rules import Rule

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
        return remember_predictions(load_recogniser(read_personal_weights()))
    from macgraph.rules.concept.token_classifier import load_token_classifier

    with LOADING:
        return remember_predictions(load_token_classifier(source))
