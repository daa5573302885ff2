"""A probe's constitution, from its folder or its file."""

import os
from contextlib import suppress
from pathlib import Path

from macgraph.rules.verification import verify_strategies
from macgraph.state.checking import checked
from macgraph.state.errors import InputError
from macgraph.state.probe import STRATEGIES_FORMAT, StrategiesFile
from macgraph.store.files import check_format, read_json
from macgraph.store.run_folder import RunFolder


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
    return checked(StrategiesFile, stored, f"{file}: field")
