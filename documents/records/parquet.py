"""Parquet files, read and written a batch of rows at a time."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from macgraph.documents.records import json_files
from macgraph.documents.records.fields import rename_columns
from macgraph.documents.records.record import ReadContext, Records, fold_keys
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.state.numbers import as_json

BATCH_ROWS = 2000


class ParquetRows:
    """The rows as records. Bytes that are not UTF-8 cannot be read; each becomes None, and `on_bytes` is told."""

    def __init__(self, file: IO[bytes], name: str, on_bytes: Callable[[str], None]) -> None:
        self._source, self._name, self._on_bytes = file, name, on_bytes
        with self._wrap_errors():
            self._file = pq.ParquetFile(file)
        about = self._file.metadata
        self.types = {field.name: field.type for field in self._file.schema_arrow}
        self.unpacked_size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        self.metadata = self._file.schema_arrow.metadata or {}

    def __len__(self) -> int:
        return int(self._file.metadata.num_rows)

    def __iter__(self) -> Iterator[dict[str, Json]]:
        binary = [name for name, kind in self.types.items() if "binary" in str(kind)]
        with self._source, self._wrap_errors():
            for batch in self._file.iter_batches(BATCH_ROWS):
                for row in batch.to_pylist():
                    yield row | {name: self._decode(row[name], name) for name in binary}

    @contextmanager
    def _wrap_errors(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, ValueError) as error:
            raise InputError(
                f"{self._name} is a damaged Parquet file ({type(error).__name__}); export it again."
            ) from None

    def _decode(self, value: Json, column: str) -> Json:
        if isinstance(value, dict):
            return {key: self._decode(inner, column) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(self._decode(inner, column) for inner in value)
        if not isinstance(value, bytes):
            return value
        with suppress(UnicodeError):
            if b"\0" not in value:
                return value.decode()
        self._on_bytes(column)
        return None


def read_parquet(file: IO[bytes], reading: ReadContext) -> Records:
    def note_bytes(column: str) -> None:
        reading.note("value(s) are bytes that cannot be read, and were left out", f'column "{column}"')

    rows = ParquetRows(file, reading.name, note_bytes)
    about = json_files.parse_nested(rows.metadata.get(b"huggingface", b"").decode(errors="replace"), reading.name)
    features = fold_keys(fold_keys(fold_keys(about).get("info")).get("features"))
    records = json_files.listed("parquet", rows, reading.name, "row")
    return replace(records, columns=list(rows.types), types=rows.types, features=features)


def write_parquet(
    records: Iterable[Mapping[str, Json]],
    file: IO[bytes],
    types: Mapping[str, Any],
    spool_in: Path | None = None,
    renamed: Mapping[str, str] | None = None,
) -> None:
    """Columns keep their `types`. One that can no longer hold its values, as a number with a stand-in, becomes text."""
    found: dict[str, Any] = {}
    records, sizes = iter(records), []
    with tempfile.TemporaryFile(dir=spool_in) as spool:  # a column's type is known only after its last value
        while rows := list(islice(records, BATCH_ROWS)):
            columns = dict.fromkeys(name for row in rows for name in row)
            batch = pa.table({name: _build_array([row.get(name) for row in rows], types.get(name)) for name in columns})
            for field in batch.schema:
                found[field.name] = _unify(found.get(field.name, pa.null()), field.type)
            start = spool.tell()
            with pa.ipc.new_stream(spool, batch.schema) as stream:
                stream.write_table(batch)
            sizes.append(spool.tell() - start)
        spool.seek(0)
        found = found or dict(types)
        names = dict(zip(found, rename_columns(found, renamed or {}), strict=True))
        with pq.ParquetWriter(file, schema := pa.schema((names[old], kind) for old, kind in found.items())) as writer:
            for size in sizes:
                batch = pa.ipc.open_stream(spool.read(size)).read_all()
                writer.write_table(
                    pa.table([_convert_column(batch, *column) for column in found.items()], schema=schema)
                )


def _unify(one: Any, other: Any) -> Any:
    with suppress(pa.ArrowException):
        return pa.unify_schemas([pa.schema({"": one}), pa.schema({"": other})], promote_options="permissive")[0].type
    return pa.string()


def _build_array(values: list[Json], kind: Any) -> Any:
    with suppress(pa.ArrowException, TypeError, ValueError, OverflowError):
        is_map = kind is not None and pa.types.is_map(kind)
        array = pa.array([pairs and list(map(tuple, pairs)) for pairs in values] if is_map else values, kind)
        pa.record_batch([array], [""]).serialize()  # which fails if it is nested too deeply
        # Arrow would drop a key that was redacted, and keep its old name in the schema.
        loses_keys = "struct" in str(array.type) and not _list_keys(values) <= _list_keys(array.to_pylist())
        if not loses_keys and "struct<>" not in str(array.type):
            return array
    return _as_texts(values)


def _list_keys(value: Json) -> set[str]:
    if isinstance(value, dict):
        return {*value, *_list_keys(list(value.values()))}
    return set().union(*map(_list_keys, value)) if isinstance(value, list | tuple) else set()


def _as_texts(values: list[Json]) -> Any:
    texts = [v if v is None else as_json(v) if isinstance(v, dict | list | tuple) else str(v) for v in values]
    return pa.array([text and text.encode(errors="replace") for text in texts], pa.string())


def _convert_column(batch: Any, name: str, kind: Any) -> Any:
    if name not in batch.column_names:
        return pa.nulls(batch.num_rows, kind)
    if (column := batch[name]).type == kind:
        return column
    return _as_texts(column.to_pylist()) if kind == pa.string() else pa.array(column.to_pylist(), kind)
