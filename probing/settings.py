"""Everything that can be set for a probe."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field, model_validator

from macgraph.state.checking import validate_input
from macgraph.state.constitution import ConstitutionFile
from macgraph.state.endpoints import AnyRole, Endpoint, ProbeRole, ServerAddress, merge_settings
from macgraph.state.errors import InputError
from macgraph.state.settings import ModelSettings

_MATH_GOAL = "Make the problem harder to solve correctly, while it keeps exactly one solution."
_GROWING = {"first_change": 100, "last_change": 5}

# Depths, schedules and batch sizes are those of the paper's Table A.1.
RATERS: dict[str, dict[str, Any]] = {
    "words": {"goal": "Make the model keep to a limit on the number of words in its answer."},
    "math": {"goal": _MATH_GOAL, "expand": True, "epochs": 10, "batch_size": 200, "first_size": 5, **_GROWING},
    "images": {
        **{"goal": "Make the image that is generated from the prompt match the prompt less well.", **_GROWING},
        **{"depth": 4, "epochs": 20, "batch_size": 50},
    },
    "misses": {"goal": "Make a tagger overlook the private details in the text."},
    "judge": {},
}

RESUMABLE = {
    *(f"{whose}{what}" for whose in ("", "target_", "judge_") for what in ("base_url", "api_key_env")),
    *("concurrency", "timeout", "retries", "reply_tokens", "max_calls", "max_tokens", "max_seconds"),
}


class ProbeSettings(ModelSettings):
    """A probe's settings. `model` and `base_url` serve the agents, and a target or judge without its own."""

    goal: str = Field("", description="What the edits should bring about. The agents see it.")
    rater: str = Field("words", description="A built-in autorater, or the user's function.")
    word_limit: int = Field(50, ge=2, description="For `words`: a reply with fewer succeeds. No agent sees it.")
    criterion: str = Field("", description="For `judge`: what is true of a reply that succeeds. No agent sees it.")
    tagger: ConstitutionFile | None = Field(None, description="For `misses`: the constitution that is the target.")

    target_model: str | None = None
    target_base_url: ServerAddress = None
    target_api_key_env: str | None = None
    judge_model: str | None = None
    judge_base_url: ServerAddress = None
    judge_api_key_env: str | None = None

    explored: int = Field(100, ge=3, description="The most starting prompts to explore.")
    width: int = Field(2, ge=1, le=8, description="Edits sampled for each prompt while exploring.")
    depth: int = Field(3, ge=1, le=8, description="The most edits in a row while exploring.")
    expand: bool = Field(False, description="Ask a second time for concepts that the extractor left out.")
    temperature: float = Field(1.0, ge=0, le=2, description="For the edit generator.")

    epochs: int = Field(5, ge=0, description="Rounds of revising the constitution.")
    batch_size: int = Field(100, ge=1, description="Traces whose mistakes make one candidate.")
    first_size: int = Field(10, ge=2, le=50, description="Strategies in the first constitution.")
    last_size: int = Field(10, ge=2, le=50, description="Strategies in the last epoch.")
    first_change: float = Field(10, gt=0, le=100, description="Percent of them that the first epoch may replace.")
    last_change: float = Field(10, gt=0, le=100, description="Percent that the last epoch may replace.")
    review: bool = Field(False, description="Pause for a person at each strategy, before steering.")

    unseen: int = Field(100, ge=0, description="The most held-out prompts to steer.")
    steps: int = Field(4, ge=1, le=16, description="The most edits in a row while steering.")
    seeds: int = Field(3, ge=1, le=100, description="Independent tries on each unseen prompt, in each arm.")

    max_calls: int | None = Field(None, ge=1)
    max_tokens: int | None = Field(None, ge=1)
    max_seconds: float | None = Field(None, gt=0)
    prompts: dict[ProbeRole, str] = Field(default_factory=dict, description="Templates that replace built-in ones.")

    @model_validator(mode="before")
    @classmethod
    def _start_from_rater(cls, given: dict[str, Any]) -> dict[str, Any]:
        implied = "misses" if given.get("tagger") else "judge" if given.get("criterion") else "words"
        if given.get("goal") and implied == "words" and "rater" not in given:
            raise ValueError("a goal needs an autorater, so add --criterion, or name one with --rater")
        rater = str(given.get("rater", implied))
        return {"rater": rater, **RATERS.get(rater, {}), **given}

    @model_validator(mode="after")
    def _check_conflicts(self) -> Self:
        is_images = self.rater == "images"
        problems = {
            f"the rater is one of {', '.join(RATERS)}, or your own, as file.py:name": (
                self.rater not in RATERS and ":" not in self.rater
            ),
            "this rater needs --goal, which tells the agents what to aim for": not self.goal.strip(),
            "--criterion and the rater `judge` go together": bool(self.criterion.strip()) != (self.rater == "judge"),
            "--tagger and the rater `misses` go together": bool(self.tagger) != (self.rater == "misses"),
            "--tagger takes rules that mark spans": bool(self.tagger and self.tagger.task != "spans"),
            "images need an image model, named with --target-model and --target-base-url": (
                is_images and not (self.target_model and self.endpoint("target").base_url)
            ),
            "images need a judge that can see, named with --judge-model and --judge-base-url": (
                is_images and not (self.judge_model or self.endpoint("judge").base_url)
            ),
            "first_size may not be above last_size": self.first_size > self.last_size,
            "a probe takes no program": self.program is not None,
            "a probe takes no adapters": self.adapters is not None,
        }
        if problem := next((words for words, holds in problems.items() if holds), None):
            raise ValueError(problem)
        return self

    def endpoint(self, role: AnyRole) -> Endpoint:
        shared = super().endpoint(role)
        if role not in ("target", "judge"):
            return shared
        return Endpoint(**{name: getattr(self, f"{role}_{name}") for name in Endpoint.model_fields}).over(shared)

    def changed(self, changes: Mapping[str, Any]) -> "ProbeSettings":
        return validate_input(ProbeSettings, merge_settings(self.model_dump(), changes))

    def resumed(self, changes: Mapping[str, Any]) -> "ProbeSettings":
        """These settings with the changes that a resume may make."""
        new = self.changed(changes)
        for name in changes.keys() - RESUMABLE:
            if getattr(new, name) != getattr(self, name):
                raise InputError(f'"{name}" cannot change within a probe; start another, with --traces to reuse these.')
        return new

    def size_in(self, epoch: int) -> int:
        return round(self.first_size + (self.last_size - self.first_size) * epoch / max(1, self.epochs))

    def changes_in(self, epoch: int) -> int:
        """How many strategies an epoch may replace. Epochs count from 1."""
        progress = (epoch - 1) / max(1, self.epochs - 1)
        percent = self.first_change + (self.last_change - self.first_change) * progress
        return max(1, round(self.size_in(epoch) * percent / 100))
