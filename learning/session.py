"""What is open while a run or a probe goes on: its folder, locked, and its models."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Self, cast

from macgraph.models.gateway import Gateway
from macgraph.models.limits import Limits
from macgraph.models.objects import Objects
from macgraph.models.request import Backend
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.state.learn import Update
from macgraph.store.calls import CallRecord, Usage
from macgraph.store.files import check_format
from macgraph.store.journal import Step
from macgraph.store.run_folder import RunFolder

Backends = Mapping[Any, Backend]  # by role


@dataclass(frozen=True)
class Progress:
    """What a run is about to do, for a display. `spent` goes on counting."""

    introduction: str
    metric: str
    batches: int  # 0 where there are none
    spent: Usage


class Session(ABC):
    """The open resources that a node gets beside its state. Each graph has a subclass with its own data."""

    graph_name: ClassVar[str]
    state_format: ClassVar[int]
    folder_type: ClassVar[type[RunFolder]]
    round_key: ClassVar[str]  # under which the state counts its batches or epochs

    def __init__(self, folder: Any, manifest: Any, gateway: Gateway, objects: Objects) -> None:
        self.folder: RunFolder = folder
        self.manifest, self.settings, self.gateway, self.objects = manifest, manifest.settings, gateway, objects
        self.on_step: Callable[[Step], None] = lambda step: None

    @classmethod
    @contextmanager
    def open(
        cls, path: Path, objects: Objects, backends: Backends | None = None, changes: Mapping[str, Json] = {}
    ) -> Iterator[Self]:
        """Lock a run's folder, apply `changes` to its settings, and connect its models."""
        folder = cls.folder_type(path)
        cls.read_manifest(folder)  # before the lock, which would leave a file in a folder that is no run
        with folder.locked():
            stored = cls.read_manifest(folder)
            settings = stored.settings.resumed(changes)
            manifest = stored.model_copy(update={"settings": settings})
            backends = cls.connect(folder, manifest, objects, backends)
            if manifest != stored:
                folder.write_manifest(manifest)
            limits = Limits(settings.max_calls, settings.max_tokens, settings.max_seconds)
            with closing(Gateway(backends, settings, CallRecord(folder.calls_file), limits)) as gateway:
                yield cls(folder, manifest, gateway, objects)

    @classmethod
    def open_for_node(cls, state: Mapping[str, Json]) -> AbstractContextManager[Self]:
        """Open a session for one node. Under a server a run can stop after any, so nothing may stay locked."""
        path = Path(state["run"])
        return cls.open(path, {}, cls._connect_cached(path, cls.read_manifest(cls.folder_type(path)).model_dump_json()))

    @classmethod
    @lru_cache(maxsize=16)
    def _connect_cached(cls, path: Path, _manifest: str) -> Backends:
        folder = cls.folder_type(path)
        return cls.connect(folder, cls.read_manifest(folder), {}, None)

    def last_state(self) -> Update:
        """The state after the journal's last step: a new run's start, or the point where a fork branches."""
        if (stored := self.folder.journal.state_after()) is None:
            raise InputError(f"{self.folder.path} has lost its journal; start again in a new folder.")
        check_format(stored["format"], self.state_format, self.folder.path)
        return {**stored, "run": str(self.folder.path.resolve())}

    def record_step(self, state: Mapping[str, Json], update: Update, **details: Json) -> Update:
        """Write a finished step to the journal, and report it. Returns the update with the step counted."""
        update = {**update, "step": state["step"] + 1}
        after = {**state, **update}
        position = {"step": after["step"], "batch": after[self.round_key], "version": after["version"]}
        step = cast(Step, position | details)
        self.folder.journal.record(step, after)
        self.on_step(step)
        return update

    @staticmethod
    @abstractmethod
    def read_manifest(folder: Any) -> Any: ...

    @staticmethod
    @abstractmethod
    def connect(folder: Any, manifest: Any, objects: Objects, backends: Backends | None) -> Backends:
        """The backends, unless given, once it is sure that they and the data are those that the run began with."""

    @staticmethod
    @abstractmethod
    def check_summary(folder: Any, summary: dict[str, Json]) -> None:
        """Raises if the run ended with no constitution."""

    @abstractmethod
    def graph_input(self, checkpointed: Mapping[str, Json]) -> Update | None:
        """The graph's input: None to resume the checkpoint, or an update to start from the journal's last step."""

    @abstractmethod
    def step_limit(self) -> int: ...

    @abstractmethod
    def progress(self) -> Progress: ...
