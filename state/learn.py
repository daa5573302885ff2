"""The learning graph's state. It holds plain JSON values only: ids, answers and excerpts, never the data set."""

from typing import Literal, NotRequired, cast

from typing_extensions import TypedDict

from macgraph.state.example import Json
from macgraph.state.inference import InferenceConfig, default_combination
from macgraph.state.rules import Edit, Rule, is_human_rule, last_rule_number, marking_rules

FORMAT = 1

# The state is stored at every step, so what accumulates in it is bounded. The journal keeps the rest.
REJECTIONS_KEPT = 3
TREND_KEPT = 4
REFUSED = "a reviewer refused it"  # starts the reason of such a rejection


Counts = dict[str, int]


class Mistake(TypedDict):
    """One error on an example, with the text around it."""

    kind: str
    group: str  # errors that one rule might fix share it
    example: str
    phrase: str
    context: str


class Cluster(TypedDict):
    """Like errors from recent batches, which one rule might mend."""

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


class Rejection(TypedDict):
    edit: str
    reason: str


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


class Version(TypedDict):
    """One numbered state of the rules."""

    number: int
    rules: list[Rule]
    score: float | None  # on validation
    combination: NotRequired[InferenceConfig]  # as validation chose it


class LearnState(TypedDict):
    format: int
    run: str  # the run folder
    settings: dict[str, Json]

    # The constitution
    rules: list[Rule]
    version: int
    rules_made: int
    start: Version
    best: Version | None
    with_retrieval: Version | None  # the best, if it scores higher still with retrieved examples
    validated: int | None  # the version that was validated last

    sentence: int | None  # the next one of a written policy, while that is read
    inducing: bool  # rules that need no model are searched for before the first batch
    # A run of version 0.1.0 lacks these two, `sentence`, `refining` and `changed_at`.
    drafting: bool  # then prose rules are drafted
    draft: list[Drafted] | None  # None until it is written

    # The batch
    batches: int  # in the whole run
    batch_number: int
    batch: list[str]
    answers: dict[str, Json]
    errors: list[Mistake]  # a sample
    error_counts: Counts
    trend: list[Counts]  # error counts of earlier batches
    pool: list[str]  # recent examples whose answers under these rules are on record, the latest first
    clusters: list[Cluster]  # one for each try on the batch
    failures: Counts  # by cluster
    tries_left: int
    last_gain: int  # the batch in which an edit was last accepted

    # The edit under way
    candidates: list[Edit]
    proposal: Edit | None
    trial: Trial | None
    refusal: Refusal | None
    approved_by: str | None
    rejections: list[Rejection]
    refining: Overreach | None

    # The run
    step: int
    changed_at: int  # the step at which a fork last changed the settings or the rules
    verdicts: Counts
    stop: str | None  # why learning ends early
    corrected: list[dict[str, Json]]  # what corrections needed, and how each was mended; 0.1.0 lacks it
    sign_off: dict[str, Json] | None
    summary: dict[str, Json] | None


Update = dict[str, Json]
ONLY_CORRECTING = "only corrections were asked for"  # a reason to stop


def initial_state(run: str, settings: dict[str, Json], start: Version) -> LearnState:
    return LearnState(
        format=FORMAT,
        run=run,
        settings=settings,
        rules=start["rules"],
        version=0,
        rules_made=last_rule_number(start["rules"]),
        start=start,
        best=None,
        with_retrieval=None,
        validated=None,
        sentence=None,
        inducing=False,
        drafting=False,
        draft=None,
        batches=0,
        batch_number=0,
        batch=[],
        answers={},
        errors=[],
        error_counts={},
        trend=[],
        pool=[],
        clusters=[],
        failures={},
        tries_left=0,
        last_gain=0,
        candidates=[],
        proposal=None,
        trial=None,
        refusal=None,
        approved_by=None,
        rejections=[],
        refining=None,
        step=0,
        changed_at=0,
        verdicts={},
        stop=None,
        corrected=[],
        sign_off=None,
        summary=None,
    )


def proposal_of(state: LearnState) -> Edit:
    assert state["proposal"] is not None, "only reached with an edit under way"
    return state["proposal"]


def trial_of(state: LearnState) -> Trial:
    assert state["trial"] is not None, "only reached after a trial"
    stored: Json = state["trial"]
    return cast(Trial, {"z_score": stored.get("strength"), **stored})  # its name in runs of version 0.1.0


def cluster_of(state: LearnState) -> Cluster | None:
    """What the try under way is about."""
    return state["clusters"][-state["tries_left"]] if 0 < state["tries_left"] <= len(state["clusters"]) else None


def current_errors(state: LearnState) -> list[Mistake]:
    return cluster["errors"] if (cluster := cluster_of(state)) else state["errors"]


def is_reading_policy(state: LearnState) -> bool:
    return state.get("sentence") is not None


def is_tried_with_draft(state: LearnState) -> bool:
    """Whether the edit under way is tried with the rest of its draft. Alone, it would replace the model's judgement."""
    return state.get("drafting", False) and not marking_rules(state["rules"])


def has_tries_left(state: LearnState) -> bool:
    return state["tries_left"] > 0 and not state["stop"]


def is_last_batch(state: LearnState) -> bool:
    return bool(state["stop"]) or (state["batch_number"] >= state["batches"] and not state["inducing"])


def count_agent_verdicts(state: LearnState) -> Counts:
    """The counts of verdicts on the agents' edits. Those on other edits start with a kind, as "pattern accepted"."""
    return {verdict: count for verdict, count in state["verdicts"].items() if " " not in verdict}


def is_protected(rule: Rule, state: LearnState) -> bool:
    """Whether a person wrote, approved or supplied a rule, which exempts it from pruning."""
    return is_human_rule(rule) or "approved_by" in rule.get("provenance", {}) or rule in state["start"]["rules"]


def shipped_version(state: LearnState) -> Version:
    """The version that the run ends with: the best, or else the start."""
    return state["with_retrieval"] or state["best"] or state["start"]


def combination_of(version: Version) -> InferenceConfig:
    return version.get("combination") or default_combination(version["rules"])
