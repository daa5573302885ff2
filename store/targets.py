"""Places that an output must not overwrite."""

import os
from pathlib import Path

from macgraph.state.errors import InputError
from macgraph.store.run_folder import RunFolder


def check_target(target: Path, *inputs: object) -> None:
    place = target.resolve()
    for given in (Path(given) for given in inputs if isinstance(given, str | os.PathLike)):
        if given.resolve().is_relative_to(place):
            raise InputError(f"{given} is also an input and would be overwritten; choose another --out.")
    if RunFolder(place.parent).owns(place):
        raise InputError(f"{target} belongs to a run and would be overwritten; choose another --out.")
