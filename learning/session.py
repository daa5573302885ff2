"""What is open while a run or a probe goes on: its folder, locked, and its models."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self, cast

from macgraph.models.gateway import Gateway
from macgraph.models.limits import Limits
from macgraph.models.objects import Objects
from macgraph.models.request import Backend, Message, Request, to_openai_messages
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.state.run import Update
from macgraph.state.tries import Exchange
from macgraph.store.calls import CallRecord, Reply, Usage
from macgraph.store.journal import Step
from macgraph.store.run_folder import RunFolder

Backends = Mapping[Any, Backend]  # by role
State = Mapping[str, Json]
PROMPTS_SHOWN, CHARS_SHOWN = 8, 8000  # the state is stored at every step


@dataclass(frozen=True)
class Progress:
    """What a run is about to do, for a display. `spent` goes on counting."""

    introduction: str
    metric: str
    batches: int  # 0 where there are none
    spent: Usage


class ListeningGateway(Gateway):
    """Keeps the calls of the node under way, so that the state can show them."""

    heard: list[tuple[Request, Reply]] | None = None

    def ask(self, requests: Sequence[Request], bypass_cache: Sequence[bool] = ()) -> list[Reply]:
        replies = super().ask(requests, bypass_cache)
        if self.heard is not None:
            self.heard += zip(requests, replies, strict=True)
        return replies

    def list_exchanges(self, agent: str) -> list[Exchange]:
        """The first few prompts that an agent was sent, each with its replies."""
        said: dict[tuple[Message, ...], list[str]] = {}
        for request, reply in self.heard or ():
            if request.role == agent:
                said.setdefault(tuple(request.messages), []).append(reply.text[:CHARS_SHOWN])
        first = list(said.items())[
            : 1 if agent == "annotator" else PROMPTS_SHOWN
        ]  # its prompts differ only in the text
        return [
            Exchange(
                agent=agent, told=to_openai_messages((who, text[:CHARS_SHOWN]) for who, text in told), said=replies
            )
            for told, replies in first
        ]


class Session(ABC):
    """The open resources that a node gets beside its state. Each graph has a subclass with its own data.

    The folder records one line of history. `Run` only ever goes on from its end, so after a crash it writes over
    what it repeats. A thread can go on from any checkpoint, so there a state that parts from the record moves to a
    folder of its own.
    """

    folder_type: ClassVar[type[RunFolder]]
    round_key: ClassVar[str]  # under which the state counts its batches or epochs

    def __init__(self, folder: Any, manifest: Any, gateway: ListeningGateway, objects: Objects) -> None:
        self.folder: RunFolder = folder
        self.manifest, self.settings, self.gateway, self.objects = manifest, manifest.settings, gateway, objects
        self.on_step: Callable[[Step], None] = lambda step: None
        self.can_branch = False
        # Long texts would swell every checkpoint.
        long = {"prompts", "guidelines", "policy", "tagger"}
        self.facts: Update = {"settings": self.settings.model_dump(mode="json", exclude=long, exclude_none=True)}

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
            if manifest != stored and not folder.summary_file.exists():
                folder.write_manifest(manifest)
            limits = Limits(settings.max_calls, settings.max_tokens, settings.max_seconds)
            gateway = ListeningGateway(backends, settings, CallRecord(folder.calls_file), limits)
            with closing(gateway), folder.journal.open():
                yield cls(folder, manifest, gateway, objects)

    def describe(self) -> Update:
        """The fields of the state that the session decides."""
        return self.facts | {"run": str(self.folder.path.resolve())}

    def load_state(self, checkpointed: State | None = None) -> Update:
        """The state that a thread starts from: by default that after the last step, as of a new run or a fork."""
        if (stored := self.folder.load_state(checkpointed=checkpointed)) is None:
            raise InputError(f"{self.folder.path} has lost its journal; start again in a new folder.")
        return stored | self.describe()

    def record_step(self, state: State, update: Update, **details: Json) -> Update:
        """Write a finished step to the journal, and report it. Returns the update with the step counted."""
        update = {**update, "step": state["step"] + 1}
        after = {**state, **update}
        position = {"step": after["step"], "batch": after[self.round_key], "version": after["version"]}
        step = cast(Step, json.loads(json.dumps(position | details)))
        if not self.can_branch or self.folder.journal.steps(since=step["step"])[:1] != [step]:
            self.claim_folder({**after, "step": state["step"]})
            self.folder.journal.record(step, after)
        self.on_step(step)
        return update

    def log_decision(self, state: State, decision: dict[str, Json]) -> Update:
        """Add a person's decision to the audit log, unless it is a replay of the one that stands there."""
        count, undated = state["decisions"], {"when": None}
        if [made | undated for made in self.folder.audit_log()[count : count + 1]] == [decision | undated]:
            return {"decisions": count + 1}
        self.claim_folder(state)
        self.folder.write_audit_log(log := [*self.folder.audit_log(), decision])
        return {"decisions": len(log)}

    def owns_folder(self, state: State) -> bool:
        """Whether no other branch has gone on from this state."""
        return not (self.can_branch and self.folder.is_ahead_of(state["step"], state["decisions"]))

    def claim_folder(self, state: State) -> None:
        """Before a write: move to a copy of the folder if it is another branch's."""
        if not self.owns_folder(state):
            self.folder = self.folder.branch(state["step"], state["decisions"], self.manifest)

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
    def can_resume(self, checkpointed: State) -> bool:
        """Whether a thread may go on from a state. Otherwise it starts again from the last step."""

    @abstractmethod
    def progress(self) -> Progress: ...
