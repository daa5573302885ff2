"""What the graphs need to know about a task. Adding a task touches no node."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from macgraph.state.example import Example, Json, Passage, Tool
from macgraph.state.tries import Counts, Mistake

MILLION = 10**6  # counts are whole numbers, so a share is counted in millionths
UNLABELLED = "~"  # starts the group of an error that has no label


@dataclass(frozen=True)
class Match:
    """The result of comparing one answer with its example's labels."""

    counts: Counts  # these add up over a corpus
    errors: list[Mistake]


class Scorer(Protocol):
    def score(self, counts: Counts, /) -> float: ...


@dataclass(frozen=True)
class Metric:
    metric: str
    score: Callable[[Counts], float]


@dataclass(frozen=True)
class ErrorPolicy:
    """How learning treats a task's errors. The defaults suit a task in which a text gets one answer."""

    headings: Mapping[str, str]  # for the agents, by kind of error
    most_failures: int = 6  # on one cluster, until the rules change
    # Kinds that come from a rule doing too much. A task that has any weighs them against the others.
    excess: frozenset[str] = frozenset()
    cost: Callable[[str, Counts], float] = lambda kind, counts: 1.0  # what one error takes from the metric
    select: Callable[[list[Mistake]], list[Mistake]] = list  # the errors that a rule should be written for
    goals: Mapping[str, str] = field(default_factory=dict)  # for the Creator, where all errors are of one kind
    partial_credit: Metric | None = None  # for trials, where one rule seldom makes a whole answer right


class Task(Protocol):
    metric: str
    wording: Mapping[str, str]  # fills the task's places in the built-in prompts
    errors: ErrorPolicy

    def passages(self, text: str, tools: list[Tool] | None = None) -> list[Passage]:
        """The pieces that each get a call."""

    def schema(self, passage: Passage, capped: bool) -> Json:
        """The JSON Schema of the annotator's reply. A first try is `capped`: held to a likely size."""

    def reply_tokens(self, passage: Passage) -> int:
        """A token limit that any right reply fits in."""

    def parse(self, reply: Json, passage: Passage, schema: Json) -> Json:
        """The content of a reply. Raises ValueError when it has the wrong shape."""

    def demonstrations(self, example: Example) -> list[tuple[str, str]]:
        """Short texts from a labelled example, each with the right reply."""

    def demonstration_of(self, example: str) -> tuple[str, str]:
        """The text and the right reply of a rule's own example."""

    def ground(self, text: str, replies: Sequence[tuple[Passage, Json]]) -> Json:
        """One answer for a document, from the parsed replies for its passages."""

    def present(self, text: str, answer: Json) -> Json:
        """An answer as users get it."""

    def match(self, example: Example, answer: Json, context_chars: int = 0) -> Match:
        """Compare an answer with the example's labels: the paper's MATCH."""

    def score(self, counts: Counts) -> float:
        """The metric, from 0 to 100."""

    def report(self, counts: Counts) -> dict[str, Json]:
        """Every figure worth showing."""


def sum_counts(matches: Iterable[Match]) -> Counts:
    counts: Counter[str] = Counter()
    for match in matches:
        counts.update(match.counts)
    return dict(counts)
