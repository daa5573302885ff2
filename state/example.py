"""Labelled examples, and the passages that long ones are cut into."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from typing_extensions import TypedDict

Json = Any
Range = tuple[int, int]
TaskName = Literal["spans", "label", "tools", "text"]

ANSWER_FIELDS: dict[TaskName, str] = {"spans": "spans", "label": "label", "tools": "calls", "text": "output"}

_PASSAGE_ID = re.compile(r"(.+)@\d+")


class Span(NamedTuple):
    """A range of a text that is labelled or marked. Offsets are in code points, and `end` is exclusive."""

    start: int
    end: int
    label: str = ""
    rule: str = ""  # the id of the rule that marked it; none for a language model's mark
    confidence: float | None = None  # of a concept's mark

    @property
    def place(self) -> Range:
        return self.start, self.end

    def at(self, start: int, end: int) -> "Span":
        return Span(start, end, self.label, self.rule, self.confidence)


class Cell(NamedTuple):
    """A range of a text that stands under headings, nearest first: a column's names, a path of keys, a form's label."""

    start: int
    end: int
    headings: tuple[str, ...]


class Tool(TypedDict):
    name: str
    description: str
    parameters: Json  # a JSON Schema of type "object"


class ExpectedCall(TypedDict):
    name: str
    accepted: dict[str, list[Json]]  # each argument's right values
    optional: list[str]  # arguments that may be left out


class Complaint(TypedDict):
    """An answer that a user rated badly, and what they said of it."""

    output: Json
    comment: str


@dataclass(frozen=True, slots=True)
class Example:
    """A text with its right answer, which is in `spans`, `label`, `calls` or `output` according to the task."""

    id: str
    text: str
    spans: tuple[Span, ...] = ()
    # The document that this text is, or is a part of. None when the record does not say.
    document: str | None = None
    # The record as it was read, so that `apply` can keep the user's other fields.
    source: dict[str, Json] = field(default_factory=dict, compare=False, repr=False)
    label: str | None = None
    tools: list[Tool] | None = field(default=None, hash=False)
    calls: list[ExpectedCall] | None = field(default=None, hash=False)
    output: Json = field(default=None, hash=False)
    is_model_labelled: bool = False  # then a score on it is only agreement with that model
    cells: tuple[Cell, ...] = ()  # of a document that is being redacted
    turns: list[Json] | None = field(default=None, hash=False)  # the messages, where the text is a conversation
    complaint: Complaint | None = field(default=None, hash=False)  # there may then be no right answer

    @property
    def origin(self) -> str:
        """A key that the examples of one document share, so that a value recurring within it counts once."""
        return self.document or fold(self.text)

    def record(self) -> dict[str, Json]:
        spans = [{"start": s.start, "end": s.end} | ({"label": s.label} if s.label else {}) for s in self.spans]
        others = {"label": self.label, "tools": self.tools, "calls": self.calls, "output": self.output}
        answer = {name: value for name, value in others.items() if value is not None} or {"spans": spans}
        details = {"turns": self.turns, "complaint": self.complaint, "labelled_by": self.is_model_labelled and "model"}
        answer |= {name: value for name, value in details.items() if value}
        return {"id": self.id, "document": self.document, "text": self.text, **answer}

    def cut_to(self, passage: "Passage") -> "Example":
        """The part of this example in a passage, with the spans that lie wholly inside it."""
        inside = (span for span in self.spans if passage.start <= span.start and span.end <= passage.end)
        spans = tuple(Span(span.start - passage.start, span.end - passage.start, span.label) for span in inside)
        return Example(f"{self.id}@{passage.start}", passage.text, spans, self.document)


@dataclass(frozen=True)
class Passage:
    """A stretch of a document, small enough for one model call."""

    start: int
    text: str
    tools: list[Tool] | None = None
    turns: list[Json] | None = None  # of a conversation, for a program that takes messages

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def document_of(example_id: str) -> str:
    """The document of an example id: `case-7@120` names a passage of `case-7`."""
    passage = _PASSAGE_ID.fullmatch(example_id)
    return passage[1] if passage else example_id


def fold(text: str) -> str:
    """The form in which two texts count as equal: letter case and spacing do not matter."""
    return " ".join(text.casefold().split())


def one_line(text: str) -> str:
    """The text on one line, and without half an emoji, which could not be stored or sent."""
    return " ".join(text.encode(errors="replace").decode().split())
