"""Bytes as text, in the encoding that is given or that chardet finds. It reads once, so a pipe will do."""

import codecs
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

from macgraph.state.errors import InputError

UNDECODED = re.compile("[\udc80-\udcff]")  # what stands for a byte that is not text

_BLOCK = 1 << 16
_NON_ASCII = re.compile(rb"[\x80-\xff]+")
# Those that spell other scripts in ASCII would garble ASCII that only looks like them.
_EXCLUDED = ("utf-7", "hz", "iso2022_jp_2", "iso2022_jp_2004", "iso2022_jp_ext", "iso2022_kr")


def open_text(file: "io.BufferedReader[Any]", encoding: str | None = None) -> io.TextIOWrapper:
    """Decode a stream, keeping line ends and any BOM. The caller looks for UNDECODED, and catches UnicodeError."""
    if encoding:
        try:
            "a".encode(encoding)
        except (LookupError, ValueError):
            raise InputError(f'"{encoding}" is not an encoding; name one such as utf-8 or cp1251.') from None
    recoded = io.BufferedReader(_BlockReader(_recode_to_utf8(file, encoding)))
    return io.TextIOWrapper(recoded, "utf-8", errors="surrogatepass", newline="")


def _recode_to_utf8(file: "io.BufferedReader[Any]", encoding: str | None) -> Iterator[bytes]:
    rest = iter(partial(file.read1, _BLOCK), b"")
    block = file.read(_BLOCK)
    if not encoding:
        # ASCII reads the same whatever follows, and says nothing of it. NULs at the start may be UTF-16 or UTF-32.
        is_wide = b"\0" in block
        while block and block.isascii() and not is_wide:
            yield block
            block = next(rest, b"")
        if not block:
            return
        block += file.read(_BLOCK)
        encoding = _detect_encoding(block if is_wide else _sample(block))
    for text in codecs.iterdecode(chain([block], rest), encoding, "surrogateescape"):
        yield text.encode(errors="surrogatepass")


def _sample(block: bytes) -> bytes:
    """The bytes to show chardet, without the ASCII lines that would drown the others."""
    # It takes UTF-8 with one damaged byte for a legacy encoding, so every name would be garbled and none refused.
    if (first := _NON_ASCII.search(block)) and not UNDECODED.search(first[0].decode(errors="surrogateescape")):
        return first[0]
    return b"\n".join(line for line in block.splitlines() if not line.isascii())


def _detect_encoding(sample: bytes) -> str:
    import chardet

    # With DOS and mainframe code pages among them, "£40" in Windows-1252 is taken for Greek.
    eras = chardet.EncodingEra.ALL & ~(chardet.EncodingEra.DOS | chardet.EncodingEra.MAINFRAME)
    found = chardet.detect(
        sample, encoding_era=eras, exclude_encodings=_EXCLUDED, no_match_encoding=None, compat_names=False
    )["encoding"]
    return found if found and found != "ascii" else "utf-8"


class _BlockReader(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._current = blocks, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (count := self._current.readinto(buffer)) and (block := next(self._blocks, None)) is not None:
            self._current = io.BytesIO(block)
        return count
