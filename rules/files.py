"""Constitutions from files: macgraph's own JSON, a JSON list of rules, or a Markdown list."""

import logging
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import cast

from macgraph.documents.records.record import fold_keys
from macgraph.rules.concept.definition import list_sourced_concepts
from macgraph.rules.concept.finding import check_taught
from macgraph.rules.concept.personal import constitution as personal
from macgraph.rules.concept.recogniser import require_recogniser
from macgraph.rules.corrections import Corrections, read_corrections, read_run_corrections
from macgraph.rules.exceptions import ask_new_exceptions, check_exceptions
from macgraph.rules.kinds import KINDS, list_concepts, list_unfit_kinds, marking_kinds
from macgraph.rules.markdown import read_markdown_rules
from macgraph.rules.pattern import builtin
from macgraph.rules.prose.question import NONE, is_outdated
from macgraph.rules.verification import find_owning_run, verify_constitution
from macgraph.state.checking import validate_input
from macgraph.state.constitution import FORMAT, ConstitutionFile, build_constitution
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.state.rules import PROSE, Rule, find_example_problem, last_rule_number
from macgraph.store.files import check_format, read_json, read_text
from macgraph.store.migrations.constitutions import migrate_constitution, migrate_recorded
from macgraph.store.run_folder import RunFolder
from macgraph.store.weights import Weights, read_weights

RuleSource = str | os.PathLike[str] | Mapping[str, Json] | Iterable[str | os.PathLike[str] | Mapping[str, Json]]

_VERSION = re.compile(r"(.+?)/?@v?(\d+)")
# No sentence looks like this. One in Chinese has no spaces, but is not ASCII.
_FILE_NAME = re.compile(r"builtin:[\w+]+|\S+\.(?:md|json|txt)|[!-~]*/[!-~]*(?<!\.)|\S+@v?\d+")
_JSON_START = re.compile(r'\s*(\{|\[\s*["{\]])')  # Markdown may start with a [link]

log = logging.getLogger("macgraph")


def read_constitution(source: RuleSource) -> ConstitutionFile:
    """Read a constitution, with only those scores and approvals that are known to be its own."""
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    file = RunFolder(path).constitution_file if path and path.is_dir() else path
    stored = verify_constitution(read_unverified(source), file)
    if path and "task" not in stored.model_fields_set and list_concepts(stored.rules):
        with suppress(InputError):  # a list names no task, but the weights beside it do
            if (about := read_weights(path.parent, stored.weights).about)["task"] == "label":
                return stored.model_copy(update={"task": "label", "labels": about["names"]})
    return stored


def read_unverified(source: RuleSource) -> ConstitutionFile:
    if not isinstance(source, str | os.PathLike):
        given = dict(source) if isinstance(source, Mapping) else list(source)
        is_combined = isinstance(given, list) and any(map(_names_rules, given))
        return _combine(list(given)) if is_combined else _parse_constitution(given, "rules")
    if os.fspath(source).startswith("builtin:"):
        return _load_built_in(os.fspath(source))
    path = Path(source)
    if not path.exists() and (version := _VERSION.fullmatch(str(path))):
        return _read_version(RunFolder(version[1]), int(version[2]))
    if path.is_dir():
        run = RunFolder(path)
        if not run.constitution_file.exists():
            run.manifest()
            raise InputError(f"{path} has no constitution yet; finish it with `macgraph resume {path}`.")
        path = run.constitution_file
    content = read_text(path)
    is_json = path.suffix.lower() == ".json" or _JSON_START.match(content)
    return _parse_constitution(read_json(path) if is_json else read_markdown_rules(content, path), str(path))


def read_rule_weights(source: RuleSource, stored: ConstitutionFile) -> Weights | None:
    """The weights that rules need, if any, from the run or the folder that the rules are in."""
    if not (needed := list_concepts(stored.rules)):
        return None
    if not isinstance(source := _find_learned(source), str | os.PathLike):
        require_recogniser()
    weights = read_weights(_folder_of(cast(str, source)), stored.weights)
    if weights.about["task"] != stored.task:
        raise InputError(f'{source} is for the task "{stored.task}", and its weights are not; name the constitution.')
    check_taught(needed, weights.about["names"])
    return weights


def read_rule_corrections(source: RuleSource, stored: ConstitutionFile) -> Corrections | None:
    """The corrections that rules were given, if any, from the run or the folder that the rules are in."""
    if not stored.corrections:
        return None
    if not isinstance(source := _find_learned(source), str | os.PathLike):
        raise InputError("These rules were corrected, and the file of that is missing; name their run or their file.")
    return read_corrections(_folder_of(source), stored.corrections)


def list_taught(source: str | os.PathLike[str], stored: ConstitutionFile) -> list[str] | None:
    """The concepts that the rules' weights know. None without weights, as for rules that are to start a run."""
    with suppress(InputError):
        return list(read_weights(_folder_of(source), stored.weights).about["names"])
    return None


def _folder_of(source: str | os.PathLike[str]) -> Path:
    version = None if (path := Path(source)).exists() else _VERSION.fullmatch(str(path))
    return Path(version[1]) if version else path if path.is_dir() else path.parent


def find_source_run(source: RuleSource | None) -> RunFolder | None:
    """The run that rules come from, where they are named by its folder, its constitution or a version."""
    if not isinstance(source, str | os.PathLike) or (Path(source).is_file() and not find_owning_run(Path(source))):
        return None
    run = RunFolder(_folder_of(source))
    return run if run.manifest_file.is_file() and not os.fspath(source).startswith("builtin:") else None


def _combine(given: list[Json]) -> ConstitutionFile:
    """A list in which some items name other rules. A learned one among those gives its model and settings."""
    named = {at: read_unverified(item) for at, item in enumerate(given) if _names_rules(item)}
    rules = [rule for at, item in enumerate(given) for rule in (named[at].rules if at in named else [item])]
    learned = [each for each in named.values() if each.model or each.corrections or list_concepts(each.rules)]
    if len(learned) > 1:
        raise InputError(
            "Only one of the combined lists can be a learned one; `macgraph export` the others as Markdown."
        )
    stored = (learned[0] if learned else ConstitutionFile(rules=[])).without_claims().model_dump(exclude_defaults=True)
    labels = list(dict.fromkeys(label for each in named.values() for label in each.labels))
    unique = [rule for at, rule in enumerate(rules) if rule not in rules[:at]]
    treatments = {label: style for each in named.values() for label, style in each.treatments.items()}
    if torn := [label for each in named.values() for label, own in each.treatments.items() if treatments[label] != own]:
        raise InputError(f'The combined lists treat "{torn[0]}" in different ways; remove one of the treatments.')
    return _parse_constitution(stored | {"rules": unique, "labels": labels, "treatments": treatments}, "rules")


def _names_rules(item: Json) -> bool:
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    # A rule of one word, such as "names", may also be the name of some file or folder here.
    file = item if "/" in item or Path(item).suffix else RunFolder(item).manifest_file
    return bool(_FILE_NAME.fullmatch(item)) or os.path.exists(file)  # noqa: PTH110  (Path raises on a long sentence)


def _find_learned(source: RuleSource) -> RuleSource:
    """Of a combined list, the item beside which its private files lie."""
    named = filter(_names_rules, source) if isinstance(source, list | tuple) else ()
    return next((s for s in named if (own := read_unverified(s)).corrections or list_concepts(own.rules)), source)


def _load_built_in(name: str) -> ConstitutionFile:
    base, *switches = name.split("+")
    if name != builtin.NAME and base != personal.NAME:
        raise InputError(f"{name} is not a built-in constitution; there are {personal.NAME} and {builtin.NAME}.")
    rules = builtin.build_identifier_rules() + (personal.build_personal_rules(switches) if name != builtin.NAME else [])
    labels = [*(rule["label"] for rule in rules), *list_sourced_concepts(rules)]
    return ConstitutionFile(rules=rules, labels=list(dict.fromkeys(labels)))


def _expand_built_in(rule: dict[str, Json]) -> list[dict[str, Json]]:
    """A list may have an item such as "builtin:personal", which is no sentence for a model."""
    name = str(rule.get("text")).strip("`'\"*. ")
    return list(map(dict, _load_built_in(name).rules)) if name.startswith("builtin:") else [rule]


def _read_version(run: RunFolder, number: int) -> ConstitutionFile:
    settings = run.manifest().settings
    if (rules := run.journal.rules_at(number)) is None:
        raise InputError(f"{run.path} has no version {number}; `macgraph history {run.path}` lists them.")
    stored = build_constitution(rules, run.journal.combination_at(number), settings, run.manifest().annotator)
    if (corrections := read_run_corrections(run.path)) and number == (run.summary() or {}).get("version"):
        stored.corrections = corrections.digest
    return migrate_recorded(stored, {}).with_digest()


def _parse_constitution(stored: Json, name: str) -> ConstitutionFile:
    stored = stored if isinstance(stored, dict) else {"rules": stored}
    check_format(stored.get("format", FORMAT), FORMAT, name)
    if stored.get("kind") == "probe":
        raise InputError(
            f"{name} holds a probe's strategies, which edit prompts; use them with `macgraph probe --from`."
        )
    if not isinstance(stored.get("rules"), list):
        raise InputError(f'{name} has no list of "rules"; name a constitution file or a run folder.')
    written = [fold_keys(rule) if isinstance(rule, Mapping) else {"text": rule} for rule in stored["rules"]]
    if (expanded := [each for rule in written for each in _expand_built_in(rule)]) != written:
        written = [rule for at, rule in enumerate(expanded) if rule not in expanded[:at]]
        stored = {"labels": list(dict.fromkeys(rule["label"] for rule in written if rule.get("label")))} | stored
    if stored.get("task", "spans") == "spans":
        written = ask_new_exceptions(written, stored.get("combination"))
    parsed = validate_input(ConstitutionFile, stored | {"rules": _parse_rules(written, name)}, f"{name}: field")
    check_exceptions(parsed.rules, name)
    if unfit := list_unfit_kinds(parsed.rules, parsed.task):
        raise InputError(f'{name}: rules for the task "{parsed.task}" cannot have a {unfit[0]}.')
    return migrate_constitution(parsed, stored)


def _parse_rules(written: list[dict[str, Json]], name: str) -> list[Rule]:
    last = last_rule_number([Rule(id=str(rule.get("id")), text="") for rule in written])
    rules: dict[str, Rule] = {}
    for number, rule in enumerate(written, 1):
        if not rule.get("id") or str(rule["id"]) in rules:
            last += 1
            rule["id"] = f"r{last}"
        rules[str(rule["id"])] = parse_rule(rule | {"id": str(rule["id"])}, name, number)
    return list(rules.values())


def parse_rule(written: dict[str, Json], name: str, number: int) -> Rule:
    defined = [kind for kind in marking_kinds() if written.get(kind) is not None]
    kind = written.get("kind") or next(iter(defined), PROSE)
    if not isinstance(kind, str) or kind not in KINDS:
        known = ", ".join(KINDS)
        raise InputError(f'{name}: rule {number} is of the unknown kind "{kind}"; choose {known}, or upgrade macgraph.')
    if other := next((each for each in defined if each != kind), None):
        raise InputError(f'{name}: rule {number} is of the kind "{kind}" and has a {other}; remove one of the two.')
    for key in sorted(written.keys() - Rule.__annotations__ - marking_kinds().keys()):
        log.warning('%s: "%s" is no part of a rule, and is ignored in rule %d.', name, key, number)
    kept = {key: value for key, value in written.items() if key in Rule.__annotations__ or key in defined}
    try:
        rule = KINDS[kind].normalise(cast(Rule, kept | {"kind": kind, "text": kept.get("text") or ""}))
    except ValueError as problem:
        part = "question" if kind == PROSE else kind
        raise InputError(f"{name}: the {part} of rule {number} is not valid: {problem}.") from None
    if not isinstance(rule["text"], str) or not rule["text"].strip():
        raise InputError(f'{name}: rule {number} has no "text"; write the rule or remove it.')
    if is_outdated(cast(Rule, rule | kept)) and (now := rule.get("question", NONE)) != kept.get("question", NONE):
        log.warning('%s: rule %d was reworded, so its question is "%s", not "%s".', name, number, now, kept["question"])
    if not rule.get("example"):
        rule.pop("example", None)
    elif flaw := find_example_problem(rule["example"]):
        raise InputError(f"{name}: rule {number} is not valid: {flaw}.")
    rule.setdefault("provenance", {"proposed_by": "person"})
    return rule
