"""Documents, labels and a policy, from a file that was dropped on the page."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path, PurePath
from typing import Literal, NamedTuple

from macgraph.documents.data_file import DataFile
from macgraph.labels.dataset import read_dataset
from macgraph.labels.texts import open_texts
from macgraph.learning import demo
from macgraph.learning.guidelines import read_text_options
from macgraph.state.errors import InputError
from macgraph.state.example import Example, Json
from macgraph.web.workbench.project import Project

SAMPLE_LABELLED = 12
SAMPLE_POLICY = """Remove the names of guests, their room numbers, sums of money, and the foods that they cannot eat.

Keep days, towns, and the names of staff."""
_FLAG = re.compile(r"--([a-z\-]+)")

Role = Literal["documents", "labels", "brat", "policy"]


@dataclass
class Options:
    """Those of a DataFile that an error may ask for."""

    text_column: str | None = None
    answer_column: str | None = None
    tag_names: str | None = None
    only_labels: str | None = None
    annotator: str | None = None
    sheet: str | None = None
    encoding: str | None = None


class Upload(NamedTuple):
    examples: list[Example]
    are_labelled: bool
    warnings: list[str]
    policy: str | None = None


def read_upload(folder: Path, role: Role, name: str, content: bytes, options: Options) -> Upload:
    """For brat, the content is the annotations, a zero byte, and their text."""
    content, _, text = content.partition(b"\0") if role == "brat" else (content, b"", b"")
    with _as_file(folder, name, content) as file:
        if role == "policy":
            return Upload([], False, [], read_text_options({"policy": file})["policy"])
        if role == "brat":
            file.with_suffix(".txt").write_bytes(text)
        if role == "documents":
            documents = open_texts(DataFile(file, **asdict(options)))
            examples, warnings = list(documents), documents.reading.warnings()
        else:
            data = read_dataset(DataFile(file, **asdict(options)), task="spans")
            examples, warnings = data.examples, list(data.warnings)
    if len(examples) == 1 and role != "labels":
        return Upload([replace(examples[0], id=name, document=None)], role == "brat", warnings)
    named = [replace(e, document=None) if e.document == e.id else e for e in examples]
    named = [replace(e, id=f"{name}: {e.id}") if e.id.isdecimal() else e for e in named]
    return Upload(named, role != "documents", warnings)


def store_upload(project: Project, upload: Upload) -> dict[str, Json]:
    if upload.policy:
        project.set("policy", upload.policy)
        return {"added": 1, "warnings": []}
    added = project.add_documents(upload.examples, upload.are_labelled)
    again = [f"{len(upload.examples) - added} were empty or are here already."] * (added < len(upload.examples))
    return {"added": added, "warnings": upload.warnings + again}


def remove_sample(project: Project) -> None:
    project.remove_documents(None)
    project.forget("is_sample", "labels", "source", "learned_from", "is_chosen", "own", "removed")
    if project.get("policy") == SAMPLE_POLICY:
        project.forget("policy")


def add_sample(project: Project) -> None:
    """The demo's invented hotel notes, with enough of them labelled to learn a first list."""
    if project.count_documents()["all"]:
        raise InputError("The sample is for an empty workbench, and would mix with your documents.")
    project.set("is_sample", True)
    notes = [example for file in (demo.TRAIN, demo.VAL, demo.TEST) for example in read_dataset(file).examples]
    project.add_documents(notes[:SAMPLE_LABELLED], are_labelled=True)
    project.add_documents(notes[SAMPLE_LABELLED:], are_labelled=False)
    project.set("policy", project.get("policy") or SAMPLE_POLICY)


@contextmanager
def _as_file(folder: Path, name: str, content: bytes) -> Iterator[Path]:
    """Only the ending of the name is trusted. A message names the file as the person knows it."""
    stem, suffix = PurePath(name).stem, PurePath(name).suffix
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        (file := Path(scratch, "upload" + suffix * (suffix[1:].isalnum() and len(suffix) < 10))).write_bytes(content)
        try:
            yield file
        except InputError as error:
            message = str(error).replace(str(file.with_suffix("")), stem).replace("upload.", f"{stem}.")
            raise InputError(_FLAG.sub(lambda flag: f"the option “{flag[1].replace('-', ' ')}”", message)) from None
