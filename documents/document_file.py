"""A file with all that it holds as one text, and the way to write it back changed."""

from bisect import bisect_right
from collections.abc import Callable, Iterator

from macgraph.documents.document import Reader, Segment
from macgraph.documents.registry import identify_file, open_as, open_attachment
from macgraph.documents.view import BREAK
from macgraph.state.example import Range


class DocumentFile:
    """`text` is all that rules must read before the file is written, and `body` only what a reader sees.

    Raises UnreadableError.
    """

    def __init__(
        self,
        content: bytes,
        name: str,
        kind: str | None = None,
        is_kept: Callable[[str], bool] = lambda _: False,
        restores: bool = False,
    ) -> None:
        self.kind, reader = (
            identify_file(content, f"file.{kind}" if kind else name),
            Reader(open_attachment, is_kept, restores),
        )
        self.save = open_as(self.kind, content, reader)
        self._kept_texts = reader.kept_texts
        self.owners = reader.owners
        self.authors = [piece for piece in reader.authors if piece.text.strip()]
        self.left_out = [f"{count} {what}" if "(s)" in what else what for what, count in reader.left_out.items()]
        self.body = BREAK.join(segment.text for segment in reader.segments if segment.is_body)
        # A text that is repeated under one heading is read once.
        alike: dict[tuple[str, str], list[Segment]] = {}
        for segment in sorted(reader.segments, key=lambda segment: not segment.is_body):
            alike.setdefault((segment.heading, segment.text), []).append(segment)
        self._alike, self._texts = list(alike.values()), [text for _, text in alike]
        self._starts: list[int] = []
        parts, length = [], 0
        for heading, text in alike:
            parts.append(f"{heading}:{BREAK}" * bool(heading) + text)
            self._starts.append(length + len(parts[-1]) - len(text))
            length += len(parts[-1]) + len(BREAK)
        self.text = BREAK.join(parts)

    def locate(self, start: int, end: int) -> Iterator[tuple[int, Range]]:
        """The texts that a range of `text` touches, by number, each with the range within it. Headings are none."""
        for number in range(max(0, bisect_right(self._starts, start) - 1), bisect_right(self._starts, end - 1)):
            offset, length = self._starts[number], len(self._texts[number])
            if start < offset + length:
                yield number, (max(0, start - offset), min(length, end - offset))

    def segments(self, number: int) -> list[Segment]:
        return self._alike[number]

    def list_written(self) -> list[str]:
        """What the saved file is meant to say."""
        parts = (segment.parts for alike in self._alike for segment in alike)
        written = ("".join(part if isinstance(part, str) else part.new for part in own) for own in parts)
        return list(dict.fromkeys([*written, *self._kept_texts]))
