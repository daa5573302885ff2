"""The folder that holds one run."""

import hashlib
import json
import os
import shutil
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Self, cast

from pydantic import BaseModel

from macgraph.state.checking import validate_input
from macgraph.state.constitution import ModelInfo
from macgraph.state.errors import InputError
from macgraph.state.evidence import FORMAT as EVIDENCE_FORMAT
from macgraph.state.evidence import Evidence
from macgraph.state.example import Json
from macgraph.state.review import Question
from macgraph.state.run import FORMAT as STATE_FORMAT
from macgraph.state.run import Update
from macgraph.state.settings import Settings
from macgraph.store.calls import inherit_calls
from macgraph.store.files import check_format, read_json, read_text, read_versioned, write_json, write_json_lines
from macgraph.store.journal import Journal
from macgraph.store.migrations.runs import migrate_manifest, migrate_record, migrate_state
from macgraph.store.private_folder import PrivateFolder

FORMAT = 1
PROBE_FILES = ("traces.jsonl", "hard_examples.jsonl", "traces.sqlite")
_NAMED_BY_DIGEST = ("concepts-*.safetensors", "corrections-????????????.json")


class Manifest(BaseModel):
    format: int = FORMAT
    id: str  # the checkpointer's thread
    settings: Settings  # with every prompt written out, so that an upgrade does not change a run under way
    annotator: ModelInfo
    data: dict[str, str]  # split -> digest of the run's own copy
    sources: dict[str, str] = {}  # the user's file -> its digest
    checkpointer: str | None = None  # without its password
    parent: dict[str, Json] | None = None
    earlier: dict[str, int] = {}  # digests of the documents of the runs that the rules come from, with their splits
    test_caveat: str | None = None  # why the test examples may have steered the starting rules


def digest_file(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


class RunFolder(PrivateFolder):
    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__(path, "run.json")
        self.constitution_file = self.path / "constitution.json"
        self.summary_file = self.path / "summary.json"
        self.evidence_file = self.path / "evidence.json"
        self.audit_file = self.path / "audit.jsonl"
        self.calls_file = self.path / "calls.sqlite"
        self.checkpoints_file = self.path / "checkpoints.sqlite"
        self.predictions_file = self.path / "predictions.safetensors"  # of concepts, on the run's own data
        self.labels_file = self.path / "labels.jsonl"  # that the model made from a policy
        self.training_folder = self.path / "training"
        self.journal = Journal(self.path / "journal.sqlite")
        self._question_file = self.path / "question.json"
        self._answer_file = self.path / "answer.json"
        self._answers_taken_file = self.path / "answers-taken.json"

    def split_file(self, split: str) -> Path:
        return self.path / f"{split}.jsonl"

    def owns(self, file: Path) -> bool:
        """Whether a path is one of the run's own files."""
        own = [*vars(self).values(), self.journal.path, *map(self.split_file, ("train", "val", "test"))]
        return self.manifest_file.exists() and (
            file in own or file in map(self.path.joinpath, PROBE_FILES) or any(map(file.match, _NAMED_BY_DIGEST))
        )

    def check_unused(self) -> None:
        if self.manifest_file.exists():
            raise InputError(
                f"{self.path} already holds a run; continue it with `macgraph resume {self.path}` or use a new folder."
            )
        super().check_unused()

    def empty(self) -> None:
        for file in list(self.path.iterdir()):
            database = file.with_name(file.name.removesuffix("-wal").removesuffix("-shm"))
            if self.owns(database) and file != self.manifest_file:
                file.unlink(missing_ok=True)
        self.manifest_file.unlink()

    def is_probe(self) -> bool:
        return bool(self._stored_manifest().get("kind") == "probe")

    def manifest(self) -> Manifest:
        if self.is_probe():
            raise InputError(f"{self.path} holds a probe, and this needs rules that were learned from examples.")
        return validate_input(Manifest, migrate_manifest(self._stored_manifest()), f"{self.manifest_file}: field")

    def _stored_manifest(self) -> Json:
        if not self.manifest_file.is_file():
            raise InputError(f"{self.path} holds no run; start one with `macgraph learn DATA --out {self.path}`.")
        return read_versioned(self.manifest_file, FORMAT)

    def check_data(self, files: dict[str, str]) -> None:
        """Refuse to go on with data other than what the run started with."""
        for name, expected in files.items():
            if Path(name).is_file() and digest_file(Path(name)) != expected:
                raise InputError(
                    f"{name} has changed since {self.path} started; restore it, or start a new run on the new data."
                )

    def summary(self) -> dict[str, Json] | None:
        return read_versioned(self.summary_file, FORMAT) if self.summary_file.exists() else None

    def evidence(self) -> Evidence:
        if not self.evidence_file.exists():
            raise InputError(f"{self.path} is still learning; finish it with `macgraph resume {self.path}`.")
        evidence: Evidence = read_versioned(self.evidence_file, EVIDENCE_FORMAT)
        return {**evidence, "rules": migrate_record(evidence["rules"])}

    def sign_off(self) -> dict[str, Json] | None:
        """The last decision on this run's own result. A fork's log begins with its parent's."""
        inherited = (self.manifest().parent or {}).get("step", 0)
        decisions = [made for made in self.audit_log() if made["on"] == "sign_off" and made["step"] > inherited]
        return decisions[-1] if decisions else None

    def question(self) -> Question | None:
        """What the run last asked its reviewer, until the run has taken an answer up."""
        return cast(Question, migrate_record(read_json(self._question_file))) if self._question_file.exists() else None

    def set_question(self, question: Question | None) -> None:
        if question is None:
            self._answer_file.unlink(missing_ok=True)
            self._question_file.unlink(missing_ok=True)
        else:
            write_json(self._question_file, question)

    def store_answer(self, question: Question, answer: dict[str, Json]) -> None:
        write_json(self._answer_file, {"question": question, "answer": answer})

    def answer_to(self, question: Question) -> dict[str, Json] | None:
        """The stored answer, if it was given to exactly this question."""
        stored = read_json(self._answer_file) if self._answer_file.exists() else None
        return dict(stored["answer"]) if stored and migrate_record(stored["question"]) == question else None

    def audit_log(self) -> list[dict[str, Json]]:
        lines = read_text(self.audit_file).split("\n") if self.audit_file.exists() else []
        return [migrate_record(json.loads(line)) for line in lines if line.strip()]

    def write_audit_log(self, decisions: list[dict[str, Json]]) -> None:
        write_json_lines(self.audit_file, decisions)

    def count_answers(self, task: str) -> int | None:
        """How many answers a task of a graph's thread is done with, or None if it has not asked its question yet."""
        return self._read_answers_taken().get(task)

    def note_answers(self, task: str, count: int) -> None:
        write_json(self._answers_taken_file, self._read_answers_taken() | {task: count})

    def _read_answers_taken(self) -> dict[str, int]:
        return read_json(self._answers_taken_file) if self._answers_taken_file.exists() else {}

    def load_state(self, step: int | None = None, checkpointed: Mapping[str, Json] | None = None) -> Update | None:
        """The state after a step, by default the last, or that of a paused checkpoint, in today's format."""
        if not (stored := checkpointed or self.journal.state_after(step)):
            return None
        check_format(stored["format"], STATE_FORMAT, self.path)
        if stored["format"] == STATE_FORMAT:
            return dict(stored)
        steps = [made for made in self.journal.steps() if made["step"] <= stored["step"]]
        decisions = [made for made in self.audit_log() if checkpointed or made["step"] <= stored["step"]]
        at_sign_off = bool(checkpointed and not stored.get("proposal"))
        return migrate_state(stored, steps, decisions, self.journal.state_after, at_sign_off)

    def is_ahead_of(self, step: int, decisions: int) -> bool:
        return self.summary_file.exists() or bool(self.journal.steps(step + 1)) or len(self.audit_log()) > decisions

    def branch(self, step: int, decisions: int, manifest: BaseModel) -> Self:
        """A folder beside this one, with the run as it stood after a step and so many decisions."""
        folder = type(self)(pick_unused_folder(f"{self.path.name}-branch", self.path.parent))
        results = self.constitution_file, self.summary_file, self.evidence_file, self._question_file, self._answer_file
        databases = (f"{file.name}*" for file in (self.journal.path, self.calls_file, self.checkpoints_file))
        left = shutil.ignore_patterns("run.*", "report.html", *databases, *(file.name for file in results))
        with folder.creating():
            shutil.copytree(self.path, folder.path, ignore=left, dirs_exist_ok=True)
            inherit_calls(self.calls_file, folder.calls_file)
            self.journal.copy_to(folder.journal, up_to=step)
            folder.write_audit_log(self.audit_log()[:decisions])
            parent = {"run": str(self.path.resolve()), "step": step}
            write_json(folder.manifest_file, manifest.model_dump(mode="json") | {"parent": parent})
        return folder


def pick_unused_folder(name: str, parent: Path = Path("runs")) -> Path:
    paths = (parent / (name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(path for path in paths if not path.exists())
