"""The benchmarks' fixed splits of public data. docs/benchmarks.md says where each set comes from."""

import hashlib
import json
import random
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from macgraph.labels.dataset import read_dataset
from macgraph.state.errors import InputError
from macgraph.state.example import Example, Json, Passage, TaskName
from macgraph.store.files import write_json_lines

TAB, MACCROBAT, PUPA, BFCL = "tab/entity_tab.jsonl", "maccrobat", "pupa/PUPA_New.csv", "bfcl/BFCL_v4_parallel.json"
MORE_PUPA, FINANCE = "pupa/PUPA_TNB.csv", "financial and corporate info"

TRAIN, VAL, TEST = 160, 16, 16  # the MAC paper's split
# For two cores, texts are short. There are more to test on, since each says less.
SHORTEST, LONGEST, LONGEST_QUERY = 60, 220, 400
SHORT_TEST = 48

Records = list[dict[str, Json]]
_Parts = tuple[list[Example], list[Example], list[Example]]


@dataclass(frozen=True)
class DataSet:
    train: Records
    val: Records
    test: Records
    task: TaskName = "spans"

    @property
    def splits(self) -> dict[str, Records]:
        return {"train": self.train, "val": self.val, "test": self.test}

    def digest(self) -> str:
        return hashlib.sha256(json.dumps(asdict(self)).encode()).hexdigest()

    def save(self, folder: Path) -> None:
        for split, records in self.splits.items():
            write_json_lines(folder / f"{split}.jsonl", records)


def locate_data(data: Path, name: str) -> Path:
    if not (data / name).exists():
        raise InputError(f"{data} has no {name}; name the folder that holds it with --data.")
    return data / name


def load_suite_set(data: Path, name: str) -> DataSet:
    splits = (_read(data, f"suite/{name}-{split}.jsonl") for split in ("train", "val", "test"))
    train, val, test = ([example.record() for example in split] for split in splits)
    return DataSet(train, val, test)


def load_tab_docs(data: Path, as_in_paper: bool = False) -> DataSet:
    return _build_set(*split_tab(data, as_in_paper))


def load_tab_passages(data: Path, as_in_paper: bool = False) -> DataSet:
    train, val, test = map(_cut_lines, split_tab(data))
    return _build_set(train, val, test)


def load_maccrobat(data: Path, as_in_paper: bool = False) -> DataSet:
    parts = _hold_out(_read(data, MACCROBAT), TEST)
    if as_in_paper:
        return _build_set(*parts)
    train, val, test = map(_cut_lines, parts)
    return _build_set(train, val, test[:SHORT_TEST])


def load_pupa(data: Path, as_in_paper: bool = False) -> DataSet:
    """The finance queries, one from each conversation."""
    queries = _read(data, PUPA) + _read(data, MORE_PUPA)
    finance = [query for query in queries if query.source.get("predicted_category") == FINANCE]
    fitting = [query for query in finance if as_in_paper or len(query.text) <= LONGEST_QUERY]
    by_conversation = {query.document: query for query in reversed(fitting)}
    named = [Example(str(name), query.text, query.spans, name) for name, query in by_conversation.items()]
    return _build_set(*_hold_out(_shuffle(named), TEST if as_in_paper else SHORT_TEST))


def load_bfcl(data: Path, as_in_paper: bool = False) -> DataSet:
    return _build_set(*_hold_out(_shuffle(_read(data, BFCL)), TEST if as_in_paper else SHORT_TEST), task="tools")


DATA_SETS: dict[str, Callable[[Path, bool], DataSet]] = {
    "tab-docs": load_tab_docs,
    "tab-passages": load_tab_passages,
    "maccrobat": load_maccrobat,
    "pupa": load_pupa,
    "bfcl": load_bfcl,
}


def split_tab(data: Path, as_in_paper: bool = False) -> _Parts:
    examples = _read(data, TAB)
    return _hold_out(examples, TEST) if as_in_paper else _hold_out(examples[:104], 24)


def _read(data: Path, name: str) -> list[Example]:
    return read_dataset(locate_data(data, name)).examples


def _hold_out(examples: list[Example], test: int) -> _Parts:
    if len(examples) <= VAL + test:
        raise InputError(f"This benchmark holds out {VAL + test} examples, and its data has only {len(examples)}.")
    return examples[: -VAL - test], examples[-VAL - test : -test], examples[-test:]


def _shuffle(examples: list[Example]) -> list[Example]:
    random.Random(0).shuffle(examples)
    return examples


def _cut_lines(documents: Sequence[Example]) -> list[Example]:
    lines = ((document, line) for document in documents for line in re.finditer(r"[^\n]+", document.text))
    found = [d.cut_to(Passage(line.start(), line[0])) for d, line in lines if SHORTEST <= len(line[0]) <= LONGEST]
    return _shuffle(found)


def _build_set(train: list[Example], val: list[Example], test: list[Example], task: TaskName = "spans") -> DataSet:
    """Build the data set without shared texts: one that recurs stays in the set that is held out furthest."""
    in_test = {example.text for example in test}
    held_out = in_test | {example.text for example in val}
    return DataSet(
        [example.record() for example in train if example.text not in held_out][:TRAIN],
        [example.record() for example in val if example.text not in in_test][:VAL],
        [example.record() for example in test],
        task,
    )
