"""What an adapter makes of a file: segments of text, whose pieces it writes back once they are changed."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from macgraph.documents import limits

Replacement = tuple[int, int, str]  # a range and its new text
Save = Callable[[], bytes]

PICTURE = "picture(s)"
_ENDING = re.compile(r"\.[a-zA-Z]{2,4}$|\.jsonl$|\.parquet$")


class UnreadableError(Exception):
    """Why a file cannot be read, in words that follow "cannot be read:"."""


@dataclass(eq=False, slots=True)
class Piece:
    """A string as the file stores it, such as a run of a paragraph. It may be part of several segments."""

    text: str
    replacements: list[Replacement] = field(default_factory=list)

    @property
    def new(self) -> str:
        return replace_ranges(self.text, self.replacements) if self.replacements else self.text


class Segment(NamedTuple):
    """A text that reads as one. A plain string among its parts is only context, and is never written back."""

    parts: Sequence[Piece | str]
    heading: str  # says what the text is, as a column's name does
    is_body: bool  # what a reader sees, as against properties, link targets and the like

    @property
    def text(self) -> str:
        return "".join(part if isinstance(part, str) else part.text for part in self.parts)

    def replace(self, replacements: Iterable[Replacement]) -> None:
        """Put each new text in the first piece that its range touches, and cut the range from the others."""
        parts, offset, at = self.parts, 0, 0
        lengths = [len(part if isinstance(part, str) else part.text) for part in parts]
        for start, end, new in sorted(replacements):
            while at < len(parts) and offset + lengths[at] <= start:
                offset, at = offset + lengths[at], at + 1
            reached = offset
            for number in range(at, len(parts)):
                if reached >= end:
                    break
                if isinstance(part := parts[number], Piece) and part.text:
                    part.replacements.append((max(0, start - reached), min(len(part.text), end - reached), new))
                    new = ""
                reached += lengths[number]


class Reader:
    """Collects the segments of one file and of the files within it, and a count of what was left out."""

    def __init__(
        self, open_file: Callable[[bytes, str, "Reader"], Save], kept: Callable[[str], bool], restores: bool
    ) -> None:
        self.segments: list[Segment] = []
        self.authors: list[Piece] = []  # fields that name a person whatever the rules say
        self.owners: list[tuple[Piece, Piece]] = []  # names, each with the address that it stands beside
        self.restores = restores  # then an attachment that cannot be rewritten is passed on as it is
        self.left_out: Counter[str] = Counter()
        self.is_kept = kept  # whether a column is to stay unread
        self.kept_texts: list[str] = []
        self._open_file = open_file
        self._characters = self._bytes = self._depth = 0

    def add(self, *parts: Piece | str, heading: str = "", is_body: bool = True) -> None:
        if not any(isinstance(part, Piece) and part.text.strip() for part in parts):
            return
        self.segments.append(segment := Segment(parts, heading, is_body))
        self._characters += len(segment.text)
        if self._characters > limits.LONGEST_TO_REDACT:
            raise UnreadableError(f"it has over {limits.LONGEST_TO_REDACT:,} characters; split it")

    def add_cell(self, parts: Sequence[Piece | str], headings: Sequence[str], is_body: bool = True) -> None:
        for at, heading in enumerate(dict.fromkeys(headings or [""])):
            self.add(*parts, heading=heading, is_body=is_body and not at)

    def add_text(self, text: str, heading: str = "", is_body: bool = False) -> Piece:
        self.add(piece := Piece(text), heading=heading, is_body=is_body)
        return piece

    def add_author(self, name: str) -> Piece:
        self.authors.append(piece := self.add_text(name, "Author"))
        return piece

    def add_file_name(self, name: str) -> Callable[[], str]:
        """The name of an attachment that was read keeps its ending, by which programs open it."""
        ending = found[0] if (found := _ENDING.search(name)) else ""
        stem = self.add_text(name.removesuffix(ending))
        return lambda: " ".join(stem.new.split()) + ending

    def count_unpacked(self, size: int) -> None:
        self._bytes += size
        if self._bytes > limits.LARGEST_UNPACKED:
            raise UnreadableError(f"it unpacks to over {limits.LARGEST_UNPACKED:,} bytes; split it")

    def attach(self, content: bytes, name: str, what: str = "") -> Save | None:
        """Read a file within the file. One that cannot be read is left out."""
        segments, authors, left_out = len(self.segments), len(self.authors), self.left_out.copy()
        self.count_unpacked(len(content))
        self._depth += 1
        try:
            if self._depth > limits.DEEPEST_ATTACHMENT:
                raise UnreadableError(f"it lies within more than {limits.DEEPEST_ATTACHMENT} other files")
            return self._open_file(content, name, self)
        except UnreadableError as cause:
            del self.segments[segments:], self.authors[authors:]
            self.left_out = left_out
            if self.restores:
                return lambda: content
            self.left_out[(what or f'attachment "{name}"') + f" ({cause})"] += 1
            return None
        finally:
            self._depth -= 1


def replace_ranges(text: str, replacements: Iterable[Replacement]) -> str:
    """Of ranges that overlap, all are cut and the first's new text stands."""
    pieces, done = [], 0
    for start, end, new in sorted(replacements, key=lambda each: (each[0], not each[2], -each[1])):
        if start >= done:
            pieces += [text[done:start], new]
        done = max(done, end)
    return "".join(pieces) + text[done:]
