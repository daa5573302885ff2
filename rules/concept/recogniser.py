"""Load stored weights onto their encoder."""

import hashlib
import shutil
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache, partial
from pathlib import Path

from cachetools import LRUCache

from macgraph.models.hub import fetch_model
from macgraph.rules.concept.taught import identify_encoder
from macgraph.rules.protocol import GetRecogniser, Recogniser
from macgraph.state.errors import InputError
from macgraph.store.weights import Array, Weights

REMEMBERED_WORDS = 200_000

LOADING = threading.Lock()


def require_recogniser() -> Recogniser:
    raise InputError("These rules use concepts, and their weights are missing; name the run that learned them.")


def load_recogniser(weights: Weights, encoder: str | None = None) -> Recogniser:
    """`encoder` says where the pretrained model is now, if not under the name that it had."""
    with LOADING:  # transformers changes the whole process's default dtype while it loads a model
        return _load_recogniser(weights, encoder)


@lru_cache(maxsize=2)
def _load_recogniser(weights: Weights, encoder: str | None) -> Recogniser:
    name = encoder or weights.about["encoder"]
    folder = fetch_model(name, "encoder")
    with ThreadPoolExecutor(1) as thread:  # the digest takes half as long as the loading
        identity = thread.submit(identify_encoder, name, folder)
        try:
            return Recogniser(weights, _build_predictor(weights, name, folder))
        finally:  # also the cause, if the weights did not fit
            if identity.result()["encoder_digest"] != weights.about["encoder_digest"]:
                raise InputError(
                    f"{name} is not the encoder that these concepts were taught to; put that one in {folder}."
                )


def _build_predictor(weights: Weights, name: str, folder: Path) -> Callable[[Sequence[str]], list[Array]]:
    if weights.about["task"] == "label":
        from macgraph.rules.concept.classes import build_class_predictor

        return build_class_predictor(weights.tensors(), name)
    from macgraph.rules.concept.onnx_graph import Pretrained
    from macgraph.rules.concept.tagger import Tagger

    if not _has_gpu() and (pretrained := Pretrained.open(folder)):
        return Tagger(folder, pretrained, weights).predict
    from macgraph.rules.concept.encoder import Encoder

    (tagger := Encoder(folder, normalises=weights.about.get("normalises", False))).merge(weights.tensors())
    return tagger.predict


def _has_gpu() -> bool:
    if not shutil.which("nvidia-smi"):  # PyTorch takes seconds to import
        return False
    import torch

    return torch.cuda.is_available()


def remember_predictions(recogniser: Recogniser) -> Recogniser:
    """For texts that are marked again and again, as at each turn of a conversation or each trial. No text is kept."""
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


def bind_recogniser(weights: Weights | None, encoder: str | None = None) -> GetRecogniser:
    return cache(partial(load_recogniser, weights, encoder)) if weights else require_recogniser
