"""Everything that can be set for a run. Secrets are never settings: only the names of their variables are."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from macgraph.state.checking import Strict, validate_input
from macgraph.state.endpoints import AnyRole, Endpoint, Role, ServerAddress, merge_settings
from macgraph.state.errors import InputError
from macgraph.state.example import Json, TaskName
from macgraph.state.treatments import DateOrder, Style

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"
DEFAULT_ENCODER = "distilbert/distilroberta-base"
DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"

PromptSize = Literal["short", "full"]

METRICS: dict[str, TaskName] = {"accuracy": "label", "macro_f1": "label", "overlap": "text", "exact": "text"}
CODE = ("program", "metric", "corpus_metric")  # settings that can name the user's own code


def is_own_metric(metric: str | None) -> bool:
    return metric is not None and metric not in METRICS


def _make_absolute(path: object) -> object:
    """Make a path absolute, since a run may be resumed from another folder."""
    return str(Path(path).absolute()) if path and isinstance(path, str | os.PathLike) else path or None


WholePath = Annotated[str | None, BeforeValidator(_make_absolute)]


# A repository's name, or a folder that a resume must find from anywhere.
ModelPlace = Annotated[str, BeforeValidator(lambda name: str(Path(name).absolute()) if Path(name).is_dir() else name)]


def _expand_kinds(given: Mapping[str, Any]) -> dict[str, Any]:
    """`kinds` is a short way to set three switches."""
    rest = {name: value for name, value in given.items() if name != "kinds"}
    if (kinds := given.get("kinds")) is None:
        return rest
    named = {str(kind).strip() for kind in (kinds.split(",") if isinstance(kinds, str) else kinds)}
    if not named or named - {"pattern", "concept", "prose"}:
        raise ValueError("--kinds takes any of pattern, concept and prose, with commas between them")
    if "prose" in named and rest.get("no_model"):
        raise ValueError("prose rules need a model, so leave out either --no-model or prose")
    return rest | {"patterns": "pattern" in named, "concepts": "concept" in named, "no_model": "prose" not in named}


class ModelSettings(Endpoint):
    """How models are called, in learning and in applying."""

    concurrency: int = Field(8, ge=1, le=1024, description="Calls in flight at once.")
    timeout: float | None = Field(None, gt=0, description="Seconds for one call: 120, or 900 on the embedded server.")
    retries: int = Field(6, ge=0, description="Further attempts after a 429, a 5xx, a timeout or a lost connection.")
    reply_tokens: int | None = Field(None, ge=1, description="A fixed limit on one reply, thinking included.")
    seed: int = Field(0, description="Fixes the split, the order of batches and the sampling.")
    program: str | None = Field(None, description="The user's own code, to take the annotator's place.")
    adapters: WholePath = Field(None, description="The folder of `macgraph distill`, for an adapter in each role.")

    def endpoint(self, role: AnyRole) -> Endpoint:
        return Endpoint(model=self.model, base_url=self.base_url, api_key_env=self.api_key_env)


class ApplySettings(ModelSettings):
    shots: int = Field(0, ge=0, description="Labelled passages shown to the model with each text.")
    retrieval: Literal["similar", "random"] = "similar"
    embedder: str = DEFAULT_EMBEDDER
    encoder: str | None = Field(None, description="Where the concepts' encoder is, if not under the name that it had.")
    typed: bool = Field(False, description="Give each span one of the training data's labels.")
    always: list[str] = Field([], description="Values to mark whatever the rules say.")
    never: list[str] = Field([], description="Values to leave whatever the rules say.")
    date_order: DateOrder | None = Field(None, description="How 03/01/2024 is read when dates move.")
    cache: WholePath = Field(None, description="A file in which to keep replies.")
    trace: Literal["off", "masked", "full"] = "off"
    beta: float | None = Field(None, gt=0, le=100)
    metric: str | None = None
    corpus_metric: str | None = None


class Chunking(Strict):
    size: int = Field(1200, ge=100, description="The most characters in one call.")
    overlap: int = Field(120, ge=0, description="A phrase this long or shorter is whole in at least one chunk.")

    @model_validator(mode="before")
    @classmethod
    def _default_overlap(cls, given: object) -> object:
        if isinstance(given, Mapping) and isinstance(size := given.get("size"), int):
            return {"overlap": max(0, min(cls.model_fields["overlap"].default, size // 8)), **given}
        return given

    @model_validator(mode="after")
    def _check_overlap(self) -> "Chunking":
        if self.overlap > self.size // 4:
            raise ValueError("overlap may be a quarter of size at most")
        return self


def default_chunking(settings: ModelSettings, role: AnyRole = "annotator") -> Chunking:
    """The chunking when none is given: shorter for a small model, which misses phrases in long ones."""
    endpoint = settings.endpoint(role)
    return Chunking(size=400) if endpoint.is_embedded and endpoint.is_small and not settings.program else Chunking()


# Presets are settings of one graph. The fields' own defaults are the paper's.
PRESETS: dict[str, dict[str, Any]] = {
    "paper": {},
    "default": {
        "draft": True,
        "rule_examples": True,
        "candidates": 0,
        "gate": "paired",
        "patterns": True,
        "refuse_private_values": True,
        "weigh_prose": True,
        "patience": 4,
        "temperature": 0.2,
    },
}


class Settings(ModelSettings):
    """The settings of a learning run."""

    task: TaskName = Field("spans", description="Unless it is given, the data says which.")
    describe: str = Field("", description="The task in the user's words, for the prompts.")
    labels: list[str] = Field(default_factory=list, description="The classes, or the kinds of span; from the data.")
    output_schema: dict[str, Json] | None = Field(None, description="Of the text task's answers; from the data.")
    native_tools: bool = Field(False, description="Use the server's own tool calls, and not JSON held to a schema.")
    metric: str | None = Field(None, description="A built-in one, or the user's function of one example and answer.")
    corpus_metric: str | None = Field(None, description="The user's function of all examples and answers.")
    preset: Literal["default", "paper"] = Field("default", description="`paper` is the MAC paper's Algorithm 1.")
    beta: float = Field(1.0, gt=0, le=100, description="Above 1, a miss costs more than a false alarm.")
    epochs: int = Field(3, ge=1, description="Passes over the training examples.")
    batch_size: int = Field(8, ge=1, description="Examples that each edit is drawn from and tried on.")
    tries: int = Field(3, ge=1, description="Edits tried on one batch before moving on.")
    validate_every: int = Field(5, ge=1, description="Batches between validations.")
    max_rules: int = Field(20, ge=1, description="The rule budget.")
    prompt_size: PromptSize | None = Field(None, description="For the agents. Unless it is given, their model says.")
    errors_shown: int = Field(6, ge=1, description="Errors of each kind that the agents see.")
    context_chars: int = Field(20, ge=0, description="Characters shown on each side of an error.")
    temperature: float = Field(1.0, ge=0, le=2, description="For the agents' first try on a batch.")
    chunking: Chunking = Chunking()

    # The three departures from the paper.
    validate_start: bool = Field(True, description="Validate the starting rules, so that they can win.")
    skip_clean_batches: bool = Field(True, description="A batch with no errors costs no agent call.")
    annotator_temperature: float = Field(0.0, ge=0, le=2)

    questions: bool | None = Field(
        None, description="Ask prose rules as yes-or-no questions. Unless it is given, the data says."
    )
    draft: bool = Field(False, description="Begin with a prose rule for each kind of span, class or optional argument.")
    protect: bool | None = Field(None, description="Choose rules to leak little. Off, the metric is F-beta.")
    rule_examples: bool = Field(False, description="Give each new rule an invented example.")
    candidates: int = Field(1, ge=0, le=16, description="Wordings asked for on each try; 0 goes by the server's room.")
    guidelines: str = Field("", description="The annotators' written guidelines.")
    policy: str = Field("", description="A written policy, from which the first rules are drafted.")
    refuse_private_values: bool = Field(False, description="Refuse rules that quote a rare labelled value.")
    gate: Literal["strict", "paired"] = Field("strict", description="`paired` discards gains that noise explains.")
    patience: int = Field(0, ge=0, description="Stop after so many batches without an accepted edit; 0 never does.")
    weigh_prose: bool = Field(False, description="Measure what is lost without each prose rule, for the report.")
    shots: int = Field(0, ge=0, description="Ship with so many retrieved examples, if validation favours that.")
    embedder: str = DEFAULT_EMBEDDER
    patterns: bool = Field(False, description="Learn pattern rules before the first batch.")
    write_prose: bool = Field(True, description="Off, no agent is asked, and the prose rules stay as they were given.")
    no_model: bool = Field(False, description="Ask no language model. By itself, it learns pattern rules alone.")
    concepts: bool | None = Field(None, description="Learn concept rules. Unless it is given, the data says.")
    encoder: ModelPlace = Field(DEFAULT_ENCODER, description="The pretrained model that is taught concepts of spans.")
    quick: bool | None = Field(None, description="Teach in seconds, by leaving the encoder as it is. For small data.")
    max_leak: float | None = Field(
        None, ge=0, lt=100, description="The aim: the most private text left unmarked, in %."
    )
    treatments: dict[str, Style] = Field({}, description="How each label is redacted, unless a call says otherwise.")
    review: bool = Field(False, description="Pause for a person at each edit that passes the gate, and at the end.")

    max_calls: int | None = Field(None, ge=1, description="Hard limit on model calls.")
    max_tokens: int | None = Field(None, ge=1, description="Hard limit on prompt and reply tokens together.")
    max_seconds: float | None = Field(None, gt=0, description="Hard limit on time spent waiting for models.")

    agent_model: str | None = Field(None, description="The model for the decision, creator and editor agents.")
    agent_base_url: ServerAddress = None
    agent_api_key_env: str | None = None
    roles: dict[Role, Endpoint] = Field(default_factory=dict, description="An endpoint for a single role.")
    prompts: dict[Role, str] = Field(default_factory=dict, description="Templates that replace the built-in ones.")

    @model_validator(mode="before")
    @classmethod
    def _start_from_preset(cls, given: dict[str, Any]) -> dict[str, Any]:
        return PRESETS.get(str(given.get("preset", "default")), {}) | _expand_kinds(given)

    @model_validator(mode="after")
    def _check_conflicts(self) -> "Settings":
        models = self.model, self.base_url, self.agent_model, self.agent_base_url, self.roles, self.adapters
        if self.no_model and any(models) and not self.policy:
            raise ValueError("--no-model, or --kinds without prose, uses no model or server, so leave out either")
        if self.no_model and (self.shots or self.guidelines):
            raise ValueError("only a model reads --shots and --guidelines, so leave out either them or --no-model")
        if (self.searches or self.max_leak is not None) and self.is_paper:
            raise ValueError("the paper has no pattern rules, concepts or --max-leak, so leave out --preset paper")
        if self.max_leak is not None and self.has_own_metric:
            raise ValueError("your own metric takes the place of --max-leak, so leave out one of them")
        if self.concepts and (self.program or self.task not in ("spans", "label")):
            raise ValueError("concepts are for spans and classes, without a program, so leave them out of --kinds")
        if self.program and (self.no_model or self.shots or self.native_tools or "annotator" in self.roles):
            raise ValueError("a program takes the annotator's place, so --no-model, --shots and the like do not apply")
        if self.policy and (self.is_paper or self.program or self.has_own_metric or self.task != "spans"):
            raise ValueError("--policy is for spans, without the paper preset, a program or your own metric")
        if self.questions and not self.can_ask_questions:
            raise ValueError(
                "questions are for spans and classes, without the paper preset, a program or your own metric"
            )
        if self.native_tools and self.shots:
            raise ValueError("retrieved examples are shown as JSON, so leave out either --shots or native_tools")
        return self

    @model_validator(mode="after")
    def _check_task_options(self) -> "Settings":
        if is_own_metric(self.metric) and ":" not in str(self.metric):
            raise ValueError(f"the metric is one of {', '.join(METRICS)}, or your own, as file.py:name")
        is_the_tools_own = (self.task, self.metric) == ("tools", "accuracy")
        needs: dict[str, TaskName | None] = {
            "--no-model": "spans" if self.no_model and not self.concepts else None,
            "--max-leak": None if self.max_leak is None else "spans",
            "--beta": "spans" if self.beta != 1 else None,
            "native_tools": "tools" if self.native_tools else None,
            f"--metric {self.metric}": None if is_the_tools_own else METRICS.get(self.metric or ""),
        }
        for setting, task in needs.items() if "task" in self.model_fields_set else ():
            if task not in (None, self.task):
                raise ValueError(f'{setting} is for the task "{task}", and this is "{self.task}"; leave it out')
        return self

    @property
    def is_paper(self) -> bool:
        """Whether this is the paper's preset, which has no error clusters, lint for sense, excerpts or pruning."""
        return self.preset == "paper"

    @property
    def can_ask_questions(self) -> bool:
        return self.task in ("spans", "label") and not (self.is_paper or self.program or self.has_own_metric)

    @property
    def asks_about_phrases(self) -> bool:
        return bool(self.questions) and self.task == "spans"

    @property
    def asks_conditions(self) -> bool:
        return bool(self.questions) and self.task == "label"

    @property
    def takes_patterns(self) -> bool:
        return self.task == "spans" and not self.program

    @property
    def learns_patterns(self) -> bool:
        return self.takes_patterns and (self.patterns or (self.no_model and not self.concepts))

    @property
    def searches(self) -> bool:
        """Whether rules that need no model are searched for."""
        return self.learns_patterns or bool(self.concepts)

    @property
    def temperature_step(self) -> float:
        """What each retry adds to the agents' temperature."""
        return 0.1 if self.is_paper else 0.3

    @property
    def every_mention(self) -> bool:
        """Whether further mentions of a phrase are marked. The paper scores the model's own phrases."""
        return not self.is_paper

    @property
    def learns_prose(self) -> bool:
        return self.write_prose and not self.no_model

    @property
    def writes_questions(self) -> bool:
        return self.asks_about_phrases and self.learns_prose

    @property
    def drafts(self) -> bool:
        suits = {"spans": not self.questions, "label": self.questions, "tools": not self.program}.get(self.task)
        return bool(self.draft and suits) and self.learns_prose and not self.has_own_metric

    @property
    def has_small_writer(self) -> bool:
        """Whether a small model writes rules for spans, and is shown no more than it can use."""
        return self.prompt_size == "short" and self.task == "spans" and not self.is_paper

    @property
    def protects(self) -> bool:
        """Whether spans are scored by protection."""
        return self.max_leak is not None or bool(self.concepts if self.protect is None else self.protect)

    @property
    def has_own_metric(self) -> bool:
        return bool(self.corpus_metric) or is_own_metric(self.metric)

    @property
    def cuts_documents(self) -> bool:
        """Whether learning uses excerpts. The user's program or metric may need a whole record."""
        has_own_code = self.program or self.has_own_metric
        return not self.is_paper and self.task == "spans" and self.learns_prose and not has_own_code

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        kept = self.model_dump()
        if changes.get("preset", self.preset) != self.preset:
            kept = {name: value for name, value in kept.items() if all(name not in p for p in PRESETS.values())}
            kept["concepts"] = kept["protect"] = kept["questions"] = None
        needs_listing = is_own_metric(changes.get("metric")) or any(map(changes.get, _NEED_LISTING))
        kept["questions"] = kept["questions"] and not needs_listing
        if "kinds" in changes:
            kept["no_model"] = False
        elif changes.get("no_model"):
            kept["concepts"] = None
        return validate_input(Settings, merge_settings(kept, changes))

    def resumed(self, changes: Mapping[str, Any]) -> "Settings":
        """These settings with the changes that a resume may make."""
        new = self.changed(changes)
        fixed = [name for name, value in vars(new).items() if name not in RESUMABLE and value != vars(self)[name]]
        moved = [role for role, own in new.roles.items() if own.model != self.roles.get(role, Endpoint()).model]
        if fixed := fixed + [f"roles.{role}.model" for role in moved]:
            raise InputError(f'"{fixed[0]}" cannot change within a run; `macgraph fork` starts a run where it can.')
        return new

    def endpoint(self, role: AnyRole) -> Endpoint:
        shared = super().endpoint(role)
        if role != "annotator":
            agents = Endpoint(model=self.agent_model, base_url=self.agent_base_url, api_key_env=self.agent_api_key_env)
            shared = agents.over(shared)
        return next((own for name, own in self.roles.items() if name == role), Endpoint()).over(shared)


_NEED_LISTING = ("corpus_metric", "program")
# What a resume may change: how models are reached and how much is spent, but not what is asked of them.
RESUMABLE = {
    *("base_url", "api_key_env", "agent_base_url", "agent_api_key_env", "roles", "adapters"),
    *("concurrency", "timeout", "retries", "reply_tokens", "max_calls", "max_tokens", "max_seconds"),
}
