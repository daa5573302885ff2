"""The pretrained encoder's word vectors, kept for a process that learns from much the same texts again and again."""

import threading
from collections import OrderedDict
from collections.abc import Hashable

from macgraph.store.weights import Array


class VectorCache:
    """It keeps nothing until `most_words` is set."""

    def __init__(self) -> None:
        self.most_words, self._words = 0, 0
        self._vectors: OrderedDict[Hashable, Array] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, window: Hashable) -> Array | None:
        with self._lock:
            if (vectors := self._vectors.get(window)) is not None:
                self._vectors.move_to_end(window)
        return vectors

    def put(self, window: Hashable, vectors: Array) -> None:
        with self._lock:
            if self.most_words and window not in self._vectors:
                self._vectors[window], self._words = vectors, self._words + len(vectors)
            while self._words > self.most_words:
                self._words -= len(self._vectors.popitem(last=False)[1])


VECTORS = VectorCache()
