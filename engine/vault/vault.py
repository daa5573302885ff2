"""A vault gives out numbered stand-ins, and puts the values back."""

import json
import os
import re
import threading
import unicodedata
from collections import Counter, OrderedDict
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from macgraph.documents.document import Replacement, replace_ranges
from macgraph.documents.view import BREAK, View
from macgraph.engine.vault import file as vault_file
from macgraph.engine.vault.aliases import CASE_MATTERS, Aliases
from macgraph.state.errors import InputError
from macgraph.state.example import Span

LITERAL = "TEXT"  # the label of what only looked like a stand-in
TEXTS_REMEMBERED = 256

_BRACKETS = {"{{": "}}", "[": "]", "\\[": "\\]", "<": ">", "{": "}", "(": ")", "【": "】", "［": "］"}
_BRACKETS |= {"%5B": "%5D"}
_LABEL = r"[a-z][a-z0-9]{0,30}(?:(?:\\?_|[ \-])[a-z][a-z0-9]{0,30}){0,6}"
_STAND_IN = re.compile(
    "|".join(rf"{re.escape(a)} ?({_LABEL}(?:\\?_|[ \-])?[0-9]{{1,9}}) ?{re.escape(b)}" for a, b in _BRACKETS.items())
    + r"|(?<![a-z0-9])((?:[a-z][a-z0-9]{0,30}\\?_){1,7}[0-9]{1,9})(?![a-z0-9])",
    re.IGNORECASE | re.ASCII,
)
_PARTS = re.compile(r"(.*?)_?([0-9]+)")
_AS_GIVEN = re.compile(r"\[[A-Z][A-Z0-9_]*_[0-9]+\]")
# The end of a stream that may yet become a stand-in: an open bracket, or the last word.
_UNFINISHED = re.compile(r'(?:(?:\\?\[|\{\{?|[<(【［])[\w\\ \-]{0,80}\}?|(?<![\w\\%])[\w\\%]+"?)\Z', re.ASCII)
_JSON_START = re.compile(r'[\s\[]*\{\s*"')
_JSON_STRING = re.compile(r'(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*')


class Vault:
    """The values behind the stand-ins of one conversation. Whoever can make a model write a stand-in gets its value.

    One person has one stand-in, under any part of their name. With `exact`, every spelling has its own.
    """

    def __init__(self, *, exact: bool = False) -> None:
        self._values: dict[str, str] = {}  # by stand-in, without its brackets
        self._spellings: dict[str, str] = {}  # the stand-in of each
        self._counts: Counter[str] = Counter()
        self._aliases, self._is_exact = Aliases(), exact
        self._originals: OrderedDict[str, str] = OrderedDict()
        self._lock = threading.RLock()

    def __len__(self) -> int:
        return len(self._values)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"Vault({len(self)} values)"

    def restore(self, text: str) -> str:
        """The text with values for this vault's stand-ins, even where their case or brackets were changed."""
        return self._originals.get(text) or replace_ranges(text, self.plan_restoring(text))

    def restore_stream(self, chunks: Iterable[str]) -> Iterator[str]:
        stream = RestoringStream(self)
        yield from filter(None, map(stream.feed, chunks))
        yield from filter(None, [stream.close()])

    async def arestore_stream(self, chunks: AsyncIterable[str]) -> AsyncIterator[str]:
        stream = RestoringStream(self)
        async for chunk in chunks:
            if restored := stream.feed(chunk):
                yield restored
        if rest := stream.close():
            yield rest

    def save(self, path: str | os.PathLike[str], *, key: str | None = None) -> None:
        """Write an owner-only file, which is encrypted if there is a `key`, or one in MACGRAPH_VAULT_KEY."""
        with self._lock:
            vault_file.write_vault(Path(path), {"values": self._values, "spellings": self._spellings}, key)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, key: str | None = None, exact: bool = False) -> Self:
        stored, vault = vault_file.read_vault(Path(path), key), cls(exact=exact)
        vault._values, vault._spellings = stored["values"], stored["spellings"]
        for name in vault._values:
            label, _, number = name.rpartition("_")
            vault._counts[label] = max(vault._counts[label], int(number))
        for spelling, name in () if exact else vault._spellings.items():
            vault._aliases.add(spelling, name)
        return vault

    # What follows is for macgraph's own use.

    def stand_in(self, phrase: str, label: str) -> str:
        with self._lock:
            if not (name := self._spellings.get(phrase)):
                label = format_label(label)
                is_linked = not self._is_exact and label != LITERAL
                if not (name := self._aliases.find(phrase, label) if is_linked else None):
                    self._counts[label] += 1
                    name = f"{label}_{self._counts[label]}"
                    self._values[name] = _resolve(phrase) if is_linked and label not in CASE_MATTERS else phrase
                    self._spellings.setdefault(self._values[name], name)
                self._spellings[phrase] = name
                if is_linked:
                    self._aliases.add(phrase, name)
            return f"[{name}]"

    def list_labelled(self) -> dict[str, str]:
        """Each private spelling with its label."""
        with self._lock:
            labels = {spelling: name.rpartition("_")[0] for spelling, name in self._spellings.items()}
        return {spelling: label for spelling, label in labels.items() if label != LITERAL}

    def mark_lookalikes(self, text: str, labels: Iterable[str]) -> list[Span]:
        """Mark what `restore` might take for a stand-in, so that it comes back as it was and fetches nothing."""
        view, known = View(text), {LITERAL, format_label(""), *map(format_label, labels), *list(self._counts)}
        return [
            Span(*view.to_source(*found.span()), LITERAL)
            for found in _STAND_IN.finditer(view.text)
            if _AS_GIVEN.fullmatch(found[0]) or any(name.rpartition("_")[0] in known for _, name in _read_names(found))
        ]

    def note_redacted(self, original: str, redacted: str) -> None:
        """Keep a text that stand-ins alone would not bring back to the letter, since it spells one person two ways."""
        if replace_ranges(redacted, self.plan_restoring(redacted)) != original:
            with self._lock:
                self._originals[redacted] = original
                if len(self._originals) > TEXTS_REMEMBERED:
                    self._originals.popitem(last=False)

    def plan_restoring(self, text: str, in_json: bool | None = None) -> list[Replacement]:
        in_json = bool(_JSON_START.match(text)) if in_json is None else in_json
        planned = []
        for found in _STAND_IN.finditer(text):
            known = ((place, self._values[name]) for place, name in _read_names(found) if name in self._values)
            if match := next(known, None):
                place, value = match
                is_fit = not in_json or _JSON_STRING.fullmatch(value)
                planned.append((*place, value if is_fit else json.dumps(value, ensure_ascii=False)[1:-1]))
        return planned


class RestoringStream:
    """Restores a text that comes in chunks. It holds back what may be the start of a stand-in."""

    def __init__(self, vault: Vault) -> None:
        self._vault, self._held, self._head = vault, "", ""

    def feed(self, chunk: str) -> str:
        self._head += chunk[: max(0, 200 - len(self._head))]
        text = self._held + chunk
        cut = found.start() if (found := _UNFINISHED.search(text)) else len(text)
        self._held = text[cut:]
        return self._restore(text[:cut])

    def close(self) -> str:
        rest, self._held = self._held, ""
        return self._restore(rest)

    def _restore(self, text: str) -> str:
        return replace_ranges(text, self._vault.plan_restoring(text, bool(_JSON_START.match(self._head))))


@contextmanager
def open_vault(path: Path) -> Iterator[Vault]:
    """A job's vault, new or to be added to. Two jobs at once would give one stand-in to two values."""
    vault_file.resolve_key()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        (lock := FileLock(path.with_name(f".{path.name}.lock"), mode=0o600)).acquire(blocking=False)
    except Timeout:
        raise InputError(f"{path} is being written by another process; wait for it or stop it.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror}); choose another place.") from None
    try:
        yield Vault.load(path, exact=True) if path.exists() else Vault(exact=True)
    finally:
        lock.release()


def format_label(label: str) -> str:
    plain = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode().upper()
    return "_".join(re.findall(r"[A-Z][A-Z0-9]{0,30}", plain)[:7]) or "REDACTED"


def _resolve(phrase: str) -> str:
    """A value as a person or a tool needs it: kim@example.org, where a link had kim%40example.org."""
    return phrase if BREAK in (seen := View(phrase).text) and BREAK not in phrase else seen


def _read_names(found: re.Match[str]) -> Iterator[tuple[tuple[int, int], str]]:
    """The stand-ins that a match may be, with their places: all of it, or its end, as in "(see PERSON_1)"."""
    group = found.lastindex or 0
    written, (start, end) = found[group], found.span(group)
    is_prose = found[0].startswith("(") and "_" not in written and not written.isupper()  # "(phone 1)"
    if is_prose or (found[0] == written and found.string.startswith('":', end)):  # or the name of a field
        return
    for word in re.finditer(r"[A-Za-z][A-Za-z0-9]*", written):
        rest = written[word.start() :]
        parts = _PARTS.fullmatch(re.sub(r"\\?_|[ \-]", "_", rest).upper())
        if parts and (not word.start() or re.fullmatch(r"[\w\\]+_\d+", rest)):
            yield (start + word.start(), end) if word.start() else found.span(), f"{parts[1]}_{int(parts[2])}"
