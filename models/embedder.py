"""Sentence embeddings, kept beside the other models so that they work with no network."""

from functools import cache
from pathlib import Path
from typing import cast

import numpy as np
from langchain_core.embeddings import Embeddings

from macgraph.models.hub import fetch_model


class Embedder(Embeddings):
    """Embeds texts as vectors of length 1, so that their inner product is the cosine."""

    def __init__(self, folder: Path) -> None:
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()  # type: ignore[no-untyped-call]
        self._model = SentenceTransformer(str(folder), local_files_only=True)

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        pieces = [self._split_to_fit(text) for text in texts]
        flat = [piece for own in pieces for piece in own]
        vectors = iter(self._model.encode(flat, normalize_embeddings=True, show_progress_bar=False))
        sums = [np.sum([next(vectors) for _ in own], axis=0) for own in pieces]
        return [cast(list[float], (vector / np.linalg.norm(vector)).tolist()) for vector in sums]

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]

    def _split_to_fit(self, text: str) -> list[str]:
        """Halve a text until each part fits the model, which would silently truncate a long one."""
        if len(self._model.tokenizer(text, verbose=False)["input_ids"]) <= (self._model.max_seq_length or 256):
            return [text]
        middle = len(text) // 2
        return self._split_to_fit(text[:middle]) + self._split_to_fit(text[middle:])


@cache
def load_embedder(name: str) -> Embedder:
    return Embedder(fetch_model(name, "embedder"))
