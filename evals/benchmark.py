"""What the rows of one benchmark have in common: data, model, scorer, budget and seed."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from macgraph.evals.data_sets import DataSet
from macgraph.evals.meter import Cost, Meter, summarise_usage
from macgraph.labels.dataset import read_dataset
from macgraph.state.example import Example, Json, Range
from macgraph.state.settings import ModelSettings, Settings, default_chunking
from macgraph.store.calls import Usage
from macgraph.tasks.protocol import Match, Task
from macgraph.tasks.registry import build_task


@dataclass(frozen=True)
class Benchmark:
    data: DataSet
    folder: Path
    model: dict[str, Json]  # ModelSettings, with the seed
    budget: dict[str, Json]  # the max_ settings. Without max_calls, the paper's three epochs set it.

    @property
    def seed(self) -> int:
        return int(self.model["seed"])

    @cached_property
    def task(self) -> Task:
        return build_task(Settings(task=self.data.task, chunking=default_chunking(ModelSettings(**self.model))))

    def examples(self, split: str) -> list[Example]:
        return read_dataset(self.data.splits[split], task=self.data.task).examples

    def meter(self, most_calls: int | None = None) -> Meter:
        return Meter(self.folder / "calls.sqlite", most_calls)

    def score_finder(self, find: Callable[[str], Iterable[Range]]) -> "RowResult":
        """Test a function from a text to its private places, which calls no model."""
        test, began = self.examples("test"), time.monotonic()
        matches = {each.id: self.task.match(each, {"spans": set(find(each.text)), "dropped": 0}) for each in test}
        return RowResult(matches, summarise_usage(Usage(seconds=time.monotonic() - began)))


@dataclass(frozen=True)
class RowResult:
    """One row's result for one seed."""

    matches: Mapping[str, Match]  # of the test examples that got an answer
    testing: Cost
    learning: Cost = field(default_factory=lambda: summarise_usage(Usage()))
    learned: list[str] = field(default_factory=list)  # rules, or an optimiser's instruction
