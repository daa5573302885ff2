"""The learning graph's state: all that decides what a run does next. It is plain JSON, and never holds the data set."""

from typing import Annotated, Literal, NotRequired, cast

from typing_extensions import TypedDict

from macgraph.state.example import Json
from macgraph.state.inference import InferenceConfig, default_combination
from macgraph.state.rules import Edit, Rule, is_human_rule, last_rule_number, marking_rules, needs_model
from macgraph.state.run import RunState, Update, about, initial_run_state
from macgraph.state.tries import (
    Acceptance,
    Cluster,
    Counts,
    Drafted,
    Excerpt,
    Exchange,
    Mistake,
    Overreach,
    Refusal,
    Rejection,
    Trial,
    Veto,
    abridge,
)

Phase = Literal["policy", "search", "draft", "batches", "thresholds", "selection", "corrections", "sign_off", "done"]


class Version(TypedDict):
    """One numbered state of the rules."""

    number: int
    rules: list[Rule]
    score: float | None  # on validation
    combination: NotRequired[InferenceConfig]  # as validation chose it


class Unedited(TypedDict):
    rules: list[Rule]
    proposal: Edit | None


class LearnState(RunState):
    phase: Annotated[Phase, about("What the run is doing. The phases come in this order.")]
    last_node: Annotated[str, about("The node that ran last, so that no update can skip the one that follows.")]
    pending: Annotated[list[Phase], about("Which of the phases before the first batch are not finished.")]

    rules: Annotated[list[Rule], about("The constitution. Edit it, and your change is linted, tried and shipped.")]
    rules_made: Annotated[int, about("The number in the last rule's id, so that no id is used twice.")]
    start: Annotated[Version, about("The rules that a person gave or last edited. No earlier version can win.")]
    validated: Annotated[Version | None, about("The version that was validated last.")]
    best: Annotated[Version | None, about("The version that did best on validation.")]
    with_retrieval: Annotated[Version | None, about("The best, if it scores higher still with retrieved examples.")]
    latest: Annotated[Version | None, about("The last version learned, once a better one has taken its place.")]

    batch_number: Annotated[int, about("Counted from 1, through all epochs.")]
    batch: Annotated[list[Excerpt], about("The batch's examples, with the start of each text.")]
    answers: Annotated[dict[str, Json], about("The annotator's answers on the batch, until they are matched.")]
    errors: Annotated[list[Mistake], about("A sample of the batch's errors.")]
    error_counts: Annotated[Counts, about("All of the batch's errors, by kind.")]
    trend: Annotated[list[Counts], about("The error counts of the last few batches.")]
    pool: Annotated[list[str], about("Recent examples whose answers under these rules are cached, the latest first.")]
    clusters: Annotated[list[Cluster], about("The like errors that each try on this batch is about.")]
    failures: Annotated[Counts, about("Failed tries, by cluster.")]
    tries_left: Annotated[int, about("On this batch, the one under way included.")]
    wordings: Annotated[int, about("How many wordings a writer is asked for on each try.")]
    last_gain: Annotated[int, about("The batch in which an edit was last accepted.")]

    exchanges: Annotated[list[Exchange], about("What each agent was told, and said, in the try under way.")]
    proposal: Annotated[Edit | None, about("The edit under way. Change it, and it is tried again as yours.")]
    trial: Annotated[Trial | None, about("The scores without and with the proposal.")]
    refusal: Annotated[Refusal | None, about("Why the try under way fails.")]
    approved_by: Annotated[str | None, about("Who approved the proposal.")]
    refining: Annotated[Overreach | None, about("A rejected rule that marked too much, for the Editor to narrow.")]

    sentence: Annotated[int, about("How many sentences of a written policy have been read.")]
    draft: Annotated[list[Drafted] | None, about("The drafted rules that wait to be proposed, once they are written.")]
    corrections: Annotated[list[Edit] | None, about("The edits that corrections still need, once they are known.")]
    corrected: Annotated[list[dict[str, Json]], about("Each fault that corrections showed, and what fixed it.")]

    rejections: Annotated[list[Rejection], about("Every edit that lint, the gate or a reviewer turned down.")]
    accepted: Annotated[list[Acceptance], about("Every edit that became a version.")]
    vetoes: Annotated[list[Veto], about("What a person refused or removed. It is not proposed again.")]
    changed_at: Annotated[int, about("The step at which a fork changed the run. What failed before may pass now.")]
    verdicts: Annotated[Counts, about("How many tries ended in each way.")]
    sign_off: Annotated[dict[str, Json] | None, about("The reviewer's answer about the result.")]
    code: Annotated[list[str], about("The identities of your program and metrics, to which the scores belong.")]
    unedited: Annotated[Unedited, about("The rules and the proposal as the graph left them, to notice a hand edit.")]


# An edit to one of these would falsify the record, so it is refused.
SEALED = (
    *("run", "settings", "unedited", "version", "start", "validated", "best", "with_retrieval", "latest"),
    *("phase", "last_node", "trial", "refusal", "approved_by", "refining", "draft", "corrections", "sign_off"),
)
NO_TRY: Update = {"proposal": None, "trial": None, "refusal": None, "approved_by": None, "exchanges": []}


def initial_state(start: Version, pending: list[Phase]) -> LearnState:
    state: Update = {**initial_run_state(), **NO_TRY, "phase": first_phase(pending), "pending": pending}
    state |= {"start": start, "rules": start["rules"], "rules_made": last_rule_number(start["rules"])}
    state |= dict.fromkeys(("batch_number", "tries_left", "wordings", "last_gain", "sentence", "changed_at"), 0)
    state |= dict.fromkeys(("validated", "best", "with_retrieval", "latest", "refining"))
    state |= dict.fromkeys(("draft", "corrections", "sign_off"))
    state |= {name: [] for name in ("batch", "errors", "trend", "pool", "clusters")}
    state |= {name: [] for name in ("corrected", "rejections", "accepted", "vetoes", "code")}
    state |= {name: {} for name in ("answers", "error_counts", "failures", "verdicts")}
    return cast(LearnState, state)


def updated(state: LearnState, update: Update) -> LearnState:
    return cast(LearnState, {**state, **update})


def first_phase(pending: list[Phase]) -> Phase:
    return pending[0] if pending else "batches"


def end_phase(state: LearnState) -> Update:
    pending = [phase for phase in state["pending"] if phase != state["phase"]]
    return {"pending": pending, "phase": first_phase(pending)}


def is_edited_by_hand(state: LearnState) -> bool:
    return Unedited(rules=state["rules"], proposal=state["proposal"]) != state["unedited"]


def proposal_of(state: LearnState) -> Edit:
    assert state["proposal"] is not None, "only reached with an edit under way"
    return state["proposal"]


def veto_proposal(state: LearnState, reason: str, is_reworded: bool) -> Update:
    """Keep what a person turned down from coming back. After a rewording, only a search would find it again."""
    edit = proposal_of(state)
    is_vetoed = not is_reworded if needs_model(edit) else edit["proposed_by"] != "person"
    return {"vetoes": [*state["vetoes"], Veto(edit=abridge(edit), reason=reason)]} if is_vetoed else {}


def next_rule_id(state: LearnState) -> str:
    return f"r{state['rules_made'] + 1}"


def next_version(state: LearnState) -> int:
    return 1 + max(state["version"], state["latest"]["number"] if state["latest"] else 0)


def make_current(version: Version) -> Update:
    return {"rules": version["rules"], "version": version["number"]}


def restart_from(version: Version) -> Update:
    """Make a person's rules the start, so that no earlier version can win."""
    return make_current(version) | {"start": version, "best": None, "with_retrieval": None, "latest": None}


def forget_scores(state: LearnState) -> None:
    """Discard validation scores that were measured in another way: the best may now be worse than the start."""
    if state["best"]:
        state["best"], state["validated"], state["with_retrieval"] = {**state["start"], "score": None}, None, None


def cluster_of(state: LearnState) -> Cluster | None:
    """What the try under way is about."""
    return state["clusters"][-state["tries_left"]] if 0 < state["tries_left"] <= len(state["clusters"]) else None


def current_errors(state: LearnState) -> list[Mistake]:
    return cluster["errors"] if (cluster := cluster_of(state)) else state["errors"]


def is_tried_with_draft(state: LearnState) -> bool:
    """Whether the edit under way is tried with the rest of its draft. Alone, it would replace the model's judgement."""
    return state["phase"] == "draft" and not marking_rules(state["rules"])


def has_tries_left(state: LearnState) -> bool:
    return state["tries_left"] > 0 and not state["stop"]


def is_trying(state: LearnState) -> bool:
    return bool(state["proposal"] or state["refusal"])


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
