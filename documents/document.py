"""A document: the segments of text in a file, a record or a string, which an adapter writes back once they change."""

import mimetypes
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from macgraph.documents import limits
from macgraph.documents.field_names import is_bare_label
from macgraph.documents.view import BREAK
from macgraph.state.errors import MacgraphError
from macgraph.state.example import Cell, Json, Range, Span

Replacement = tuple[int, int, str]  # a range and its new text
Save = Callable[[], bytes]
# Running text; properties, link targets and the like; a field's name; its value.
Role = Literal["body", "aside", "key", "value"]

PICTURE = "picture(s)"
UNHEADED = ("",)  # the headings of a table's cell that has none, such as its header
_ENDING = re.compile(r"\.\w+$")
_UNREGISTERED = """.cfg .conf .conll .docm .docx .dotx .env .ics .ini .iob .jsonl .log .mbox .mbx .md .ndjson
.parquet .properties .sql .text .toml .ts .xhtml .xlsm .xlsx .yaml .yml"""  # that Python's list lacks


class UnreadableError(MacgraphError):
    """Why a file cannot be read, in words that follow "cannot be read:"."""


class Piece:
    """A string in the place where a file stores it, such as a run of a paragraph. It may be in several segments."""

    __slots__ = ("replacements", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        self.replacements: tuple[Replacement, ...] = ()

    @property
    def new(self) -> str:
        return replace_ranges(self.text, self.replacements) if self.replacements else self.text

    def replace(self, replacements: list[Replacement]) -> None:
        self.replacements += tuple(replacements)


class Segment(NamedTuple):
    """A text that reads as one. A plain string among its parts is only context, and is never written back."""

    text: str
    parts: Sequence[Piece | str]
    headings: tuple[str, ...]  # nearest first: a column's names, a path of keys, a form's label
    role: Role

    @property
    def new(self) -> str:
        return "".join(part if isinstance(part, str) else part.new for part in self.parts)

    def replace(self, replacements: list[Replacement]) -> None:
        """Put each new text in the first piece that its range touches, and cut the range from the others."""
        if len(self.parts) == 1 and isinstance(only := self.parts[0], Piece):
            only.replace(replacements)
            return
        ordered, at, offset = sorted(replacements), 0, 0
        for part in self.parts:
            length, own = len(part if isinstance(part, str) else part.text), []
            while at < len(ordered) and length and ordered[at][0] < offset + length:
                start, end, new = ordered[at]
                own.append((max(0, start - offset), min(length, end - offset), new))
                if end > offset + length:
                    ordered[at] = start, end, new if isinstance(part, str) else ""
                    break
                at += 1
            if isinstance(part, Piece):
                part.replace(own)
            offset += length


class _Joined(NamedTuple):
    text: str
    starts: list[int]
    alike: list[list[Segment]]  # a text that is repeated under the same headings stands once


class Document:
    """An adapter adds the segments and sets `save`. After that, `text` is all of them as the rules read them."""

    kind = ""  # of its adapter, if it is a file
    save: Callable[[], Json]  # the document in its own form, with its pieces as they now are
    read_volumes: "Callable[[], Iterator[Document]] | None" = None  # reads them all anew, if it is one of several

    def __init__(self, is_kept: Callable[[str], bool] = lambda _: False, restores: bool = False) -> None:
        self.segments: list[Segment] = []
        self.authors: list[Piece] = []  # fields that name a person whatever the rules say
        self.owners: list[tuple[Piece, Piece]] = []  # names, each with the address that it stands beside
        self.hidden: set[Piece] = set()  # read, since it may complete a value, but never shown or written
        self.left_out: defaultdict[str, int] = defaultdict(int)
        self.is_kept = is_kept  # whether a field is to stay unread
        self.kept_texts: list[str] = []
        self.restores = restores  # then an attachment that cannot be rewritten is passed on as it is
        self.depth = 0  # of the attachment that is being read
        self._keys: dict[str, Piece] = {}
        self._as_read: _Joined | None = None
        self.characters = self.bytes = 0

    def add(self, *parts: Piece | str, headings: Sequence[str] = (), role: Role = "body") -> None:
        if any(isinstance(part, Piece) and part.text.strip() for part in parts):
            text = "".join([part if isinstance(part, str) else part.text for part in parts])
            self._append(Segment(text, parts, tuple(headings), role))

    def add_text(self, text: str, headings: Sequence[str] = (), role: Role = "aside") -> Piece:
        piece = Piece(text)
        if text and not text.isspace():
            self._append(Segment(text, (piece,), tuple(headings), role))
        return piece

    def add_key(self, name: str) -> Piece:
        """The name of a field or a column, which is one piece wherever it stands."""
        if not (piece := self._keys.get(name)):
            piece = self._keys[name] = Piece(name)
            self._append(Segment(name, (piece,), (), "key"))
        return piece

    def add_author(self, name: str) -> Piece:
        self.authors.append(piece := self.add_text(name, ["Author"]))
        return piece

    def add_file_name(self, name: str, headings: Sequence[str] = ()) -> Callable[[], str]:
        """A file keeps its ending, by which programs open it. What follows the dot in tor.brenn is none."""
        ending = found[0] if (found := _ENDING.search(name)) and _is_known(found[0].lower()) else ""
        stem = self.add_text(name.removesuffix(ending), headings)
        return lambda: (" ".join(stem.new.replace("/", "_").split()) if stem.replacements else stem.text) + ending

    def save_as_text(self) -> None:
        """Only the body goes out, so there is no file to write and check."""
        self.kind, self.save = "", lambda: self.body

    def count_unpacked(self, size: int) -> None:
        self.bytes += size
        if self.bytes > limits.LARGEST_UNPACKED:
            raise UnreadableError(f"it unpacks to over {limits.LARGEST_UNPACKED:,} bytes; split it")

    def forget_since(self, segments: int, authors: int) -> None:
        """Take back what an attachment added before it proved unreadable."""
        for segment in self.segments[segments:]:
            self.characters -= len(segment.text)
            if segment.role == "key":
                del self._keys[segment.text]
        del self.segments[segments:], self.authors[authors:]

    @property
    def text(self) -> str:
        """The body first, with a blank line between two segments. A heading is shown above its value, for a reader."""
        return self._joined.text

    @property
    def body(self) -> str:
        """What a reader sees, with any changes."""
        return BREAK.join(segment.new for segment in self.segments if segment.role != "aside")

    @property
    def cells(self) -> tuple[Cell, ...]:
        """The ranges of `text` that stand under headings."""
        headed = zip(self._joined.starts, self._joined.alike, strict=True)
        return tuple([Cell(at, at + len(own[0].text), own[0].headings) for at, own in headed if own[0].headings])

    @cached_property
    def removed_words(self) -> set[str]:
        """The words and numbers that stand-ins have replaced, in lower case. Ask only once all are in place."""
        changes = ((segment.text, new) for segment in self.segments if (new := segment.new) != segment.text)
        return {word for old, new in changes for word in _list_words(old) - _list_words(new)}

    def locate(self, spans: Iterable[Span]) -> Iterator[tuple[list[Segment], list[Span]]]:
        """The segments that spans of `text` touch, those that are alike together, each with the spans within it."""
        _, starts, alike = self._joined
        within: defaultdict[int, list[Span]] = defaultdict(list)
        first_end = len(alike[0][0].text) if starts and not starts[0] else 0
        for span in spans:
            if span.end <= first_end:  # as most do, in a record that is a text
                within[0].append(span)
                continue
            for number in range(max(0, bisect_right(starts, span.start) - 1), bisect_right(starts, span.end - 1)):
                start, end, segment = span.start - starts[number], span.end - starts[number], alike[number][0]
                # A mark that runs on from a key into its value is about the value.
                if start < len(segment.text) and not (segment.role == "key" and end > len(segment.text) + 1):
                    within[number].append(span.at(max(0, start), min(len(segment.text), end)))
        return ((alike[number], own) for number, own in within.items())

    def locate_pieces(self, pieces: Collection[Piece]) -> defaultdict[Piece, list[Range]]:
        """Where in `text` each of these stands, unless it is blank."""
        places = defaultdict(list)
        for start, alike in zip(self._joined.starts, self._joined.alike, strict=True):
            for segment in alike:
                end = start
                for part in segment.parts:
                    end += len(text := part if isinstance(part, str) else part.text)
                    if isinstance(part, Piece) and part in pieces and text.strip():
                        places[part].append((end - len(text), end))
        return places

    def list_renamed(self) -> dict[str, str]:
        return {name: piece.new for name, piece in self._keys.items() if piece.replacements}

    def list_written(self) -> list[str]:
        """What the saved file is meant to say."""
        return list(dict.fromkeys([*(segment.new for segment in self.segments), *self.kept_texts]))

    def _append(self, segment: Segment) -> None:
        self.segments.append(segment)
        self.characters += len(segment.text)
        if self.characters > limits.LONGEST_TO_REDACT:
            raise UnreadableError(f"it has over {limits.LONGEST_TO_REDACT:,} characters; split it")

    @property
    def _joined(self) -> _Joined:
        self._as_read = self._as_read or self._join()
        return self._as_read

    def _join(self) -> _Joined:
        alike: dict[tuple[str, tuple[str, ...], bool, int], list[Segment]] = {}
        follows_label = False
        for at, segment in enumerate(sorted(self.segments, key=lambda each: each.role != "body"), 1):
            # A label and the paragraph below it stay together, however often either is repeated.
            is_label = segment.role == "body" and not segment.headings and is_bare_label(segment.text.strip())
            place, follows_label = at * (is_label or (follows_label and segment.role == "body")), is_label
            alike.setdefault((segment.text, segment.headings, segment.role == "key", place), []).append(segment)
        parts: list[str] = []
        starts: list[int] = []
        length, last_key = 0, None
        for text, headings, is_key, _ in alike:
            # A key without a value is no bare label of whatever follows.
            lead = f";{BREAK}" if last_key and is_bare_label(last_key) else BREAK * bool(starts)
            if any(headings):
                lead = f":{BREAK}" if headings[0] == last_key else f"{lead}{headings[0]}:{BREAK}"
            parts += lead, text
            starts.append(length + len(lead))
            length, last_key = starts[-1] + len(text), text if is_key else None
        return _Joined("".join(parts), starts, list(alike.values()))


def read_text(text: str) -> Document:
    """A string as a document. Raises UnreadableError."""
    piece = (document := Document()).add_text(text, role="body")
    document.save = lambda: piece.new
    return document


def describe_left_out(counts: Mapping[str, int]) -> list[str]:
    return [f"{count} {what}" if "(s)" in what else what for what, count in counts.items() if count]


def _list_words(text: str) -> set[str]:
    """A number counts both in its groups and whole."""
    return set(re.findall(r"[^\W_]{2,}", f"{text} {re.sub(r'(?<=[0-9])[ ().-]+(?=[0-9])', '', text)}".lower()))


def _is_known(ending: str) -> bool:
    return ending in mimetypes.types_map or ending in _UNREGISTERED.split()


def replace_ranges(text: str, replacements: Iterable[Replacement]) -> str:
    """Of ranges that overlap, all are cut and the first's new text stands."""
    pieces: list[str] = []
    done = 0
    for start, _, shorter, new in sorted([(start, not new, -end, new) for start, end, new in replacements]):
        if start >= done:
            pieces += text[done:start], new
        done = max(done, -shorter)
    return "".join(pieces) + text[done:]
