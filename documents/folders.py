"""A folder of redacted files, under redacted names."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from macgraph.documents.records.fields import pick_unused_name
from macgraph.state.errors import InputError

_Parts = tuple[str, ...]


class RedactedNames:
    """The names in paths. The last file may show that a folder's name is private, so ask only after that."""

    def __init__(self) -> None:
        self._redacted: dict[_Parts, str] = {}  # the last part of a path

    def note(self, path: str, redacted_path: str) -> _Parts:
        parts = PurePosixPath(path).parts
        for depth, (old, new) in enumerate(zip(parts, PurePosixPath(redacted_path).parts, strict=True), 1):
            if new != old:
                self._redacted.setdefault(parts[:depth], new)
        return parts

    def get(self, parts: _Parts) -> list[str]:
        return [self._redacted.get(parts[:depth], name) for depth, name in enumerate(parts, 1)]


def write_folder(contents: Iterable[tuple[str, str, bytes, bool]], folder: Path) -> None:
    """Each comes with its path, that path redacted, and whether it continues the file before it."""
    folder.mkdir(mode=0o700)
    names, files = RedactedNames(), dict[_Parts, Path]()
    for path, redacted_path, content, continues in contents:
        if (parts := names.note(path, redacted_path)) in files and not continues:
            raise InputError(f'Two documents would be named "{redacted_path}"; give each document its own id.')
        (file := files.setdefault(parts, folder / f".{len(files)}.unnamed")).touch(mode=0o600)
        with file.open("ab") as opened:
            opened.write(content)
    placed: dict[_Parts, Path] = {(): folder}
    taken: defaultdict[Path, set[str]] = defaultdict(set)
    for parts, file in files.items():
        for depth, name in enumerate(names.get(parts), 1):
            if parts[:depth] not in placed:
                parent, ending = placed[parts[: depth - 1]], PurePosixPath(name).suffix * (depth == len(parts))
                taken[parent].add(unused := pick_unused_name(name.removesuffix(ending), taken[parent], ending))
                placed[parts[:depth]] = parent / unused
        try:
            placed[parts].parent.mkdir(parents=True, exist_ok=True)
            file.replace(placed[parts])
        except OSError as error:
            raise InputError(f'"{placed[parts].name}" cannot name a file ({error.strerror}); rename it.') from None
