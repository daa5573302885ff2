"""A record as one document: every key, string and number in it, at any depth, and the way to write them back."""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache

from macgraph.documents.view import BREAK
from macgraph.state.example import Json, Range

# These say nothing about their values, and would only lengthen a model's prompt.
_GENERIC_KEYS = frozenset({"id", "text", "content", "role", "messages", "data", "type"})
_ROLES = frozenset({"system", "developer", "user", "assistant", "tool", "function"})
# A shorter item of a list may be a piece of a phrase, so it stays next to its neighbours.
_MIN_ITEM_CHARS = 5
_GAP = re.compile(r"\s+")

Visit = Callable[[str, str], str]  # from a key that is to be told, or "", and a string to that string's replacement


class Fields:
    """A set of field names such as "notes" or "customer.name". One matches any path that ends with it, in any case."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = {f".{_fold_name(name)}": name for name in names}
        self._met: set[str] = set()

    def include(self, path: str) -> bool:
        if not self._names:
            return False
        met = [name for name in self._names if path.endswith(name)]
        self._met.update(met)
        return bool(met)

    def include_key(self, key: str) -> bool:
        return bool(self._names) and self.include(f".{_fold_name(key)}")

    def never_met(self) -> list[str]:
        return [given for name, given in self._names.items() if name not in self._met]


class RecordDocument:
    """A record as one `text`: its segments with a blank line between two, those under `leading` keys first.

    A key stands before its value, since it often says what that is. A string that is repeated stands once.
    """

    def __init__(self, record: Mapping[str, Json], kept: Fields, leading: Collection[str] = ()) -> None:
        self.record, self._kept = record, kept
        self._parts: list[str] = []
        self._starts: list[int] = []
        self._keys: dict[int, str] = {}  # by the number of the part
        self._order: list[int] = []  # the part for each string of the record
        self._known: dict[tuple[str, str], int] = {}
        self._length = 0
        self._leading = {
            ("" if plain in _GENERIC_KEYS else str(key), value): self._add(value)
            for key, value in record.items()
            if (plain := _fold_name(str(key))) in leading
            and value
            and isinstance(value, str)
            and not kept.include(f".{plain}")
        }
        self._walk(record, "", "", self._collect, str)
        self.text = BREAK.join(self._parts)

    def segments_in(self, start: int, end: int) -> list[tuple[int, Range]]:
        """The parts that a range of `text` touches, each with the range within it."""
        if end <= len(self._parts[0]) and 0 not in self._keys:
            return [(0, (start, end))]
        found = []
        for number in range(bisect_right(self._starts, start) - 1, bisect_right(self._starts, end - 1)):
            offset, length = self._starts[number], len(self.segment(number))
            # A mark that runs on from a key into its value is about the value.
            is_lead_in = number in self._keys and end > offset + length + 1
            if start < offset + length and not is_lead_in:
                found.append((number, (max(0, start - offset), min(length, end - offset))))
        return found

    def segment(self, number: int) -> str:
        return self._keys.get(number) or self._parts[number]

    def is_key(self, number: int) -> bool:
        return number in self._keys

    def renamed(self, changed: Mapping[int, str]) -> dict[str, str]:
        return {self._keys[number]: new for number, new in changed.items() if number in self._keys}

    def rewritten(self, changed: Mapping[int, str], renamed: Mapping[str, str]) -> dict[str, Json]:
        """The record with these parts changed. All else is the very same value."""
        if not changed and not renamed:
            return dict(self.record)
        order = iter(self._order)
        rewritten: dict[str, Json] = self._walk(
            self.record, "", "", lambda key, old: changed.get(next(order), old), lambda key: renamed.get(key, key)
        )
        return rewritten

    def _collect(self, key: str, text: str) -> str:
        number = self._known.get((key, text)) if len(text) >= _MIN_ITEM_CHARS else None
        if number is None:
            number = self._leading.get((key, text), -1)
            comes_next = bool(text) and number < 0
            if key:
                self._keys[self._add(key + ":" * comes_next)] = key
            number = self._known[key, text] = self._add(text) if comes_next else number
        self._order.append(number)
        return text

    def _add(self, part: str) -> int:
        self._starts.append(self._length)
        self._parts.append(part)
        self._length += len(part) + len(BREAK)
        return len(self._parts) - 1

    def _walk(self, value: Json, key: str, path: str, visit: Visit, rename: Callable[[str], str]) -> Json:
        if isinstance(value, str):
            return visit(key, value) if value or key else value
        if isinstance(value, list | tuple) and value:
            shown = (key * (not at or len(str(item)) >= _MIN_ITEM_CHARS) for at, item in enumerate(value))
            return [self._walk(item, own, path, visit, rename) for item, own in zip(value, shown, strict=True)]
        if value is None or isinstance(value, bool | list | tuple | Mapping):
            if key:
                visit(key, "")
            return self._walk_object(value, path, visit, rename) if isinstance(value, Mapping) else value
        written = str(value)
        return value if (new := visit(key, written)) == written else new

    def _walk_object(self, fields: Mapping[Json, Json], path: str, visit: Visit, rename: Callable[[str], str]) -> Json:
        walked = {}
        for key, value in fields.items():
            plain = _fold_name(name := str(key))
            inner = f"{path}.{plain}"
            is_text = isinstance(value, str)
            if self._kept.include(inner) or (plain == "role" and is_text and value in _ROLES):
                walked[key] = value
                continue
            shown = "" if plain in _GENERIC_KEYS else name
            new = rename(name)
            new_key = key if new == name else pick_unused_name(new, walked)
            walked[new_key] = self._walk(value, shown, inner, visit, rename)
        return walked


def pick_unused_name(wanted: str, taken: Collection[str], ending: str = "") -> str:
    """The wanted name, numbered if it is taken: two names may get one stand-in, and neither may be lost."""
    name, number = wanted + ending, 1
    while name in taken:
        number = max(number + 1, len(taken) * (number > 8))  # so that thousands alike take no longer each
        name = f"{wanted} ({number}){ending}"
    return name


def rename_columns(columns: Iterable[str], renamed: Mapping[str, str]) -> list[str]:
    header: dict[str, None] = {}
    for name in columns:
        header[pick_unused_name(renamed.get(name) or name, header)] = None
    return list(header)


@lru_cache(maxsize=4096)
def _fold_name(name: str) -> str:
    return _GAP.sub("_", name.strip().lower())
