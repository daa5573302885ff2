"""Apply taught weights through ONNX Runtime, in int8 where that agrees with the float model. It needs no PyTorch."""

import logging
import platform
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
import onnxruntime

from macgraph.models.cores import count_cores
from macgraph.models.hub import models_folder
from macgraph.rules.concept.onnx_graph import Layers, Pretrained
from macgraph.rules.concept.tokeniser import Tokeniser, Window, join_windows
from macgraph.rules.concept.vector_cache import VECTORS
from macgraph.rules.concept.words import EDGES, find_words, read_words
from macgraph.state.digest import digest_of
from macgraph.store.weights import Array, Weights

# Between a word's vectors in int8 and in float, on average. Rounding gives about 0.99. A processor whose products
# overflow, or a model with a few huge activations, gives far less.
LEAST_COSINE = 0.97
_SAMPLE = """Dear Ms Okonedo-Weiss,\nYour claim no. 4471/B of 3 May 2021, for £1,250.40, went to 18 Larch Row, Derby.
Our Lyon office has not replied, so please ring pavel on 0113 496 0821 before Friday. Mit freundlichen Grüßen"""

log = logging.getLogger("macgraph")


class Tagger:
    def __init__(self, folder: Path, pretrained: Pretrained, weights: Weights) -> None:
        tensors = weights.tensors()
        self._head, self._bias = (tensors.pop(f"head.{part}").astype(np.float32) for part in ("weight", "bias"))
        self._tokeniser = Tokeniser(folder, weights.about.get("normalises", False))
        self._unadapted = None if tensors else weights.about["encoder_digest"]
        sample, _ = self._tokeniser.encode(read_words(_SAMPLE, find_words(_SAMPLE)))
        if tensors:
            self._layers = _start_layers(pretrained, tensors, sample, weights.digest)
        else:
            self._layers = _start_pretrained(folder, tuple(sample), weights.about["encoder_digest"])

    def predict(self, texts: Sequence[str]) -> list[Array]:
        words = [read_words(text, find_words(text)) for text in texts]
        windows = list(self._tokeniser.cut(words))
        with ThreadPoolExecutor(count_cores()) as threads:
            rows = (threads.map if len(windows) > 1 else map)(self._predict_window, windows)
            return join_windows(words, zip(windows, rows, strict=True), len(self._bias))

    def _predict_window(self, window: Window) -> Array:
        key = (self._unadapted, window.content) if self._unadapted and VECTORS.most_words else None
        if (vectors := VECTORS.get(key)) is None:
            tokens, firsts = self._tokeniser.encode(window.words)
            # In half precision, as the cache keeps them.
            vectors = np.concatenate([_standardise(each[firsts]) for each in self._layers(tokens)], 1).astype(
                np.float16
            )
            if key:
                VECTORS.put(key, vectors)
        logits = np.einsum("wd,cd->wc", vectors.astype(np.float32), self._head) + self._bias  # BLAS would start threads
        odds = np.exp(logits[:, :-EDGES] - logits[:, :-EDGES].max(1, keepdims=True))
        return np.concatenate([odds / odds.sum(1, keepdims=True), (1 + np.tanh(logits[:, -EDGES:] / 2)) / 2], 1)


@lru_cache(maxsize=1)
def _start_pretrained(folder: Path, sample: tuple[int, ...], digest: str) -> Layers:
    """One head after another is put on these, as in the workbench's drafts."""
    pretrained = Pretrained.open(folder)
    assert pretrained, "the caller has opened it"
    return _start_layers(pretrained, {}, list(sample), digest)


def _start_layers(pretrained: Pretrained, adapters: Mapping[str, Array], sample: list[int], digest: str) -> Layers:
    """A check that has passed on this machine is noted, since it takes as long as the rest of the start."""
    quantised = Layers(pretrained, adapters, is_quantised=True)
    note = models_folder() / "int8-checked" / digest_of([digest, *platform.uname()[:5], onnxruntime.__version__])
    if note.exists():
        return quantised
    exact = Layers(pretrained, adapters, is_quantised=False)
    pairs = zip(quantised(sample), exact(sample), strict=True)
    if not min(np.mean(_standardise(one) * _standardise(other)) for one, other in pairs) >= LEAST_COSINE:
        log.info("On this machine the encoder is not accurate in int8, so it runs in float, at a third of the speed.")
        return exact
    with suppress(OSError):  # the folder may be read-only
        note.parent.mkdir(parents=True, exist_ok=True)
        note.touch()
    return quantised


def _standardise(vectors: Array) -> Array:
    centred = vectors - vectors.mean(1, keepdims=True)
    return np.asarray(centred / np.sqrt((centred**2).mean(1, keepdims=True) + 1e-5))
