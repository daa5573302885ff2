"""Concepts for spans that have no label: clusters of like spans, each named after the nearest everyday kind."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from macgraph.rules.concept.encoder import Encoder
from macgraph.rules.concept.words import find_words, read_words
from macgraph.state.example import Example, Span
from macgraph.state.rules import parse_example
from macgraph.store.weights import Array

MOST_CLUSTERS, SPANS_PER_CLUSTER, CONTEXT_CHARS = 12, 8, 40


def name_unlabelled_spans(examples: list[Example], encoder: Encoder, seed: int) -> list[Example]:
    if not (bare := [(example.text, span) for example in examples for span in example.spans if not span.label]):
        return examples
    prototypes = _read_prototypes()
    vectors, known = _embed_spans(bare, encoder), _embed_spans(prototypes, encoder)
    # The prototypes cover all kinds, so their mean is what any span has in common.
    mean, spread = known.mean(0), np.concatenate([vectors, known]).std(0) + 1e-3
    vectors, known = normalize((vectors - mean) / spread), normalize((known - mean) / spread)
    names = sorted({span.label for _, span in prototypes})
    centres = normalize([known[[span.label == name for _, span in prototypes]].mean(0) for name in names])
    count = min(MOST_CLUSTERS, 1 + len(np.unique(vectors, axis=0)) // SPANS_PER_CLUSTER)
    clusters = KMeans(count, n_init=4, random_state=seed % 2**32).fit(vectors)
    labels = iter(np.array(names)[(clusters.cluster_centers_ @ centres.T).argmax(1)][clusters.labels_].tolist())
    named = (tuple(span._replace(label=span.label or next(labels)) for span in example.spans) for example in examples)
    return [replace(example, spans=spans) for example, spans in zip(examples, named, strict=True)]


def _read_prototypes() -> list[tuple[str, Span]]:
    """Invented sentences, with spans of each everyday kind."""
    prototypes = []
    for line in Path(__file__).with_name("prototypes.txt").read_text(encoding="utf-8").splitlines():
        name, marked = line.split(": ", 1)
        text, phrases = parse_example(marked)
        prototypes += [(text, Span(at := text.index(phrase), at + len(phrase), name)) for phrase in phrases]
    return prototypes


def _embed_spans(spans: list[tuple[str, Span]], encoder: Encoder) -> Array:
    """The mean vector of each span's words, read in a little context."""
    texts, inside = [], []
    for text, span in spans:
        start = max(0, span.start - CONTEXT_CHARS)
        places = find_words(around := text[start : span.end + CONTEXT_CHARS])
        texts.append(read_words(around, places))
        inside.append(np.array([start + a < span.end and span.start < start + b for a, b in places]))
    vectors = np.zeros((len(spans), encoder.width), np.float32)
    for (number, first, _), found in encoder.embed_texts(texts):
        vectors[number] += found.cpu().numpy()[inside[number][first : first + len(found)]].sum(0)
    return vectors / np.array([[max(1, own.sum())] for own in inside], np.float32)
