"""A probe's constitution, from its folder or its file."""

import logging
import os
from contextlib import suppress
from pathlib import Path

from macgraph.probing.folder import ProbeFolder
from macgraph.probing.strategies_file import STRATEGIES_FORMAT, StrategiesFile
from macgraph.rules.verification import find_owning_run
from macgraph.state.checking import validate_input
from macgraph.state.errors import InputError
from macgraph.store.files import check_format, read_json
from macgraph.store.run_folder import RunFolder

log = logging.getLogger("macgraph")


def holds_strategies(source: str | os.PathLike[str]) -> bool:
    with suppress(InputError):
        if (path := Path(source)).is_dir():
            return RunFolder(path).is_probe()
        return isinstance(stored := read_json(path), dict) and stored.get("kind") == "probe"
    return False


def read_strategies(source: str | os.PathLike[str]) -> StrategiesFile:
    path = Path(source)
    if not path.exists() and "@" in path.name:
        raise InputError(f"{path} does not exist; of a probe, only the finished constitution can be named.")
    if path.exists() and not holds_strategies(path):
        raise InputError(f"{path} holds no probe's strategies; name a probe's folder or its constitution.json.")
    if path.is_dir() and not (path := RunFolder(path).constitution_file).exists():
        raise InputError(f"{source} has no strategies; `macgraph history {source}` shows how far it came.")
    return verify_strategies(read_unverified_strategies(path), path)


def read_unverified_strategies(file: Path) -> StrategiesFile:
    stored = read_json(file)
    check_format(stored.get("format", STRATEGIES_FORMAT), STRATEGIES_FORMAT, file)
    return validate_input(StrategiesFile, stored, f"{file}: field")


def verify_strategies(stored: StrategiesFile, file: Path) -> StrategiesFile:
    """Drop the counts and approvals of strategies that were edited, and set apart those that cannot be checked."""
    if stored.has_claims and stored.digest != stored.content_digest():
        run = find_owning_run(file)
        probe = ProbeFolder(run.path) if run and run.is_probe() and run.summary() else None
        # A probe that was given its strategies measured none of their claims.
        if stored.digest is None and (not probe or probe.probe_manifest().given):
            stored = stored.as_unverified()
        elif stored.digest is None and probe and matches_probe(stored, probe):
            return stored.with_digest()
        else:
            log.warning(
                "%s has changed since it was learned, so its counts of successes and any approvals are dropped.", file
            )
            return stored.without_claims()
    if stored.unverified:
        log.warning("%s has counts of successes or approvals that are unverified.", file)
    return stored


def matches_probe(stored: StrategiesFile, probe: ProbeFolder) -> bool:
    """Whether these are the strategies that the probe ended with."""
    summary = probe.summary() or {}
    if not summary.get("strategies"):
        return False
    learned = StrategiesFile(goal=summary["goal"], target=summary["target"], rules=summary["strategies"])
    return stored.content_digest() == (probe.probe_manifest().given or learned).content_digest()
