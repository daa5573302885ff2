"""Scores and approvals count only for the rules that earned them."""

import logging
from pathlib import Path

from macgraph.rules.concept.sources import identify_sources
from macgraph.rules.corrections import read_run_corrections
from macgraph.rules.kinds import list_concepts
from macgraph.state.constitution import Claims, ConstitutionFile, build_constitution
from macgraph.state.inference import default_combination
from macgraph.store.migrations.constitutions import migrate_recorded
from macgraph.store.run_folder import RunFolder

log = logging.getLogger("macgraph")


def verify_constitution(stored: ConstitutionFile, file: Path | None) -> ConstitutionFile:
    """Drop the claims of a constitution that was edited, and set apart those that cannot be checked."""
    name = file or "This constitution"
    if (checked := _check_claims(stored, find_owning_run(file))) is None:
        log.warning(
            "%s has changed since it was learned, so its scores and any sign-off are dropped; "
            "`macgraph eval` measures it again.",
            name,
        )
        return stored.without_claims()
    if (claims := checked.unverified) and (claims.scores or claims.scores_without_examples or claims.signed_off_by):
        log.warning("%s has scores or a sign-off that are unverified; `macgraph eval` measures it again.", name)
    return checked


def _check_claims(stored: ConstitutionFile, run: RunFolder | None) -> ConstitutionFile | None:
    """None if the claims belong to other content."""
    if not stored.has_claims:
        return stored
    if stored.digest == stored.content_digest():
        return stored if stored.sources == identify_sources(stored.rules) else stored.as_unverified()
    if stored.digest is not None:
        return None
    if not run or not run.evidence_file.exists() or list_concepts(stored.rules):  # no record names their weights
        return stored.as_unverified()
    if not matches_run(stored, run):
        return None
    if (alone := stored.without_examples) and alone.scores:  # nor does one hold these
        stored.unverified, alone.scores = Claims(scores_without_examples=alone.scores), {}
    return stored.with_digest()


def matches_run(stored: ConstitutionFile, run: RunFolder) -> bool:
    """Whether these are the rules, settings, scores and sign-off that the run ended with."""
    is_intact = stored.digest in (None, stored.content_digest())
    return is_intact and _comparable_digest(stored) == _comparable_digest(rebuild_constitution(run))


def rebuild_constitution(run: RunFolder) -> ConstitutionFile:
    """As much of a run's constitution as its records hold."""
    manifest, evidence, sign_off = run.manifest(), run.evidence(), run.sign_off()
    rules, corrections = [entry["rule"] for entry in evidence["rules"]], read_run_corrections(run.path)
    learned = build_constitution(rules, evidence["combination"], manifest.settings, manifest.annotator)
    learned.scores = {split: compared["after"] for split, compared in evidence["scores"].items()}
    learned.signed_off_by = sign_off["by"] if sign_off else None
    learned.corrections = corrections.digest if corrections else None
    return migrate_recorded(learned, evidence["combination"])


def _comparable_digest(stored: ConstitutionFile) -> str:
    """A digest of the parts that a run records: not labels, weights, or what holds without retrieval."""
    comparable: dict[str, object] = {
        "rules": [{key: value for key, value in rule.items() if key != "label"} for rule in stored.rules],
        "combination": stored.combination or default_combination(stored.rules),
        "without_examples": None,
        "weights": None,
        "sources": {},
        "model": stored.model and stored.model.model_copy(update={"kind": "none"}),  # a resume may move the model
    }
    return stored.model_copy(update=comparable).content_digest()


def find_owning_run(file: Path | None) -> RunFolder | None:
    """The run whose own constitution file this is."""
    if file is None:
        return None
    folder = RunFolder(file.resolve().parent)
    return folder if file.resolve() == folder.constitution_file and folder.manifest_file.is_file() else None
