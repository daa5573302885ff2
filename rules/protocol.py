"""What a kind of rule provides. Adding one takes a folder here and a line in `kinds.py`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from macgraph.documents.view import View
from macgraph.rules.merging import Marks
from macgraph.rules.private_values import PrivateValues
from macgraph.state.example import Example, Json, Range, TaskName
from macgraph.state.rules import Edit, Rule
from macgraph.state.settings import Settings
from macgraph.store.weights import Array, Weights


class RuleKind(Protocol):
    """What every kind of rule can do: normalise, compare and screen its rules."""

    tasks: tuple[TaskName, ...]  # that its rules can serve

    def normalise(self, rule: Rule) -> Rule:
        """The rule with its definition in standard form, and a text if it had none. Raises ValueError if invalid."""

    def find_conflict(self, rule: Rule, others: Mapping[int, Rule]) -> str | None:
        """Why the rule is empty, or repeats or contradicts others of its kind, which are given by their numbers."""

    def quotes_private_value(self, rule: Rule, values: PrivateValues) -> bool:
        """Whether the rule's text or definition gives a value from the labelled data away."""


Marker = Callable[[list[Rule]], list[Marks]]  # from rules of one kind to their marks in each of some texts


@dataclass(frozen=True)
class Recogniser:
    """Gives the probability of each concept that an encoder was taught."""

    weights: Weights
    predict: Callable[[Sequence[str]], list[Array]]  # rows for each text: one for each word, or one in all

    @property
    def names(self) -> list[str]:
        return list(self.weights.about["names"])


GetRecogniser = Callable[[], Recogniser]  # loading one takes seconds, and most rules need none


class FoundConcepts(Protocol):
    """The taught concepts in some texts, for any kind that builds on them."""

    def mark(self, rules: list[Rule]) -> list[Marks]: ...

    def locate(self, name: str) -> list[list[Range]]: ...


@dataclass(frozen=True)
class SearchData:
    """What a run offers a search."""

    train: list[Example]
    val: list[Example]
    beta: float
    private_values: PrivateValues
    start: list[Rule]
    max_rules: int  # the rule budget, less what is kept for prose
    max_leak: float | None
    get_recogniser: GetRecogniser
    mark: Callable[[list[Rule]], list[Example]]  # the training examples, with the rules' marks as their spans
    measure: Callable[[list[Rule]], dict[str, Json]]  # the run's figures, on training and validation examples together
    try_out: Callable[[list[Rule]], dict[str, Json]]  # the same on the training examples alone, as in a trial
    write_rule: Callable[[Rule], str | None]  # a model's words for what a rule marks, if the run has a model

    @property
    def train_texts(self) -> list[str]:
        return [View(example.text).text for example in self.train]


class Search(Protocol):
    def propose(
        self, rules: list[Rule], changeable: Collection[str], new_id: str | None, refused: Sequence[Edit]
    ) -> Edit | None:
        """The next edit to try, if any. It changes a rule whose id is `changeable`, or adds one if there is an id.

        `refused` has this kind's failed edits, and those of any kind that a person turned down.
        """


@runtime_checkable
class MarkingKind(RuleKind, Protocol):
    """A kind whose rules mark spans without a language model, and are learned without one."""

    covers_labels: bool  # whether its search gives each label a rule, without which that label would leak

    def is_learned(self, settings: Settings) -> bool: ...

    def marker(self, views: Sequence[View], concepts: FoundConcepts) -> Marker: ...

    def search(self, data: SearchData) -> Search: ...
