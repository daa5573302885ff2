"""A token classifier from the hub, or in a folder, as a source of concepts. It needs PyTorch."""

import re
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer
from transformers.utils import logging as transformers_logging

from macgraph.models.hub import fetch_model
from macgraph.rules.concept.words import find_words
from macgraph.rules.protocol import Recogniser
from macgraph.state.errors import InputError
from macgraph.store.weights import Array, Weights

WINDOW_TOKENS, OVERLAP_TOKENS = 256, 48

_TAG = re.compile(r"(?:([BIELSU])-)?(.+)")


def load_token_classifier(name: str) -> Recogniser:
    folder, lock = fetch_model(name, "token classifier"), threading.Lock()
    transformers_logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers_logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    local: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, **local)
        model, loading = AutoModelForTokenClassification.from_pretrained(
            folder, use_safetensors=True, output_loading_info=True, **local
        )
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"{name} is not a token classifier in safetensors ({cause}); name another.") from None
    tags = [_TAG.findall(model.config.id2label[number])[0] for number in range(model.config.num_labels)]
    if loading["missing_keys"] or ("", "O") not in tags:  # the library would fill in random weights
        raise InputError(f"{name} was not trained to tag words; name a token classifier, such as dslim/bert-base-NER.")
    names = sorted({label for _, label in tags} - {"O"})
    by_name = np.array([[label == each for each in ("O", *names)] for _, label in tags], np.float32)
    begins = np.array([place in ("B", "S", "U") for place, _ in tags], np.float32)
    most = min(WINDOW_TOKENS, tokenizer.model_max_length)
    cutting = {"truncation": True, "max_length": most, "stride": min(OVERLAP_TOKENS, most // 4)}

    @torch.no_grad()
    def tag(text: str) -> Array:
        """Each word gets its first token's probabilities, from the window in which that is likeliest to be private."""
        starts = np.array([start for start, _ in find_words(text)])
        rows = np.zeros((len(starts), len(tags)), np.float32)
        rows[:, outside := tags.index(("", "O"))] = 1
        readable = text.encode(errors="replace").decode()
        cut = tokenizer(readable, return_offsets_mapping=True, return_overflowing_tokens=True, **cutting)
        for tokens, places in zip(cut["input_ids"], cut["offset_mapping"], strict=True) if len(starts) else ():
            chances = model(torch.tensor([tokens])).logits[0].float().softmax(1).numpy()
            for own, (first, stop) in zip(chances, np.searchsorted(starts, places), strict=True):
                rows[first:stop] = np.where(rows[first:stop, [outside]] > own[outside], own, rows[first:stop])
        concepts = rows @ by_name
        private, opening = 1 - concepts[:, 0], rows @ begins
        goes_on = np.r_[(private - opening)[1:], 0][: len(rows)]
        return np.column_stack([concepts, np.maximum(opening, np.r_[1, 1 - private][:-1]), 1 - goes_on])

    def predict(texts: Sequence[str]) -> list[Array]:
        with lock:  # the tokenizer is not to be shared
            return list(map(tag, texts))

    return Recogniser(Weights.build({}, task="spans", names=names, apart=names), predict)
