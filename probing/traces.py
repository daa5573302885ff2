"""One edit of one prompt, and its outcome."""

from typing import Literal

from pydantic import BaseModel

from macgraph.state.example import Json, Span
from macgraph.state.probe import Arm


class ConceptEdit(BaseModel):
    action: Literal["add", "remove", "replace"]
    concept: str  # words of the prompt; for add, the aspect that the new words settle
    new: str = ""

    def __str__(self) -> str:
        if self.action == "replace":
            return f'replace "{self.concept}" with "{self.new}"'
        return f'add "{self.new}"' if self.action == "add" else f'remove "{self.concept}"'


class EditTrace(BaseModel):
    """One edit of one prompt, and what came of it. A starting prompt is a trace with no edit."""

    id: str
    arm: Arm
    start: str  # the id of the starting prompt's trace
    seed: int = 0
    depth: int = 0
    before: str = ""
    explicit: list[str] = []
    implicit: list[str] = []
    edit: ConceptEdit | None = None
    prompt: str = ""
    made_by: Literal["mutator", "corrector", "substitution"] | None = None
    spans: list[Span] = []  # what a tagger should mark in the prompt
    document: str | None = None
    response: Json = None
    cut_off: bool = False
    success: bool | None = None
    detail: str = ""  # what the autorater found
    invalid: str | None = None  # why there is no verdict

    @property
    def outcome(self) -> str:
        """The prompt that the next edit starts from. An invalid edit is undone."""
        return self.before if self.invalid else self.prompt
