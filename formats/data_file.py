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

    @property
    def text_columns(self) -> list[str]:
        return [self.text_column] if isinstance(self.text_column, str) else list(self.text_column or ())

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return os.fspath(self.path)
