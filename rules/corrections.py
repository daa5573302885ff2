"""A person's corrections, and the values that had to be listed for them. It is a private file beside the rules."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from macgraph.state.errors import InputError
from macgraph.state.example import Cell, Example, Json, Range, Span, fold
from macgraph.store.files import read_versioned, write_json

FORMAT = 1
PROPOSER = "correction"  # of a rule that was written for one
UNMARKED = "unmarked"


@dataclass(frozen=True)
class Corrections:
    checks: list[Example] = field(default_factory=list, repr=False)  # their spans must be marked, and `unmarked` not
    always: list[str] = field(default_factory=list, repr=False)
    never: list[str] = field(default_factory=list, repr=False)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self._dump()).encode()).hexdigest()

    def adding(self, checks: list[Example]) -> "Corrections":
        """A later correction of a text takes the place of an earlier one. The lists are to be made again."""
        return Corrections(list({fold(check.text): check for check in (*self.checks, *checks)}.values()))

    def save(self, folder: Path) -> None:
        write_json(folder / name_file(self.digest), self._dump())

    def _dump(self) -> dict[str, Json]:
        checks = list(map(dump_check, self.checks))
        return {"format": FORMAT, "checks": checks, "always": self.always, "never": self.never}


def list_unmarked(check: Example) -> list[Range] | None:
    """What a check says is not private. None if it has no such list, and so says that of all but its spans."""
    if (given := check.source.get(UNMARKED)) is None:
        return None
    if not isinstance(given, list) or not all(
        isinstance(each, list) and list(map(type, each)) == [int, int] for each in given
    ):
        raise InputError(f'"{UNMARKED}" of {check.id} is not a list of offsets such as [[0, 4]]; mend or remove it.')
    return [(start, end) for start, end in given]


def dump_check(check: Example) -> dict[str, Json]:
    unmarked = {key: value for key, value in check.source.items() if key == UNMARKED}
    return check.record() | unmarked | ({"cells": check.cells} if check.cells else {})


def parse_check(stored: Json) -> Example:
    spans = tuple(Span(**span) for span in stored["spans"])
    cells = tuple(Cell(start, end, tuple(headings)) for start, end, headings in stored.get("cells", ()))
    return Example(stored["id"], stored["text"], spans, stored.get("document"), stored, cells=cells)


def name_file(digest: str) -> str:
    return f"corrections-{digest[:12]}.json"


def read_corrections(folder: Path, digest: str) -> Corrections:
    if not (file := folder / name_file(digest)).is_file():
        raise InputError(f"These rules were corrected, and {file} is missing; copy it there from their run.")
    if (corrections := _parse(file)).digest != digest:
        raise InputError(f"{file} is not what these rules were corrected with; copy it again.")
    return corrections


def read_run_corrections(folder: Path) -> Corrections | None:
    """A run has one such file, or two for a moment while its lists are made."""
    files = sorted(folder.glob(name_file("*")), key=lambda file: file.stat().st_mtime_ns)
    return _parse(files[-1]) if files else None


def replace_run_corrections(folder: Path, corrections: Corrections) -> None:
    corrections.save(folder)
    for file in folder.glob(name_file("*")):
        if file.name != name_file(corrections.digest):
            file.unlink()


def _parse(file: Path) -> Corrections:
    stored = read_versioned(file, FORMAT)
    try:
        checks = list(map(parse_check, stored["checks"]))
        return Corrections(checks, list(stored["always"]), list(stored["never"]))
    except (KeyError, TypeError):
        raise InputError(f"{file} is damaged; copy it again from the run.") from None
