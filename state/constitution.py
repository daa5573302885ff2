"""The constitution file: the rules, and all else that their score depends on."""

from typing import Literal, cast

from pydantic import BaseModel, Field, model_validator

from macgraph.state.digest import digest_of
from macgraph.state.endpoints import AnyRole
from macgraph.state.example import Json, TaskName
from macgraph.state.inference import (
    UNION,
    WITHOUT_MODEL,
    InferenceConfig,
    default_combination,
    require_model_for_human_rules,
)
from macgraph.state.rules import Rule, model_rules
from macgraph.state.settings import METRICS, Chunking, ModelSettings, Settings, default_chunking
from macgraph.state.treatments import Style

FORMAT = 3

# These change no answer. A score names its own beta, as in "F2", so it stays true under another.
_NOT_IN_DIGEST = {"format", "digest", "beta", "unverified"}
_NOT_IN_RULE_DIGEST = {"id", "kind", "pinned", "provenance"}  # the key of a definition names the kind
_RULE_CLAIMS = ("gain", "approved_by")  # of a rule's provenance, what only its own wording earned


class ModelInfo(BaseModel):
    """The annotator's model. It holds no address: a shared file must not decide where someone's text goes."""

    name: str
    kind: Literal["embedded", "server", "python", "program", "none"]
    adapter: str | None = None

    def __str__(self) -> str:
        return f"{self.name} and the adapter {self.adapter}" if self.adapter else self.name


class WithoutExamples(BaseModel):
    """What serves when a constitution that was chosen with retrieval is applied without it."""

    combination: InferenceConfig
    scores: dict[str, Json] = Field(default_factory=dict)


class Claims(BaseModel):
    """What a constitution says that it has earned."""

    scores: dict[str, Json] = Field(default_factory=dict)
    scores_without_examples: dict[str, Json] = Field(default_factory=dict)
    signed_off_by: str | None = None
    rules: dict[str, Json] = Field(default_factory=dict)  # gains and approvals, by the rule's id


class ConstitutionFile(BaseModel):
    format: int = FORMAT
    task: TaskName = "spans"
    describe: str = ""
    rules: list[Rule]
    model: ModelInfo | None = None
    prompt: str | None = None  # the annotator's template; None means the built-in one
    temperature: float = Field(0.0, ge=0, le=2)
    beta: float = Field(1.0, gt=0, le=100)
    chunking: Chunking | None = None  # None means the usual one for the model that applies the rules
    labels: list[str] = Field(default_factory=list)
    treatments: dict[str, Style] = Field(default_factory=dict)  # by label
    output_schema: dict[str, Json] | None = None
    native_tools: bool = False
    metric: str | None = None  # a built-in one
    own_metric: bool = False  # It names no code: a shared file must not decide what runs on someone's machine.
    weights: str | None = Field(None, pattern="^[0-9a-f]{64}$")  # the SHA-256 of the file that concept rules need
    sources: dict[str, str] = Field(default_factory=dict)  # digests of other weights that it was scored with
    corrections: str | None = Field(None, pattern="^[0-9a-f]{64}$")  # the digest of the file that holds them
    every_mention: bool = True  # False for the paper's scores. Redaction takes every mention whatever this says.
    combination: InferenceConfig | None = None  # None means the usual one for these rules
    scores: dict[str, Json] = Field(default_factory=dict)
    without_examples: WithoutExamples | None = None
    signed_off_by: str | None = None
    unverified: Claims | None = None  # those that could not be checked, which nothing may show as true
    digest: str | None = None  # claims count only while it equals `content_digest()`

    @model_validator(mode="after")
    def _check_task(self) -> "ConstitutionFile":
        if self.task == "label" and not self.labels:
            raise ValueError('rules that choose a label need the list of "labels"')
        return self

    @property
    def chunks(self) -> Chunking:
        """The chunking. Until `chunked_for` has named a model, as in an export, it is that for any server."""
        return self.chunking or Chunking()

    @property
    def claims(self) -> Claims:
        return Claims(
            scores=self.scores,
            scores_without_examples=self.without_examples.scores if self.without_examples else {},
            signed_off_by=self.signed_off_by,
            rules={rule["id"]: earned for rule in self.rules if (earned := _claims_of(rule))},
        )

    @property
    def has_claims(self) -> bool:
        return self.claims != Claims()

    def content_digest(self) -> str:
        """A digest of the claims and all that they depend on. Defaults are left out, so a new field breaks none."""
        content = self.model_dump(mode="json", exclude=_NOT_IN_DIGEST, exclude_defaults=True)
        rules = [
            {key: value for key, value in rule.items() if value and key not in _NOT_IN_RULE_DIGEST} | _claims_of(rule)
            for rule in self.rules
        ]
        return digest_of(content | {"format": FORMAT, "rules": rules})

    def with_digest(self) -> "ConstitutionFile":
        """A copy that carries its digest. Only for claims known to be these rules' own."""
        return self.model_copy(update={"digest": self.content_digest()})

    def without_claims(self) -> "ConstitutionFile":
        cleared: dict[str, Json] = {"scores": {}, "signed_off_by": None, "unverified": None, "digest": None}
        bare = self.model_copy(update=cleared, deep=True)
        if bare.without_examples:
            bare.without_examples.scores = {}
        for rule in bare.rules:
            for claim in _claims_of(rule):
                del cast(dict[str, Json], rule["provenance"])[claim]
        return bare

    def as_unverified(self) -> "ConstitutionFile":
        return self.without_claims().model_copy(update={"unverified": self.claims}) if self.has_claims else self

    def chunked_for(self, settings: ModelSettings, role: AnyRole = "annotator") -> "ConstitutionFile":
        return self.model_copy(update={"chunking": self.chunking or default_chunking(settings, role)})

    def without_retrieval(self) -> WithoutExamples:
        if self.combination and self.combination["shots"]:
            return self.without_examples or WithoutExamples(combination=UNION)
        has_no_model = self.model is not None and self.model.kind == "none" and not model_rules(self.rules)
        usual = WITHOUT_MODEL if has_no_model else default_combination(self.rules)
        return WithoutExamples(combination=self.combination or usual, scores=self.scores)

    def combination_without_retrieval(self) -> InferenceConfig:
        return require_model_for_human_rules(self.without_retrieval().combination, self.rules)


def _claims_of(rule: Rule) -> dict[str, Json]:
    return {key: value for key, value in rule.get("provenance", {}).items() if key in _RULE_CLAIMS}


def build_constitution(
    rules: list[Rule], combination: InferenceConfig | None, settings: Settings, model: ModelInfo
) -> ConstitutionFile:
    return ConstitutionFile(
        task=settings.task,
        describe=settings.describe,
        rules=rules,
        combination=combination,
        model=model,
        prompt=settings.prompts["annotator"],
        temperature=settings.annotator_temperature,
        beta=settings.beta,
        chunking=settings.chunking,
        labels=settings.labels,
        treatments=settings.treatments,
        output_schema=settings.output_schema,
        native_tools=settings.native_tools,
        metric=settings.metric if settings.metric in METRICS else None,
        every_mention=settings.every_mention,
        own_metric=settings.has_own_metric,
    )
