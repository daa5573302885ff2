"""What every kind of file is turned into first: records that know where they stand."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from macgraph.documents.data_file import DataFile
from macgraph.documents.document import Document
from macgraph.state.errors import InputError
from macgraph.state.example import Json, TaskName, document_of

Fields = dict[str, Json]

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class Row(NamedTuple):
    """A row of a table that is being rewritten, as it stands in its file."""

    cells: list[Json]
    headings: Sequence[Sequence[str]]  # of each cell
    is_title: bool = False  # it stands above the header


class Record(NamedTuple):
    """One record of a source, with its location for error messages."""

    file: str
    place: str  # such as "line 3"
    number: int
    source: Fields  # as it was read
    fields: Fields  # with plain keys, and in the native form once a format has converted it
    document: Document | None = None  # the file whose text this is, where an adapter read it
    row: Row | None = None  # a title or a blank row has this, and no fields
    is_bare: bool = False  # it was no object but the value that is now its "text"

    @property
    def is_layout(self) -> bool:
        """Whether it is only a table's title or blank row."""
        return bool(self.row) and not self.source

    @property
    def where(self) -> str:
        return f"{self.file}, {self.place}"

    def with_fields(self, **fields: Json) -> "Record":
        """The record with these fields alone, beside those that name it."""
        names = {key: self.fields[key] for key in ("id", "document", "doc_id") if key in self.fields}
        return self._replace(fields=names | fields)


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quoted: bool = True
    padded: bool = False  # a space follows each delimiter
    line_end: str = "\r\n"
    opening: str = ""  # a byte-order mark, by which Excel knows UTF-8, and its "sep=" line


@dataclass(frozen=True)
class Records:
    """A stream of records, and what is known of their file's form."""

    format: str
    stream: Iterator[Record]
    columns: list[str] | None = None
    dialect: Dialect | None = None
    share_read: Callable[[], float | None] = lambda: None
    types: Mapping[str, Any] = field(default_factory=dict)  # of a Parquet file's columns
    kinds: frozenset[str] = frozenset()  # of the files that adapters read
    header: Sequence[Json] = ()  # the cells that the columns are named after
    wrapper: str = ""  # the key of a JSON file's list, as in {"data": [...]}
    features: Json = None  # as Hugging Face's library describes the columns


@dataclass
class ReadContext:
    """One reading of a source: what was asked for, and a count of all that was left out, changed or odd."""

    name: str
    file: DataFile  # for Python values, one without overrides
    labelled: bool
    task: TaskName | None = None
    whole: bool = False  # every field is read, so none has to be the text
    out_suffix: str = ""  # if that is the source's own, a workbook or a file of tokens is one document
    restores: bool = False
    is_kept: Callable[[str], bool] = lambda _: False  # whether a column of such a document stays unread
    unread_files: list[dict[str, str]] = field(default_factory=list)  # of a folder that is read whole, with causes
    class_names: dict[str, list[str]] = field(default_factory=dict)  # for numbered labels, by column
    _counts: Counter[str] = field(default_factory=Counter)
    _firsts: dict[str, str] = field(default_factory=dict)

    @property
    def text_column(self) -> str | None:
        return next(iter(self.file.text_columns), None)

    def note(self, what: str, at: Record | str, count: int = 1) -> None:
        """Count an oddity for the warnings. `what` follows a number, as in "3 record(s) have no text"."""
        if count:
            self._counts[what] += count
            if isinstance(at, Record):
                at = f"id {name}" if (name := read_name(at.fields.get("id"))) else at.place
            self._firsts.setdefault(what, at)

    def text_in(self, record: Record, usual_key: str) -> Json:
        return record.fields.get(normalise_key(self.text_column) if self.text_column else usual_key)

    def warnings(self) -> list[str]:
        return [f"{count} {what} (first: {self._firsts[what]})." for what, count in self._counts.items()]


def build_record(source: Json, file: str, place: str, number: int, may_be_bare: bool = False) -> Record:
    if type(source) is not dict:
        if may_be_bare:
            return Record(file, place, number, {"text": source}, {"text": source}, is_bare=True)
        if not isinstance(source, Mapping):
            raise InputError(f'{file}, {place}: a record must be an object like {{"text": "..."}}.')
        source = dict(source)
    return Record(file, place, number, source, fold_keys(source))


def fold_keys(given: Json) -> Fields:
    """An object under plain keys. Of two keys that differ only in case, the plain one wins."""
    if type(given) is not dict and not isinstance(given, Mapping):
        return {}
    return {key: given[original] for key, original in _map_keys(tuple(given)).items()}


@lru_cache(maxsize=256)
def _map_keys(keys: tuple[Json, ...]) -> dict[str, Json]:
    return {normalise_key(key): key for key in keys} | {key: key for key in keys if key == normalise_key(key)}


def normalise_key(key: Json) -> str:
    return "_".join(str(key).lower().split())


def require_objects(given: Json, key: str, record: Record) -> list[Fields]:
    if not isinstance(given, list | tuple) or not all(isinstance(item, Mapping) for item in given):
        raise InputError(f'{record.where}: "{key}" is missing or is not a list of objects; mend or export it again.')
    return [fold_keys(item) for item in given]


def is_blank(value: Json) -> bool:
    """Whether a value is None, white space, or the NaN that data frames write for an empty cell."""
    is_nan = type(value) is float and math.isnan(value)
    return value is None or is_nan or (isinstance(value, str) and not value.strip())


def read_name(value: Json) -> str | None:
    """An id or a class as a string, or None if it is blank. Spreadsheets and data frames write 4 as 4.0."""
    if is_blank(value):
        return None
    name = str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    return name if name.isascii() else unicodedata.normalize("NFC", replace_surrogates(name))


def names_of(record: Record, text_key: str = "") -> tuple[str, str | None]:
    """A record's id, and the document that it is a part of."""
    fields = record.fields
    given_id = read_name(fields.get("id"))
    if "document" in fields and text_key != "document":
        document = read_name(fields["document"])
    else:
        document = read_name(fields.get("doc_id")) or (given_id and document_of(given_id))
    return given_id or str(record.number), document


def replace_surrogates(text: str) -> str:
    """Replace each lone surrogate, which cannot be sent to a model, with U+FFFD. Offsets stay the same."""
    return text if text.isascii() else _LONE_SURROGATE.sub("\ufffd", text)


def count_of(items: Json) -> int:
    return len(items) if isinstance(items, list | tuple) else 0
