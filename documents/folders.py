"""A folder of redacted files, under redacted names."""

from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Self

from macgraph.documents.records.fields import pick_unused_name
from macgraph.state.errors import InputError

_Parts = tuple[str, ...]


class FolderWriter:
    """Writes files to a folder and names them at the end: the last may show that a folder's name is private."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[_Parts, Path] = {}  # by their paths as they were read
        self._redacted: dict[_Parts, str] = {}  # the last part of a path

    def __enter__(self) -> Self:
        self._folder.mkdir(mode=0o700)
        return self

    def add(self, path: str, redacted_path: str, content: bytes, continues: bool) -> None:
        parts = PurePosixPath(path).parts
        if parts in self._files and not continues:
            raise InputError(f'Two documents would be named "{redacted_path}"; give each document its own id.')
        for depth, (old, new) in enumerate(zip(parts, PurePosixPath(redacted_path).parts, strict=True), 1):
            if new != old:
                self._redacted.setdefault(parts[:depth], new)
        file = self._files.setdefault(parts, self._folder / f".{len(self._files)}.unnamed")
        file.touch(mode=0o600)
        with file.open("ab") as opened:
            opened.write(content)

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            return
        placed: dict[_Parts, Path] = {(): self._folder}
        taken: defaultdict[Path, set[str]] = defaultdict(set)
        for parts, file in self._files.items():
            for path in (parts[:depth] for depth in range(1, len(parts) + 1) if parts[:depth] not in placed):
                parent, name = placed[path[:-1]], self._redacted.get(path, path[-1])
                ending = PurePosixPath(name).suffix if path == parts else ""
                taken[parent].add(name := pick_unused_name(name.removesuffix(ending), taken[parent], ending))
                placed[path] = parent / name
            try:
                placed[parts].parent.mkdir(parents=True, exist_ok=True)
                file.replace(placed[parts])
            except OSError as error:
                raise InputError(f'"{placed[parts].name}" cannot name a file ({error.strerror}); rename it.') from None
