"""A file or a pipe as lines of text, with its beginning open to view."""

import io
from collections.abc import Iterator
from itertools import chain
from typing import Any

from macgraph.documents import limits
from macgraph.state.errors import InputError
from macgraph.store.decoding import UNDECODED, open_text

HEAD = 65_536


class TextStream:
    """Decoded text, to be read once by `lines` or `whole`. Line ends are kept, since offsets count them."""

    def __init__(self, file: "io.BufferedReader[Any]", name: str, encoding: str | None) -> None:
        self.name, self._bytes = name, file
        self._size = 0
        if file.seekable():
            start, self._size = file.tell(), file.seek(0, io.SEEK_END)
            file.seek(start)
        # It has a byte-order mark or a legacy encoding, so Excel will read a copy in UTF-8 only with the mark.
        opening = file.peek(HEAD).decode(errors="replace")
        self.needs_mark = opening.startswith("\ufeff") or "\ufffd" in opening[:-1]
        self._file = open_text(file, encoding)
        head = self._read(HEAD)
        self.head, self.is_all_in_head = head.lstrip("\ufeff"), len(head) < HEAD
        if "\0" in head and UNDECODED.search(head):
            raise self._decode_error(1)

    def __del__(self) -> None:
        self._bytes.close()

    def share_read(self) -> float | None:
        return min(1.0, self._bytes.tell() / self._size) if self._size else None

    def lines(self) -> Iterator[str]:
        number, longest = 0, limits.LONGEST_RECORD
        try:
            first = io.StringIO(self.head + self._file.readline(longest + 1), newline="")
            for number, line in enumerate(chain(first, iter(lambda: self._file.readline(longest + 1), "")), 1):
                if len(line) > longest:
                    raise InputError(f"{self.name}, line {number}: over {longest:,} characters; split the record.")
                if not line.isascii() and UNDECODED.search(line):
                    raise self._decode_error(number)
                yield line
        except UnicodeError:
            raise self._decode_error(number + 1) from None

    def whole(self, longest: int, remedy: str) -> str:
        pieces, length = [self.head], len(self.head)
        # No encoding takes more than four bytes a character, so a huge file need not be read to be refused.
        while length <= longest and self._size <= 4 * longest + 4 and (piece := self._read(1 << 22)):
            pieces.append(piece)
            length += len(piece)
        if length > longest or self._size > 4 * longest + 4:
            raise InputError(f"{self.name} has over {longest:,} characters; {remedy}.")
        text = "".join(pieces)
        if not text.isascii() and (bad := UNDECODED.search(text)):
            raise self._decode_error(text.count("\n", 0, bad.start()) + 1)
        return text

    def _read(self, size: int) -> str:
        try:
            return self._file.read(size)
        except UnicodeError:
            raise self._decode_error(1) from None

    def _decode_error(self, line: int) -> InputError:
        return InputError(
            f"{self.name}, line {line}: these bytes are not text; save the file as UTF-8, or give its --encoding."
        )
