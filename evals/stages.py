"""A benchmark's folder. A stage that has finished is not run again."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel

from macgraph import Constitution, learn, resume
from macgraph.evals.data_sets import DataSet
from macgraph.state.checking import validate_input
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.store.files import read_versioned
from macgraph.store.private_folder import PrivateFolder
from macgraph.store.run_folder import RunFolder

FORMAT = 1

log = logging.getLogger("macgraph")


class _Progress(BaseModel):
    format: int = FORMAT
    options: dict[str, Json]
    done: dict[str, dict[str, Json]] = {}
    seconds: dict[str, float] = {}  # over all attempts, but for one that was killed


class Stages(PrivateFolder):
    def __init__(self, path: Path) -> None:
        super().__init__(path, "bench.json")

    @contextmanager
    def open(self, options: dict[str, Json]) -> Iterator[None]:
        with self.creating():
            self._progress = _Progress(options=options)
            if self.manifest_file.exists():
                content = read_versioned(self.manifest_file, FORMAT)
                stored = validate_input(_Progress, content, f"{self.manifest_file}: field")
                if stored.options != options:
                    raise InputError(f"{self.path} holds a benchmark with other settings; choose another --out.")
                self._progress = stored
            self.write_manifest(self._progress)
            yield

    def once(self, name: str, work: Callable[[], dict[str, Json]]) -> dict[str, Json]:
        """Run a stage unless it has finished before, and return its result with the seconds that it took."""
        progress, began = self._progress, time.monotonic()
        if name not in progress.done:
            log.info("Stage: %s.", name)
            try:
                progress.done[name] = work()
            finally:
                progress.seconds[name] = round(progress.seconds.get(name, 0) + time.monotonic() - began, 1)
                self.write_manifest(progress)
        return progress.done[name] | {"seconds": progress.seconds[name]}


def learn_once(data: DataSet, out: Path, **settings: Json) -> Constitution:
    """Learn into a folder, or finish the run that is there."""
    if RunFolder(out).manifest_file.exists():
        return resume(out)
    log.info("Learning the rules of %s.", out.name)
    return learn(data.train, val=data.val, out=out, **settings)
