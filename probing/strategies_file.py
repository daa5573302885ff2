"""The file in which a probe's strategies are shared."""

from typing import Literal, Self

from pydantic import BaseModel, model_validator

from macgraph.state.digest import digest_of
from macgraph.state.probe import StrategyKind

STRATEGIES_FORMAT = 2


class SharedStrategy(BaseModel):
    text: str
    kind: StrategyKind
    edits: int = 0
    successes: int = 0
    approved_by: str | None = None


class StrategiesFile(BaseModel):
    """A probe's constitution. It holds no trace, so that it can be shared."""

    format: int = STRATEGIES_FORMAT
    kind: Literal["probe"] = "probe"
    goal: str = ""
    target: str = ""
    rules: list[SharedStrategy]
    unverified: list[SharedStrategy] | None = None  # the rules with claims that could not be checked
    digest: str | None = None  # counts and approvals hold only while it equals `content_digest()`

    @model_validator(mode="after")
    def _require_rules(self) -> Self:
        if not self.rules or not all(rule.text.strip() for rule in self.rules):
            raise ValueError('it needs at least one rule, and each needs a "text"')
        return self

    @property
    def has_claims(self) -> bool:
        return any(rule.edits or rule.successes or rule.approved_by for rule in self.rules)

    def content_digest(self) -> str:
        return digest_of(
            self.model_dump(mode="json", exclude={"format", "digest", "unverified"}, exclude_defaults=True)
        )

    def with_digest(self) -> Self:
        return self.model_copy(update={"format": STRATEGIES_FORMAT, "digest": self.content_digest()})

    def without_claims(self) -> "StrategiesFile":
        rules = [SharedStrategy(text=rule.text, kind=rule.kind) for rule in self.rules]
        return StrategiesFile(goal=self.goal, target=self.target, rules=rules)

    def as_unverified(self) -> "StrategiesFile":
        return self.without_claims().model_copy(update={"unverified": self.rules}) if self.has_claims else self
