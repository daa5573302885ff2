"""Nearest passages by FAISS. The only file that uses langchain-community, which is being retired."""

import math
import warnings
from collections.abc import Iterator, Sequence
from itertools import takewhile

from langchain_core.embeddings import Embeddings

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    from langchain_community.vectorstores import FAISS
    from langchain_community.vectorstores.utils import DistanceStrategy

FIRST_FETCH = 16


class PassageIndex:
    def __init__(self, texts: Sequence[str], embedder: Embeddings) -> None:
        self._size = len(texts)
        # The store's COSINE is not the cosine. The inner product of unit vectors is.
        self._store = FAISS.from_texts(
            list(texts),
            embedder,
            metadatas=[{"position": position} for position in range(len(texts))],
            distance_strategy=DistanceStrategy.MAX_INNER_PRODUCT,
        )
        self._embedder = embedder

    def nearest(self, queries: Sequence[str], least_cosine: float = -math.inf) -> list[Iterator[int]]:
        """For each query, the positions of the passages, nearest first, searched only as far as they are read."""
        rankings = map(self._rank, self._embedder.embed_documents(list(queries)))
        return [(at for at, _ in takewhile(lambda hit: hit[1] >= least_cosine, hits)) for hits in rankings]

    def _rank(self, vector: list[float]) -> Iterator[tuple[int, float]]:
        given, fetch = 0, FIRST_FETCH
        while given < self._size:
            hits = self._store.similarity_search_with_score_by_vector(vector, k=min(fetch, self._size))
            yield from ((hit.metadata["position"], cosine) for hit, cosine in hits[given:])
            given, fetch = len(hits), fetch * 4
