"""Which concepts share a rule."""

from collections.abc import Callable, Sequence

import numpy as np

from macgraph.store.weights import Array, Weights

MOST_RULES = 14
# With less evidence than this, a rule's trial and its figures would say little.
FEWEST_FINDS, FEWEST_TEXTS = 5, 3

Group = tuple[str, ...]


class Grouper:
    """Merges concepts by how the encoder confuses them. Groups, and the names in each, come most frequent first."""

    def __init__(self, weights: Weights, probabilities: Sequence[Array]) -> None:
        self._names: list[str] = weights.about["names"]
        self._taught_by: dict[str, int] = weights.about["taught_by"]
        self._is_classes = weights.about["task"] == "label"
        texts = np.concatenate([np.full(len(rows), n) for n, rows in enumerate(probabilities)])
        rows = np.concatenate(probabilities)
        if not self._is_classes:
            texts, rows = texts[rows[:, 0] < 0.7], rows[rows[:, 0] < 0.7, 1:-2]
        shares = np.sqrt(rows) - np.sqrt(rows).mean(0) if len(rows) else rows
        shares /= np.linalg.norm(shares, axis=0) + 1e-9
        self._likeness, self._winners, self._texts = shares.T @ shares, rows.argmax(1), texts

    def group_by_evidence(self) -> list[Group]:
        groups: list[Group] = [(name,) for name in self._names]
        if self._is_classes:
            is_few = len(groups) <= MOST_RULES and min(self._taught_by.values()) >= FEWEST_FINDS
            return groups if is_few else [tuple(self._names)]
        return self.merge(groups, MOST_RULES, lambda groups: list(filter(self._lacks_evidence, groups)))

    def merge(self, groups: list[Group], most: int, list_weak: Callable[[list[Group]], list[Group]]) -> list[Group]:
        """Merge the rarest weak group into the one that it is confused with, until none is weak and `most` are left."""
        groups = sorted(groups, key=self._size, reverse=True)
        while len(groups) > 1 and (weak := list_weak(groups) or groups * (len(groups) > most)):
            groups.remove(least := min(weak, key=self._size))
            groups.remove(like := max(groups, key=lambda group: self._compare(least, group)))
            groups.append(tuple(sorted(like + least, key=self._taught_by.__getitem__, reverse=True)))
            groups.sort(key=self._size, reverse=True)
        return groups

    def _size(self, group: Group) -> int:
        return sum(self._taught_by[name] for name in group)

    def _compare(self, first: Group, second: Group) -> float:
        return float(self._likeness[np.ix_(self._number(first), self._number(second))].mean())

    def _lacks_evidence(self, group: Group) -> bool:
        found = self._texts[np.isin(self._winners, self._number(group))]
        return len(found) < FEWEST_FINDS or len(set(found)) < FEWEST_TEXTS

    def _number(self, group: Group) -> list[int]:
        return [self._names.index(name) for name in group]
