"""A vault gives out numbered stand-ins, and puts the values back."""

import os
import re
import threading
import unicodedata
from collections import Counter, OrderedDict
from collections.abc import AsyncIterable, AsyncIterator, Collection, Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import Self

import regex
from filelock import FileLock, Timeout

from macgraph.documents.document import Replacement, replace_ranges
from macgraph.documents.view import View
from macgraph.engine.vault import file as vault_file
from macgraph.engine.vault.aliases import decode_value, fold_value, list_name_forms, may_be_someone_else
from macgraph.engine.vault.json_strings import drop_before, escape, string_depth, unescape
from macgraph.state.errors import InputError
from macgraph.state.example import Range, Span

LITERAL = "TEXT"  # the label of what only looked like a stand-in
STREAM_REMEMBERED = 2000  # characters
TEXTS_REMEMBERED, SPELLINGS_REMEMBERED = 256, 10_000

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
_ASSIGNED = re.compile(r"""\b(\w+_\d+) ?= ?["'\[]""")
# The end of a stream that may yet become a stand-in: an open bracket, or the last word and what may make it a name.
_UNFINISHED = re.compile(
    r'(?:(?:\\?\[|\{\{?|[<(【［])[\w\\ \-]{0,80}\}?|(?<![\w\\%])[\w\\%]+(?:"|(?<=\d) ?=? ?)?)\Z', re.ASCII
)
_CUE = regex.compile(r"(?r)\w{0,20}\W{0,3}\s|\S|")  # the word or the sign before a place


class Vault:
    """The values behind the stand-ins of one conversation. Whoever can make a model write a stand-in gets its value.

    One person has one stand-in, under any part of their name. With `exact`, every spelling has its own.
    """

    _lock = threading.RLock()  # of the class, so that a vault can be pickled

    def __init__(self, *, exact: bool = False) -> None:
        self._is_exact = exact
        self._values: dict[str, str] = {}  # by stand-in, without its brackets
        self._names: dict[str, str] = {}  # the stand-in of each value
        self._escapes: dict[str, int] = {}  # how many times a value is escaped for JSON already
        self._aliases: dict[tuple[str, str | tuple[str, ...]], str] = {}  # by label and form; "" if it fits two
        self._spellings: dict[tuple[str, str], str] = {}  # how a stand-in's value was written after a cue
        self._counts: Counter[str] = Counter()
        self._originals: OrderedDict[str, str] = OrderedDict()

    def __copy__(self) -> Self:
        with self._lock:
            vars(copied := type(self)()).update({name: copy(part) for name, part in vars(self).items()})
        return copied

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
        own = copy(self)
        content = {"values": own._values, "spellings": own._names, "escapes": own._escapes}
        vault_file.write_vault(Path(path), content, key)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, key: str | None = None, exact: bool = False) -> Self:
        (values, escapes), vault = vault_file.read_vault(Path(path), key), cls(exact=exact)
        for name, value in values.items():
            vault._add(name, value, escapes.get(name, int(unescape(value) != value)))
        return vault

    # What follows is for macgraph's own use.

    def stand_in(self, phrase: str, label: str, text: str = "", start: int = 0) -> str:
        """The stand-in for a phrase, which stands at `start` of a `text`."""
        label, depth = format_label(label), string_depth(text, start) if escape(phrase) != phrase else 0
        with self._lock:
            if self._is_exact or label == LITERAL or (phrase in self._names and not depth):
                return f"[{self._names.get(phrase) or self._add_next(label, phrase, depth)}]"
            value = decode_value(written := unescape(phrase, depth), label)
            name = self._names.get(value) or self._aliases.get((label, fold_value(value, label)))
            if not name and (forms := list_name_forms(value, label)):
                person = self._aliases.get((label, forms[0]))
                if person and not may_be_someone_else(text, start, start + len(phrase)):
                    return f"[{person}]"
            name = name or self._add_next(label, value, 0)
            if written != self._values[name] and len(self._spellings) < SPELLINGS_REMEMBERED:
                self._spellings[name, _read_cue(text, start)] = written
            return f"[{name}]"

    def list_labelled(self, text: str | None = None) -> dict[str, str]:
        """Each private value with its label, or only those that `restore` puts into a `text`."""
        with self._lock:
            names = self._names.values() if text is None else (name for _, name in self._find_stand_ins(text))
            labels = {self._values[name]: name.rpartition("_")[0] for name in names}
        return {value: label for value, label in labels.items() if label != LITERAL}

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

    def plan_restoring(self, text: str, start: int = 0, assigned: Collection[str] = ()) -> list[Replacement]:
        """`assigned` are the variables of any text that came before this one."""
        planned = []
        for place, name in self._find_stand_ins(text, start, assigned):
            # A value that stands as it stood comes back as it was written: p%40ss in a link, say.
            cues = (_read_cue(text, place[0]), "") if self._spellings else ()
            value = next(filter(None, (self._spellings.get((name, cue)) for cue in cues)), self._values[name])
            depth = string_depth(text, place[0]) if escape(value) != value else 0
            planned.append((*place, escape(value, depth - self._escapes.get(name, 0))))
        return planned

    def _find_stand_ins(self, text: str, start: int = 0, assigned: Collection[str] = ()) -> Iterator[tuple[Range, str]]:
        """The places and names of this vault's stand-ins. A variable that the text assigns to is none."""
        variables = None
        for found in _STAND_IN.finditer(text, start):
            if not (known := next((each for each in _read_names(found) if each[1] in self._values), None)):
                continue
            if not (is_as_given := _AS_GIVEN.fullmatch(found[0])) and variables is None:
                variables = {*assigned, *_ASSIGNED.findall(text)}
            if is_as_given or found[found.lastindex or 0] not in (variables or ()):
                yield known

    def _add_next(self, label: str, value: str, escapes: int) -> str:
        self._add(name := f"{label}_{self._counts[label] + 1}", value, escapes)
        return name

    def _add(self, name: str, value: str, escapes: int) -> None:
        label, _, number = name.rpartition("_")
        self._counts[label] = max(self._counts[label], int(number))
        self._values[name] = value
        self._names.setdefault(value, name)
        if escape(value) != value:
            self._escapes[name] = escapes
        if not self._is_exact:
            self._aliases.setdefault((label, fold_value(value, label)), name)
            for form in set(list_name_forms(value, label)):
                self._aliases[label, form] = "" if (label, form) in self._aliases else name


class RestoringStream:
    """Restores a text that comes in chunks. It holds back what may be the start of a stand-in."""

    def __init__(self, vault: Vault) -> None:
        self._vault, self._text, self._done = vault, "", 0
        self._assigned, self._longest = set[str](), STREAM_REMEMBERED

    def feed(self, chunk: str) -> str:
        if len(self._text) > self._longest:
            self._shorten()
        self._text += chunk
        unfinished = _UNFINISHED.search(self._text, self._done)
        return self._release(unfinished.start() if unfinished else len(self._text))

    def close(self) -> str:
        return self._release(len(self._text))

    def _shorten(self) -> None:
        """Forget the start of the text, or every stand-in would have all of it read again."""
        self._assigned.update(_ASSIGNED.findall(self._text))
        rest = drop_before(self._text, self._done)
        self._done -= len(self._text) - len(rest)
        self._text, self._longest = rest, max(STREAM_REMEMBERED, 2 * len(rest))

    def _release(self, end: int) -> str:
        start, self._done = self._done, end
        planned = self._vault.plan_restoring(self._text, start, self._assigned) if start < end else []
        return replace_ranges(self._text[start:end], [(a - start, b - start, new) for a, b, new in planned if b <= end])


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


def _read_cue(text: str, at: int) -> str:
    return found[0] if (found := _CUE.match(text, 0, at)) else ""


def _read_names(found: re.Match[str]) -> Iterator[tuple[tuple[int, int], str]]:
    """The stand-ins that a match may be, with their places: all of it, or its end, as in "(see PERSON_1)"."""
    group = found.lastindex or 0
    written, (start, end) = found[group], found.span(group)
    opening, before = found.string[found.start() : start], found.string[max(0, found.start() - 1) : found.start()]
    if not opening and found.string.startswith('":', end):  # the name of a field
        return
    is_code = before.isascii() and before.isalnum()  # send(email_1), row[email_1]
    # Small letters count only in brackets that code and asides do not use: not in email_1, {email_1} or (Phone 1).
    takes_any_case = opening.strip(" \\") not in ("", "(", "{") and not is_code
    for word in re.finditer(r"[A-Za-z][A-Za-z0-9]*", written):
        rest = written[word.start() :]
        if not (parts := _PARTS.fullmatch(re.sub(r"\\?_|[ \-]", "_", rest).upper())):
            continue
        name = f"{parts[1]}_{int(parts[2])}"
        if not word.start():
            if rest.isupper() or takes_any_case:
                yield (start, end) if is_code and opening == "(" else found.span(), name
        elif re.fullmatch(r"[A-Z\d_\\]+_\d+", rest) and not re.search(r"[A-Z]\\?_$", written[: word.start()]):
            yield (start + word.start(), end), name
