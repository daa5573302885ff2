"""What the page sends."""

from typing import Literal, cast

from pydantic import BaseModel, Field

from macgraph.rules.kinds import get_kind
from macgraph.rules.lint import find_flaw
from macgraph.state.checking import Strict
from macgraph.state.errors import InputError
from macgraph.state.example import Json, one_line
from macgraph.state.rules import PROSE, Rule


class SpanForm(BaseModel):
    start: int = Field(ge=0)
    end: int
    label: str = Field("", max_length=60)


class Marks(Strict):
    spans: list[SpanForm]
    revision: int

    def check_within(self, text: str) -> list[Json]:
        if not all(span.start < span.end <= len(text) for span in self.spans):
            raise InputError("A mark lies outside the text; reload the page.")
        ordered = sorted(self.spans, key=lambda span: (span.start, span.end))
        return [{"start": span.start, "end": span.end, "label": one_line(span.label)} for span in ordered]


class Labels(Marks):
    state: Literal["started", "done", "skipped"]


class Correction(Marks):
    """One change: `spans` were marked, and `unmarked` were taken off."""

    unmarked: list[SpanForm] = Field(default_factory=list)

    def add_to(self, check: dict[str, Json]) -> dict[str, Json]:
        added, taken = self.check_within(check["text"]), [[span.start, span.end] for span in self.unmarked]
        changed = [*taken, *([span["start"], span["end"]] for span in added)]
        own = [[span["start"], span["end"]] for span in check["spans"]]

        def is_changed(start: int, end: int) -> bool:
            return any(start < b and a < end for a, b in changed)

        # Taking off one's own mark only withdraws it.
        unmarked = [place for place in check["unmarked"] if not is_changed(*place)] + [p for p in taken if p not in own]
        spans = [span for span in check["spans"] if not is_changed(span["start"], span["end"])] + added
        return check | {"spans": sorted(spans, key=lambda span: span["start"]), "unmarked": unmarked}

    def withdraw_from(self, check: dict[str, Json], text: str) -> dict[str, Json]:
        """A check of another text of the same file, without what it says of the phrases that change in `text`."""
        changed, own = {text[span.start : span.end] for span in (*self.spans, *self.unmarked)}, check["text"]
        spans = [span for span in check["spans"] if own[span["start"] : span["end"]] not in changed]
        return check | {"spans": spans, "unmarked": [[a, b] for a, b in check["unmarked"] if own[a:b] not in changed]}


class RuleChange(Strict):
    """Without `replaces` it adds a rule, and without a `kind` it removes one."""

    revision: int
    version: int  # of the list that `replaces` is an id in
    by: str = ""
    replaces: str | None = None
    kind: Literal["pattern", "concept", "prose"] | None = None
    text: str = ""
    definition: str = ""
    label: str = Field("", max_length=60)

    def build_rule(self, rule_id: str) -> Rule | None:
        if not self.kind:
            return None
        rule = {"id": rule_id, "text": one_line(self.text), "kind": self.kind, "pinned": True}
        rule |= {"provenance": {"proposed_by": "person"}}
        rule |= {"label": label} if (label := one_line(self.label)) else {}
        written = cast(Rule, rule | ({} if self.kind == PROSE else {self.kind: one_line(self.definition)}))
        if flaw := find_flaw(written) or (not (self.definition or self.text).strip() and "empty"):
            raise InputError(f"This rule is {flaw}.")
        return get_kind(written).normalise(written)


class Answer(Strict):
    question: str
    decision: Literal["approve", "approve_rest", "reword", "refuse", "latest"]
    by: str
    text: str = ""
    reason: str = ""
