"""The framing of messages in an mbox file."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import IO

from macgraph.documents.document import Save

_SEPARATOR = b"From MAILER-DAEMON Thu Jan  1 00:00:00 1970\n"  # the old one names the sender
_DATED = re.compile(rb"From .{0,300}\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +\w{1,3} +\w{1,3} +(?:\d{4} )?\d\d?:\d\d")
_HEADER = re.compile(rb"[!-9;-~]+:")
_FROM = re.compile(rb"^>*From ", re.MULTILINE)


def split_mailbox(file: IO[bytes]) -> Iterator[bytes]:
    """Each message, unescaped. Not every program escapes a body's "From ", so a separator must look like the first."""
    lines: list[bytes] = []
    given = (line for chunk in file for line in chunk.splitlines(keepends=True))  # which may end in a lone return
    first = next((line for line in given if line.strip()), b"").removeprefix(b"\xef\xbb\xbf")
    needs_date = _DATED.match(first) or not first.startswith(b"From ")
    for line, following in pairwise(chain([] if first.startswith(b"From ") else [first], given, [b""])):
        if line.startswith(b"From ") and _HEADER.match(following) and (_DATED.match(line) or not needs_date):
            yield from _end_message(lines)
            lines = []
        else:
            lines.append(line.removeprefix(b">") if _FROM.match(line) else line)
    yield from _end_message(lines)


def frame_message(content: bytes) -> bytes:
    return _SEPARATOR + _FROM.sub(rb">\g<0>", content.replace(b"\r\n", b"\n")).removesuffix(b"\n") + b"\n\n"


def save_mailbox(saves: Iterable[Save | None]) -> bytes:
    """None stands for a message that was left out."""
    return b"".join(frame_message(save()) for save in saves if save)


def _end_message(lines: list[bytes]) -> Iterator[bytes]:
    if any(map(bytes.strip, lines)):
        yield b"".join(lines if lines[-1].strip() else lines[:-1])
