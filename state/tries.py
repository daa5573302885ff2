"""The parts of a try: the errors that it is about, its trial, and the record of how it ended."""

from typing import Literal, NotRequired, cast

from typing_extensions import TypedDict

from macgraph.state.rules import Edit

REFUSED = "a reviewer refused it"  # starts the reason of such a rejection

Counts = dict[str, int]


class Mistake(TypedDict):
    """One error on an example, with the text around it."""

    kind: str
    group: str  # errors that one rule might fix share it
    example: str
    phrase: str
    context: str
    rule: NotRequired[str]  # that made a false alarm, where rules are questions


class Cluster(TypedDict):
    """Like errors from recent batches, which one rule might fix."""

    name: str
    size: int
    errors: list[Mistake]  # a sample


class Drafted(TypedDict):
    """A rule of the first draft, which is yet to be proposed."""

    edit: Edit
    cluster: Cluster
    problem: str | None  # why the Creator's reply was of no use


class Overreach(TypedDict):
    """A rejected edit that found what it should, and the false alarms that came with it."""

    edit: Edit
    errors: list[Mistake]


class Trial(TypedDict):
    """The old and the proposed rules, scored on the same examples."""

    before: float
    after: float
    examples: int
    z_score: float  # the gain, in standard errors
    answers_lost: int  # how many fewer examples the annotator could answer
    fixed: list[Mistake]
    broke: list[Mistake]


class Refusal(TypedDict):
    verdict: Literal["unusable", "linted", "rejected", "refused", "stopped"]
    reason: str


class Rejection(Refusal):
    step: int
    edit: Edit


class Acceptance(TypedDict):
    step: int
    edit: Edit
    version: int  # which it made
    approved_by: str | None
    fixed: list[str]  # the examples on which its trial fixed an error


class Veto(TypedDict):
    """An edit that a person turned down, which is not proposed again."""

    edit: Edit
    reason: str


class Excerpt(TypedDict):
    id: str
    text: str


class Exchange(TypedDict):
    """One call to an agent."""

    agent: str
    told: list[dict[str, str]]  # chat messages
    said: list[str]  # a reply for each time that it was asked


def abridge(edit: Edit) -> Edit:
    """An edit as the history keeps it. The state is stored at every step, so it leaves out what decides nothing."""
    return cast(Edit, {key: value for key, value in edit.items() if not key.startswith("example")} | {"reasoning": ""})
