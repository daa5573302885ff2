"""A record in a document: every key, string and number in it, at any depth, and the way to write them back."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain, repeat, zip_longest

from macgraph.documents.document import Document, Piece, Role
from macgraph.documents.field_names import COLUMNS_KEY, ROW_KEY, is_naming_key, is_value_key
from macgraph.documents.headings import Headings
from macgraph.documents.records import keys
from macgraph.documents.records.json_files import WRAPPERS, parse_nested
from macgraph.documents.records.record import Row, normalise_key
from macgraph.state.example import Json
from macgraph.state.numbers import as_json

Fill = Callable[[], Json]  # gives a value as it is now, with any stand-ins

# These say nothing about their values, and would only lengthen a model's prompt.
_GENERIC_KEYS = frozenset({"id", "text", "content", "role", "messages", "data", "type"})
_ROLES = frozenset({"system", "developer", "user", "assistant", "tool", "function"})
_LONGEST_NAME = 100
# Annotations quote the text in pieces, and their offsets would no longer hold.
_ANNOTATION_KEYS = {"spans", "tokens", "entities", "ents", "annotation", "annotations", "predictions", "pii_units"}
_SUSPECT_KEYS = _ANNOTATION_KEYS | {*keys.ANSWER["label"], "completions", "drafts"}  # if they hold offsets
_SUSPECT_OR_WRAPPER = _SUSPECT_KEYS | {*WRAPPERS}
_OFFSET_KEY = re.compile(r"start_?(?:offset|position|char|index|idx)?")

_fold_name = lru_cache(maxsize=4096)(normalise_key)


class _Headed(list[Json]):
    """A row, with the headings of each of its items."""

    def __init__(self, row: Sequence[Json], table: Headings) -> None:
        super().__init__(row)
        self.headings = table.of_row([str(item) if isinstance(item, str | int | float) else "" for item in row])


class KeptFields:
    """Names such as "notes" or "customer.name". One matches any path of keys that ends with it, in any case."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = {f".{_fold_name(name)}": name for name in names}
        self._met: set[str] = set()

    def __call__(self, path: str) -> bool:
        if not self._names:
            return False
        met = [name for name in self._names if f".{_fold_name(path)}".endswith(name)]
        self._met.update(met)
        return bool(met)

    def never_met(self) -> list[str]:
        return [given for name, given in self._names.items() if name not in self._met]


def read_record(record: Json, document: Document, text_keys: Collection[str] = (), renames: bool = True) -> Fill:
    """Add a record, or any JSON value. Its body is what stands under `text_keys`.

    Without `renames`, its own keys come back as they were, for a table's header to be renamed once for all its rows.
    """
    if isinstance(record, list) and all(isinstance(each, dict) for each in record):
        return _join([read_record(each, document) for each in record])
    if not isinstance(record, Mapping):
        return read_value(record, document)
    return _read_object(_drop_annotations(record, document, text_keys), document, (), "", text_keys, renames)


def read_row(row: Row, columns: Sequence[str], document: Document, text_keys: Collection[str] = ()) -> Fill:
    """Add a table's row, and the names of all its columns. It comes back as a list, with None for what is left out."""
    fills: list[Fill] = []
    for name, cell, headings in zip_longest(() if row.is_title else columns, row.cells, row.headings):
        if name and _fold_name(name) in _SUSPECT_KEYS and _leave_out(name, cell, document, text_keys):
            fills.append(lambda: None)
        else:
            own = _drop_generic(tuple(headings or ()))
            fills.append(_read_field(name or "", cell, document, own or None, (), "", text_keys)[1])
    return _join(fills[: len(row.cells)])


def _read_object(
    fields: Mapping[Json, Json],
    document: Document,
    above: tuple[str, ...],
    path: str,
    text_keys: Collection[str] = (),
    renames: bool = True,
) -> Fill:
    read = []
    for key, value in fields.items():
        is_paired = (path or not text_keys) and is_value_key(str(key)) and "role" not in fields  # as a chat's turn has
        headings = _find_names(fields) + above if is_paired else above
        if isinstance(value, list | tuple) and value:
            value = _find_header(fields, key, value)
        read.append((key, *_read_field(key, value, document, None, headings, path, text_keys)))

    def fill() -> Json:
        new: dict[Json, Json] = {}
        for key, name, inner in read:
            renamed = name.new if renames and name and name.replacements else None
            new[pick_unused_name(renamed, new) if renamed else key] = inner()
        return new

    return fill


def _read_field(
    key: Json,
    value: Json,
    document: Document,
    headings: tuple[str, ...] | None,
    above: tuple[str, ...],
    path: str,
    text_keys: Collection[str],
) -> tuple[Piece | None, Fill]:
    """The key, if it is read, and the value. Without `headings` of its own, it stands under its key."""
    path = f"{path}.{(plain := _fold_name(key))}"
    if document.is_kept(path) or (plain == "role" and isinstance(value, str) and value in _ROLES):
        document.kept_texts += [str(key), as_json(value)] if document.kind else []
        return None, lambda: value
    role: Role = "body" if plain in text_keys and isinstance(value, str) else "value"
    if plain in _GENERIC_KEYS or not plain:
        return None, read_value(value, document, headings or above, path, role)
    name = document.add_key(str(key))
    is_the_text = role == "body" and plain in keys.TEXT and len(headings or "-") == 1
    return name, read_value(value, document, () if is_the_text else headings or (name.text, *above), path, role)


def read_value(
    value: Json, document: Document, headings: tuple[str, ...] = (), path: str = "", role: Role = "value"
) -> Fill:
    if isinstance(value, str):
        return partial(getattr, document.add_text(value, headings, role), "new")
    if value is None or isinstance(value, bool):
        return lambda: value
    if isinstance(value, Mapping):
        return _read_object(value, document, headings, path)
    if not isinstance(value, list | tuple):
        piece = document.add_text(str(value), headings, role="value")
        return lambda: piece.new if piece.replacements else value
    own = [(*each, *headings) for each in value.headings] if isinstance(value, _Headed) else [headings] * len(value)
    if len(value) == 2 and _is_name(value[0]):  # as in ["ssn", "..."]
        own[1] += (value[0],)
    items = zip(head_rows(value), own, strict=True)
    if len(value) < 2 or not all(isinstance(item, str) and len(item.split()) < 2 for item in value):
        return _join([read_value(item, document, above, path) for item, above in items])
    pieces = [document.add_text(item, above, role="value") for item, above in items]
    document.add(*(part for piece in pieces for part in (piece, " ")), role="aside")  # they may be a text's tokens
    return lambda: [piece.new for piece in pieces]


def head_rows(rows: Sequence[Json], columns: Sequence[str] = ()) -> Sequence[Json]:
    """If these are a table's rows, give their items headings. Without `columns`, the first row may be the header."""
    if not rows or not all(type(row) in (list, tuple) for row in rows):
        return rows
    (table := Headings()).of_row(columns)
    return [_Headed(row, table) for row in rows]


def _find_header(fields: Mapping[Json, Json], key: Json, items: Sequence[Json]) -> Sequence[Json]:
    """A list of rows, or one row, under the columns that another field names."""
    is_one = not isinstance(items[0], list | tuple)
    for name, columns in fields.items() if not is_one or ROW_KEY.fullmatch(str(key)) else ():
        columns = columns.get("fields") if isinstance(columns, Mapping) else columns  # as in a schema
        if name != key and isinstance(columns, list | tuple) and COLUMNS_KEY.fullmatch(str(name)):
            names = [" ".join(_find_names(each)[:1]) if isinstance(each, Mapping) else str(each) for each in columns]
            return head_rows([items], names)[0] if is_one else head_rows(items, names)
    return items


def _join(fills: list[Fill]) -> Fill:
    return lambda: [fill() for fill in fills]


def _find_names(fields: Mapping[Json, Json]) -> tuple[str, ...]:
    named = (value for key, value in fields.items() if is_naming_key(str(key)) and _is_name(value))
    return _drop_generic(tuple(named))


@lru_cache(maxsize=4096)
def _drop_generic(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in names if _fold_name(name) not in _GENERIC_KEYS)


def _is_name(value: Json) -> bool:
    return isinstance(value, str) and len(value) <= _LONGEST_NAME and value[:1].isalpha() and "@" not in value


def _drop_annotations(record: Mapping[Json, Json], document: Document, text_keys: Collection[str] = ()) -> Json:
    """From a record, and from those that it lists as in {"version": 1, "data": [...]}."""
    if _SUSPECT_OR_WRAPPER.isdisjoint(map(_fold_name, record)):
        return record
    kept = {key: value for key, value in record.items() if not _leave_out(key, value, document, text_keys)}
    for key in WRAPPERS:
        items = kept.get(key)
        if isinstance(items, list) and all(isinstance(item, dict) and "text" in item for item in items):
            kept[key] = items if document.is_kept(key) else [_drop_annotations(item, document) for item in items]
    return kept


def _leave_out(key: Json, value: Json, document: Document, text_keys: Collection[str]) -> bool:
    """Whether a field is an annotation, which is then counted. One that only counts, as of tokens used, is none."""
    plain = _fold_name(key)
    if plain not in _SUSPECT_KEYS or plain in text_keys or document.restores or document.is_kept(plain):
        return False
    if quotes := _holds_marks(parse_nested(value, "it"), plain in _ANNOTATION_KEYS):
        document.left_out[f'field(s) "{key}" that can quote the text'] += 1
    return quotes


def _holds_marks(value: Json, any_list: bool) -> bool:
    """Whether there are offsets in a value, or with `any_list`, a list."""
    if isinstance(value, Mapping):
        return any(_OFFSET_KEY.fullmatch(_fold_name(key)) or _holds_marks(value[key], any_list) for key in value)
    if not isinstance(value, list | tuple):
        return False
    has_pairs = any(isinstance(item, list | tuple) and list(map(type, item[:2])) == [int, int] for item in value)
    return any_list or has_pairs or any(_holds_marks(item, False) for item in value)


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


def rename_header(cells: Sequence[Json], columns: Sequence[str], renamed: Mapping[str, str]) -> list[Json]:
    """A table's header as it stood, but for the columns that were renamed."""
    new = {old: name for old, name in zip(columns, rename_columns(columns, renamed), strict=True) if old in renamed}
    return [new.get(column, cell) for cell, column in zip(cells, chain(columns, repeat("")), strict=False)]
