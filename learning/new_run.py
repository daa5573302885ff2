"""Check all that a run needs, then lay out its folder."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from macgraph.documents.sources import Source
from macgraph.labels.dataset import read_dataset
from macgraph.learning.concepts import (
    check_concepts_fit,
    check_room,
    drop_approvals,
    list_labels,
    without_learned_concepts,
)
from macgraph.learning.fitting import announce_multilingual, fit_settings, suits_concepts
from macgraph.learning.own_agents import connect_agents
from macgraph.learning.policy_run import fit_to_policy, read_labelled_or_not
from macgraph.learning.split import (
    SplitAssignments,
    Splits,
    count_seen,
    read_splits,
    record_assignments,
    split_examples,
)
from macgraph.models.hub import fetch_model
from macgraph.models.objects import Objects
from macgraph.models.request import Backend
from macgraph.rules.concept.definition import EVERY
from macgraph.rules.concept.finding import check_taught
from macgraph.rules.corrections import Corrections
from macgraph.rules.files import RuleSource, find_source_run, read_constitution
from macgraph.rules.kinds import list_concepts, list_unfit_kinds
from macgraph.rules.pattern.builtin import build_identifier_rules, measure_coverage
from macgraph.state.constitution import ConstitutionFile, ModelInfo
from macgraph.state.endpoints import Role
from macgraph.state.errors import InputError
from macgraph.state.example import Example
from macgraph.state.learn import Phase, Version, initial_state
from macgraph.state.rules import Rule, count_budgeted, is_built_in, is_human_rule, model_rules, without_question
from macgraph.state.settings import Settings
from macgraph.store.adapter_folder import AdapterFolder
from macgraph.store.files import write_json_lines
from macgraph.store.journal import Step
from macgraph.store.run_folder import Manifest, RunFolder, digest_file
from macgraph.tasks.registry import apply_own_metrics, build_task


@dataclass(frozen=True)
class RunPlan:
    """A run's validated settings, data and starting rules, before anything is written."""

    settings: Settings
    data: Splits
    start: Version
    sources: list[Path]
    warnings: list[str]
    corrections: Corrections | None = None
    test_caveat: str | None = None
    earlier: SplitAssignments = field(default_factory=dict)


def plan_run(
    settings: Settings,
    data: Source,
    val: Source | None,
    test: Source | None,
    start: RuleSource | None,
    pin: Sequence[int] = (),
    corrections: Corrections | None = None,
) -> RunPlan:
    has_identifiers = settings.patterns or settings.learns_patterns
    if settings.policy:
        examples = read_labelled_or_not(data)
        settings = fit_to_policy(settings, examples)
    else:
        examples = read_dataset(data, task=settings.task if "task" in settings.model_fields_set else None)
    awaits_labels = bool(settings.policy) and examples.is_model_labelled
    held_out = [
        None if source is None else read_dataset(source, name=name, task=examples.task)
        for name, source in (("val", val), ("test", test))
    ]
    given = read_constitution([] if start is None else start)
    if given.treatments and "treatments" not in settings.model_fields_set:
        settings = settings.changed({"treatments": given.treatments})
    parent = find_source_run(start)
    earlier = parent.manifest().earlier if parent else {}
    earlier = record_assignments(Splits(corrections.checks if corrections else [], [], []), earlier)
    if parent:
        earlier = record_assignments(read_splits(parent, parent.manifest(), with_model_labels=False), earlier)
    if corrections and examples.task != "spans":
        raise InputError("Corrections are for spans, and these examples are for another task.")
    if awaits_labels and not settings.no_model:  # nothing is chosen, so nothing need be held out
        splits = Splits(examples.examples, *(dataset.examples if dataset else [] for dataset in held_out))
    else:
        splits = split_examples(examples, held_out[0], held_out[1], settings.seed, earlier)
    named, settings = settings, fit_settings(settings, examples.task, splits, model_rules(given.rules))
    datasets = [dataset for dataset in (examples, *held_out) if dataset]
    warnings = [f"{dataset.name}: {warning}" for dataset in datasets for warning in dataset.warnings]
    if settings.adapters:
        adapters = AdapterFolder(settings.adapters)
        warnings += adapters.overlap_warnings(splits.val, "validation") + adapters.overlap_warnings(splits.test, "test")
    # A pipe can be read once only, so it cannot be checked again on a resume.
    sources = [dataset.path.resolve() for dataset in datasets if dataset.path and dataset.path.is_file()]
    first = build_starting_version(given, settings, pin)
    warnings += _fit_concept_rules(first, settings, splits.train) + announce_multilingual(named, settings)
    # Whoever gives patterns, or an empty list, has chosen which patterns to start from.
    is_all_prose = first["rules"] and model_rules(first["rules"]) == first["rules"]
    if has_identifiers and settings.takes_patterns and (start is None or is_all_prose):
        warnings += _add_identifiers(first, [] if awaits_labels else splits.train)
    caveat = _doubt_test(splits.test, earlier, is_origin_unknown=not (parent or test) and _was_learned(given.rules))
    checks = corrections and Corrections(corrections.checks)
    return RunPlan(settings, splits, first, sources, warnings + splits.warnings(), checks, caveat, earlier)


def _was_learned(rules: list[Rule]) -> bool:
    return any(not is_human_rule(rule) and not is_built_in(rule) for rule in rules)


def _doubt_test(test: list[Example], earlier: SplitAssignments, is_origin_unknown: bool) -> str | None:
    if seen := count_seen(test, earlier):
        return f"{seen} test example(s) steered the starting rules or were corrected, which flatters the test score."
    if test and is_origin_unknown:
        return "The starting rules may have been learned from test examples; give --from their run's folder."
    return None


def _fit_concept_rules(start: Version, settings: Settings, train: list[Example]) -> list[str]:
    """Ready the starting rules for concepts that are taught anew. Returns warnings."""
    if not settings.concepts:
        check_concepts_fit(start["rules"], settings)
        return []
    if not suits_concepts(train):
        raise InputError("Concepts are cross-validated, which takes two training documents; label more, or split it.")
    warnings, labels = [], list_labels(train)
    if list_concepts(start["rules"]):
        warnings.append("The starting rules' concepts are taught anew, so their earlier scores and approvals lapse.")
        drop_approvals(start["rules"])
        if settings.max_leak is not None or {*list_concepts(start["rules"])} - {*labels, EVERY}:
            start["rules"] = without_learned_concepts(start["rules"])
        if "" not in labels:  # clusters of unlabelled spans get their names as they are taught
            check_taught(list_concepts(start["rules"]), sorted(labels))
    elif settings.task == "label" and model_rules(start["rules"]):
        warnings.append("Concept rules answer first, so your prose rules see only the texts on which those abstain.")
    check_room(start["rules"], settings, train)
    return warnings


def _add_identifiers(start: Version, train: list[Example]) -> list[str]:
    """Add the built-in identifier rules, but for kinds that the labels leave unmarked. Returns warnings."""
    kinds, taken = measure_coverage(train), {rule["id"] for rule in start["rules"]}
    rules = build_identifier_rules([each.kind for each in kinds if not each.is_left_unmarked])
    start["rules"] += [{**rule, "id": rule["id"] + "-builtin" * (rule["id"] in taken)} for rule in rules]
    return [
        f"There is no rule for {each.name}: the labels leave {each.found - each.labelled} of {each.found} unmarked."
        for each in kinds
        if each.is_left_unmarked
    ]


def build_starting_version(stored: ConstitutionFile, settings: Settings, pin: Sequence[int] = ()) -> Version:
    """The starting rules as version 0, with the combination that they were learned with."""
    rules = [*map(without_question, stored.rules)] if settings.is_paper else stored.rules
    start = Version(number=0, rules=rules, score=None)
    for number in pin:
        if not 1 <= number <= len(rules):
            raise InputError(f"--pin {number} names no rule: --from gave {len(rules)}, counted from 1.")
        rules[number - 1]["pinned"] = True
    if stored.combination and not settings.no_model:
        start["combination"] = stored.combination_without_retrieval()
    check_patterns_fit(rules, settings)
    if (count := count_budgeted(rules)) > settings.max_rules:
        raise InputError(f"There are {count} starting rules and room for {settings.max_rules}; raise --max-rules.")
    if settings.no_model and model_rules(rules):
        number = rules.index(model_rules(rules)[0]) + 1
        raise InputError(f"Rule {number} is prose, so it needs a model; give it a pattern, or leave out --no-model.")
    return start


def check_patterns_fit(rules: list[Rule], settings: Settings) -> None:
    if list_unfit_kinds(rules, settings.task) or (settings.program and model_rules(rules) != rules):
        raise InputError("Patterns mark spans, and do not go with another task or a program; leave those rules out.")


def create_run(folder: RunFolder, plan: RunPlan, annotator: ModelInfo, checkpointer: str | None = None) -> None:
    with folder.creating():
        settings = plan.settings
        drafts = settings.drafts and not (settings.policy or model_rules(plan.start["rules"]))
        opening: dict[Phase, object] = {"policy": settings.policy, "search": settings.searches, "draft": drafts}
        state = initial_state(plan.start, [phase for phase, is_wanted in opening.items() if is_wanted])
        folder.journal.record(Step(step=0, batch=0, version=0, kind="start", verdict="started"), state)
        manifest = Manifest(
            id=str(uuid.uuid4()),
            settings=plan.settings,
            annotator=annotator,
            data=copy_data(folder, plan.data),
            sources={str(path): digest_file(path) for path in plan.sources},
            checkpointer=checkpointer,
            test_caveat=plan.test_caveat,
            earlier=plan.earlier,
        )
        if plan.corrections:
            plan.corrections.save(folder.path)
        folder.write_manifest(manifest)


def copy_data(folder: RunFolder, data: Splits) -> dict[str, str]:
    """Write the splits into the run folder, and return their digests."""
    digests = {}
    for name, examples in vars(data).items():
        if examples:
            write_json_lines(folder.split_file(name), (example.record() for example in examples))
            digests[name] = digest_file(folder.split_file(name))
    return digests


def connect_run(settings: Settings, objects: Objects, preferred: str | None = None) -> dict[Role, Backend]:
    """The run's backends, once its metrics and its embedder are known to be there too."""
    apply_own_metrics(build_task(settings), settings.metric, settings.corpus_metric, objects)
    backends = connect_agents(settings, objects, preferred)
    if settings.shots or (settings.concepts and settings.task == "label") or settings.writes_questions:
        fetch_model(settings.embedder, "embedder")
    if settings.concepts and settings.task == "spans":
        fetch_model(settings.encoder, "encoder")
    return backends
