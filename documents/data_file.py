"""A path, with whatever the user says about it that overrides detection."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True)
class DataFile:
    """A path to data with overrides, for wherever a path is taken. What is left out is detected from the content."""

    path: str | os.PathLike[str]
    _: KW_ONLY
    format: str | None = None
    text_column: str | Sequence[str] | None = None  # the column or key that holds the text; `apply` takes several
    answer_column: str | None = None  # the column or key that holds the right answer
    encoding: str | None = None
    sheet: str | None = None
    annotator: str | None = None
    offsets: str | None = None  # "code-points" or "utf-16"
    tag_names: str | Sequence[str] | None = None  # of numbered tags, in order. Commas part the names in a string.
    only_labels: str | Sequence[str] | None = None  # the labels that are private
    ignore_labels: str | Sequence[str] | None = None

    @property
    def tag_list(self) -> list[str] | None:
        return _split(self.tag_names)

    @property
    def label_lists(self) -> tuple[list[str] | None, list[str]]:
        return _split(self.only_labels), _split(self.ignore_labels) or []

    @property
    def text_columns(self) -> list[str]:
        return [self.text_column] if isinstance(self.text_column, str) else list(self.text_column or ())

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return os.fspath(self.path)


def _split(names: str | Sequence[str] | None) -> list[str] | None:
    return None if names is None else [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]
