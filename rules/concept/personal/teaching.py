"""Rebuild the weights of `builtin:personal`: `python -m macgraph.rules.concept.personal.teaching`."""

import logging
import random
import re
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import torch

from macgraph.models.hub import fetch_model
from macgraph.rules.concept.encoder import Encoder
from macgraph.rules.concept.personal.constitution import CONCEPTS, ENCODER, OPTIONAL, WEIGHTS_FILE
from macgraph.rules.concept.personal.corpus import generate_examples
from macgraph.rules.concept.taught import identify_encoder
from macgraph.rules.concept.tuning import start_from_priors, tune
from macgraph.rules.concept.words import batch_by_length, segment_example
from macgraph.store.weights import Weights

TOKENS, BATCH_TOKENS, LONGEST_TOKENS = 900_000, 512, 200

_LOWER_CASE_WORD = re.compile(r"[a-zà-ÿ]{5,}")


def teach_personal(name: str = ENCODER, tokens: int = TOKENS, seed: int = 0) -> Weights:
    """One pass, so that no text is seen twice."""
    torch.manual_seed(seed)
    folder, names = fetch_model(name, "encoder"), list(CONCEPTS)
    encoder = Encoder(folder, for_training=True, normalises=True)
    vocabulary = (folder / "vocab.txt").read_text(encoding="utf-8").split()
    rare_words = [word for word in vocabulary if _LOWER_CASE_WORD.fullmatch(word)]
    documents, taught_by, examples = [], Counter[str](), generate_examples(rare_words, seed)
    while tokens > 0:
        segments = segment_example(example := next(examples), names)
        if 0 < (size := sum(map(encoder.tokeniser.count, segments))) <= LONGEST_TOKENS:
            documents.append(segments)
            taught_by.update(span.label for span in example.spans)
            tokens -= size
    encoder.reset_head(len(names))
    start_from_priors(encoder, documents)
    encoder.add_adapters(frozen_share=0)
    windows = [[word for segment in document for word in segment] for document in documents]
    batches = batch_by_length(windows, lambda window: encoder.tokeniser.count(window) + 2, BATCH_TOKENS)
    with tempfile.TemporaryDirectory() as scratch:
        tune(encoder, random.Random(seed).sample(batches, len(batches)), seed, Path(scratch, "steps"), "built-in")
    about = {"task": "spans", "names": names, "taught_by": taught_by, "apart": OPTIONAL, "normalises": True}
    halved = {part: tensor.astype(np.float16) for part, tensor in encoder.dump().items()}
    return Weights.build(halved, **about, **identify_encoder(name, folder))


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    WEIGHTS_FILE.write_bytes(teach_personal().content)
