"""What the graphs need to know about a task. Adding a task touches no node."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from macgraph.models.request import EarlyEnd
from macgraph.rules.pattern.marking import PatternMarks
from macgraph.state.example import Example, Json, Passage, Tool
from macgraph.state.learn import Counts, Mistake

MISSED, FALSE_ALARM = "missed", "false_alarm"  # the kinds of error in spans
MILLION = 10**6  # counts are whole numbers, so a share is counted in millionths
UNLABELLED = "~"  # starts the group of an error that has no label


@dataclass(frozen=True)
class Match:
    counts: Counts  # these add up over a corpus
    errors: list[Mistake]


class Task(Protocol):
    metric: str
    wording: Mapping[str, str]  # fills the task's places in the built-in prompts
    cluster_wording: Mapping[str, str]  # replaces some of that when the agents see one cluster at a time
    marks_spans: bool
    error_kinds: Mapping[str, str]  # kind -> the heading that the agents see

    def passages(self, text: str, tools: list[Tool] | None = None) -> list[Passage]:
        """The pieces that each get a call."""

    def halves(self, passage: Passage) -> list[Passage]:
        """Smaller pieces of a passage that was too much for the model; none if it cannot be cut."""

    def schema(self, passage: Passage, capped: bool) -> Json:
        """Of the annotator's reply. A first try is `capped`: held to a likely size."""

    def reply_tokens(self, passage: Passage) -> int:
        """Room enough for any right reply."""

    def early_end(self, passage: Passage) -> EarlyEnd | None:
        """How to end a reply that has begun to run away; None if it is to be waited for."""

    def parse(self, reply: Json, passage: Passage, schema: Json) -> Json:
        """The content of a reply. Raises ValueError when it has the wrong shape."""

    def demonstrations(self, example: Example) -> list[tuple[str, str]]:
        """Short texts from a labelled example, each with the right reply."""

    def demonstration_of(self, example: str) -> tuple[str, str]:
        """The text and the right reply of a rule's own example."""

    def ground(
        self,
        text: str,
        replies: Sequence[tuple[Passage, Json]],
        marks: PatternMarks | None,
        ignored: Sequence[str],
    ) -> Json:
        """One answer for a document, from the replies for its passages and from what the patterns mark."""

    def present(self, text: str, answer: Json) -> Json:
        """An answer as users get it."""

    def match(self, example: Example, answer: Json, context_chars: int = 0) -> Match:
        """The paper's MATCH."""

    def score(self, counts: Counts) -> float:
        """The metric, from 0 to 100."""

    def cost(self, kind: str, counts: Counts) -> float:
        """What one error of this kind takes from the metric, compared with other kinds."""

    def report(self, counts: Counts) -> dict[str, Json]:
        """Every figure worth showing."""


def total(matches: Iterable[Match]) -> Counts:
    counts: Counter[str] = Counter()
    for match in matches:
        counts.update(match.counts)
    return dict(counts)
