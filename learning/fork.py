"""Branch a new run from a past step of another. The parent is only read."""

import logging
import shutil
import uuid
from dataclasses import dataclass, replace
from typing import cast

from macgraph.documents.sources import Source
from macgraph.labels.dataset import read_dataset
from macgraph.learning.concepts import (
    check_concepts_fit,
    check_room,
    copy_concepts,
    drop_approvals,
    without_learned_concepts,
)
from macgraph.learning.new_run import build_starting_version, check_patterns_fit, copy_data
from macgraph.learning.split import Splits, count_seen, read_splits, record_assignments
from macgraph.models.objects import Objects, identify_code
from macgraph.rules.corrections import Corrections, read_run_corrections
from macgraph.rules.files import RuleSource, read_constitution
from macgraph.rules.kinds import list_concepts
from macgraph.state.constitution import ModelInfo
from macgraph.state.errors import InputError
from macgraph.state.learn import (
    NO_TRY,
    LearnState,
    Phase,
    Version,
    count_agent_verdicts,
    first_phase,
    forget_scores,
    make_current,
    next_version,
    restart_from,
    updated,
)
from macgraph.state.rules import Rule, build_edit, definition_of, format_rule, last_rule_number
from macgraph.state.settings import Settings
from macgraph.state.tries import Veto
from macgraph.store.calls import inherit_calls
from macgraph.store.journal import Step
from macgraph.store.run_folder import Manifest, RunFolder

log = logging.getLogger("macgraph")


@dataclass(frozen=True)
class ForkPlan:
    parent: RunFolder
    settings: Settings
    state: LearnState
    corrections: Corrections | None


def plan_fork(parent: RunFolder, step: int | None, rules: RuleSource | None, settings: Settings) -> ForkPlan:
    """Work out a fork's state from the parent's after `step`, with other rules or settings."""
    inherited = parent.manifest().settings
    if (stored := parent.load_state(step)) is None:
        raise InputError(f"{parent.path} has no step {step}; `macgraph history {parent.path}` lists them.")
    if settings.task != inherited.task:
        raise InputError("A fork keeps its parent's data, and so its task; start a new run with --from instead.")
    if settings.policy != inherited.policy:
        raise InputError("A fork keeps its parent's policy; start a new run for another.")
    if settings.policy and settings.no_model and not inherited.no_model and parent.labels_file.exists():
        raise InputError(f"To compile a policy, give {parent.labels_file} to `macgraph learn`, with these --kinds.")
    is_searched = inherited.concepts and "search" not in stored["pending"]
    state = _reopen(cast(LearnState, stored), settings, is_changed=settings != inherited or rules is not None)
    if set(count_agent_verdicts(state)) == {"unusable"}:
        del state["verdicts"]["unusable"]  # other agents get a fresh chance
    if _scoring_settings(settings) != _scoring_settings(inherited):
        forget_scores(state)
    is_retaught = _basis_of_concepts(settings) != _basis_of_concepts(inherited)
    aims = ((each.beta, each.max_leak, each.metric, each.corpus_metric) for each in (settings, inherited))
    if rules is None and settings.is_paper and any("question" in rule for rule in state["rules"]):
        state = _restart_from(state, build_starting_version(read_constitution(state["rules"]), settings))
    if rules is not None:
        state = _restart_from(state, build_starting_version(read_constitution(rules), settings))
    elif is_retaught or not settings.concepts or len(set(aims)) > 1:
        is_searched = False
        _withdraw_concept_rules(state)
    if not is_searched:  # otherwise a concept with no rule is one that was turned down
        check_room(state["rules"], settings, read_splits(parent, parent.manifest()).train)
    if rules is None and settings.no_model and "policy" not in state["pending"]:
        build_starting_version(read_constitution(state["rules"]), settings)
    for listed in (state["rules"], state["start"]["rules"]):
        check_concepts_fit(listed, settings, parent)
        drop_approvals(listed if is_retaught else [])
    check_patterns_fit([*state["rules"], *state["start"]["rules"]], settings)
    corrections = read_run_corrections(parent.path)
    return ForkPlan(parent, settings, state, corrections and corrections.adding([]))


def _reopen(state: LearnState, settings: Settings, is_changed: bool) -> LearnState:
    """The state, ready to go on learning from its last version."""
    if (latest := state["latest"]) and latest["number"] >= state["version"]:
        state = updated(state, make_current(latest) | {"validated": None if latest["score"] is None else latest})
    state = updated(state, NO_TRY | dict.fromkeys(("stop", "latest", "with_retrieval", "corrections", "sign_off")))
    state["last_gain"], state["corrected"] = state["batch_number"], []
    state["tries_left"] = min(state["tries_left"], settings.tries if settings.learns_prose else 0)
    if is_changed:  # what failed before may pass now
        state = updated(state, {"failures": {}, "clusters": [], "refining": None, "changed_at": state["step"] + 1})
        if state["tries_left"] and (settings.searches or not state["batch_number"]):  # the batch is drawn again later
            *trend, counts = state["trend"] or [{}]
            number = max(0, state["batch_number"] - 1)
            state = updated(state, {"tries_left": 0, "batch_number": number, "trend": trend, "error_counts": counts})
    wanted: dict[Phase, bool] = {
        "policy": "policy" in state["pending"],
        "search": settings.searches and not state["tries_left"],
        "draft": "draft" in state["pending"] and settings.learns_prose,
    }
    pending = [phase for phase, is_wanted in wanted.items() if is_wanted]
    return updated(state, {"pending": pending, "phase": first_phase(pending)})


def plan_correction(parent: RunFolder, labelled: Source, settings: Settings) -> ForkPlan:
    """A fork that starts from the rules which the parent shipped, and learns nothing."""
    if settings.task != "spans" or settings.program:
        raise InputError(f"{parent.path} has no rules that mark spans, which is what corrections are for.")
    plan, data = plan_fork(parent, None, parent.path, settings), read_dataset(labelled, "corrections", "spans")
    for warning in data.warnings:
        log.warning("%s: %s", data.name, warning)
    plan.state["phase"], plan.state["pending"] = "selection", []
    return replace(plan, corrections=(plan.corrections or Corrections()).adding(data.examples))


def _withdraw_concept_rules(state: LearnState) -> None:
    """Take out the concept rules that were searched for. They share one threshold, so the search proposes them anew."""
    kept = without_learned_concepts(state["rules"])
    if kept != state["rules"]:
        state["rules"], state["version"], state["pool"] = kept, state["version"] + 1, []
        state["start"] = {**state["start"], "rules": without_learned_concepts(state["start"]["rules"])}
        forget_scores(state)


def _scoring_settings(settings: Settings) -> tuple[object, ...]:
    endpoint = settings.endpoint("annotator")
    asked = settings.prompts["annotator"], settings.chunking, settings.annotator_temperature
    task = settings.program, settings.metric, settings.corpus_metric, settings.native_tools, settings.output_schema
    model = endpoint.model, endpoint.base_url, settings.adapters, settings.no_model
    aim = settings.patterns, bool(settings.concepts), settings.beta, settings.max_leak, settings.protects
    return *model, *aim, *_basis_of_concepts(settings), *asked, *task


def _restart_from(state: LearnState, given: Version) -> LearnState:
    """Make a person's rules the start, so that no earlier version can win. A rule that stays keeps its id."""
    known = {format_rule(rule): rule for rule in state["rules"]}
    made = max(state["rules_made"], last_rule_number(state["rules"]))
    renamed: list[Rule] = []
    for rule in given["rules"]:
        if same := known.pop(format_rule(rule), None):
            renamed.append({**rule, "id": same["id"], "provenance": same.get("provenance", {})})
        else:
            made += 1
            renamed.append({**rule, "id": f"r{made}"})
            if list_concepts([rule]):  # its threshold is the person's now
                renamed[-1]["provenance"] = {"proposed_by": "person"}
    kept = {"", *map(definition_of, renamed)}  # a search would bring the others back
    left_out = [build_edit(None, rule, "person") for rule in state["rules"] if definition_of(rule) not in kept]
    pending: list[Phase] = [phase for phase in state["pending"] if phase != "draft"]
    update = restart_from({**given, "number": next_version(state), "rules": renamed})
    update |= {"vetoes": state["vetoes"] + [Veto(edit=edit, reason="it was left out") for edit in left_out]}
    update |= {"rules_made": made, "tries_left": 0, "pool": [], "draft": None}
    return updated(state, update | {"pending": pending, "phase": first_phase(pending)})


def create_fork(
    folder: RunFolder, plan: ForkPlan, annotator: ModelInfo, checkpointer: str | None, objects: Objects
) -> None:
    parent, state, at = plan.parent, plan.state.copy(), plan.state["step"]
    data = read_splits(parent, parent.manifest(), with_model_labels=False)
    if plan.corrections:  # a text that was corrected can test nothing
        corrected = record_assignments(Splits(plan.corrections.checks, [], []), {})
        data = replace(data, test=[example for example in data.test if not count_seen([example], corrected)])
    if annotator != parent.manifest().annotator:  # the same settings can lead to another model or adapter
        forget_scores(state)
    is_unidentified = plan.settings.program and identify_code(plan.settings.program, objects) is None
    with folder.creating():
        inherit_calls(parent.calls_file, folder.calls_file, without_role="annotator" if is_unidentified else None)
        if _basis_of_concepts(plan.settings) == _basis_of_concepts(parent.manifest().settings):
            copy_concepts(parent, folder)
        if parent.labels_file.exists() and "policy" not in state["pending"]:
            shutil.copy(parent.labels_file, folder.labels_file)
        parent.journal.copy_to(folder.journal, up_to=at)
        if decisions := [decision for decision in parent.audit_log() if decision["step"] <= at]:
            folder.write_audit_log(decisions)
        state["step"], state["decisions"] = at + 1, len(decisions)
        step = Step(step=at + 1, batch=state["batch_number"], version=state["version"], kind="fork", verdict="forked")
        step["reason"] = f"from step {at} of {parent.path}"
        folder.journal.record(step, state)
        manifest = Manifest(
            id=str(uuid.uuid4()),
            settings=plan.settings,
            annotator=annotator,
            data=copy_data(folder, data),
            checkpointer=checkpointer,
            parent={"run": str(parent.path.resolve()), "step": at},
            test_caveat=parent.manifest().test_caveat,
            earlier=parent.manifest().earlier,
        )
        if plan.corrections:
            plan.corrections.save(folder.path)
        folder.write_manifest(manifest)


def _basis_of_concepts(settings: Settings) -> tuple[object, ...]:
    return settings.encoder, bool(settings.quick), settings.embedder if settings.task == "label" else None
