"""CSV and TSV. The delimiter is the one under which a header appears, which csv.Sniffer cannot know."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from statistics import median_high

from macgraph.documents import limits
from macgraph.documents.records import keys, tables
from macgraph.documents.records.record import Dialect, ReadContext, Records, normalise_key
from macgraph.documents.text_stream import TextStream
from macgraph.state.errors import InputError

_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*[\r\n]', re.IGNORECASE)


def looks_like_table(text: TextStream, reading: ReadContext) -> bool:
    """Whether a text is CSV or TSV. The test is strict, since prose taken for a table would lose its layout."""
    sample = _sample_rows(text, _detect_dialect(text, reading))
    if (header := tables.find_header(sample, reading)) is None:
        return False
    widths = [len(cells) for _, cells in sample[header:] if cells]
    known = keys.KNOWN.intersection(map(normalise_key, sample[header][1]))
    is_first = not any(cells for _, cells in sample[:header])
    return len(widths) > 1 and len(set(widths)) == 1 and (len(known) > 1 or (is_first and "text" in known))


def has_no_rows(text: TextStream) -> bool:
    """Whether there is at most one line, which may be a header or data. It is then redacted as a text."""
    return text.is_all_in_head and len(text.head.strip(' \t\r\n,;|"').splitlines()) < 2


def read_delimited(text: TextStream, reading: ReadContext) -> Records:
    dialect = _detect_dialect(text, reading)
    rows = _read_rows(text.lines(), dialect, text)
    sample = list(islice(rows, tables.SAMPLE_ROWS))
    header = tables.read_header(sample, reading)
    columns, stream = tables.read_table(sample, header, rows, "line", reading)
    declared = found[0].rstrip("\r\n") if (found := _DECLARED.match(text.head)) else ""
    line_end = "\n" if "\n" in text.head and "\r" not in text.head else "\r\n"
    opening = "\ufeff" * text.needs_mark + (declared and declared + line_end)
    dialect, form = replace(dialect, line_end=line_end, opening=opening), "tsv" if dialect.delimiter == "\t" else "csv"
    return Records(form, stream, columns, dialect, text.share_read, header=sample[header][1])


def _detect_dialect(text: TextStream, reading: ReadContext) -> Dialect:
    def fit(dialect: Dialect) -> tuple[bool, int]:
        sample = _sample_rows(text, dialect)
        header = tables.find_header(sample, reading)
        widths = [len(cells) for _, cells in sample if cells] or [0]
        return header is not None, median_high(widths) if header is None else len(sample[header][1])

    tabbed = reading.file.format == "tsv" or (not reading.file.format and text.name.lower().endswith(".tsv"))
    delimiters = declared[1] if (declared := _DECLARED.match(text.head)) else "\t,;|" if tabbed else ",;\t|"
    dialect = max(map(Dialect, delimiters), key=fit)
    sample = _sample_rows(text, dialect)
    names = sample[tables.find_header(sample, reading) or 0][1][1:] if sample else []
    dialect = replace(dialect, padded=bool(names) and all(name.startswith(" ") for name in names))
    # Many programs write TSV with no quoting at all, so a quotation mark at the start of a cell is only text.
    if dialect.delimiter == "\t" and _has_stray_quotes(text, dialect):
        return replace(dialect, quoted=False)
    return dialect


def _sample_rows(text: TextStream, dialect: Dialect) -> list[tables.NumberedRow]:
    head = io.StringIO(text.head, newline="")
    rows = list(islice(_read_rows(head, dialect, text, strict=False), tables.SAMPLE_ROWS + 1))
    return rows if text.is_all_in_head or len(rows) == 1 else rows[:-1]


def _has_stray_quotes(text: TextStream, dialect: Dialect) -> bool:
    try:
        list(csv.reader(io.StringIO(text.head, newline=""), delimiter=dialect.delimiter, strict=True))
    except csv.Error as error:
        return text.is_all_in_head or "end of data" not in str(error)
    return False


def _read_rows(
    lines: Iterable[str], dialect: Dialect, text: TextStream, strict: bool = True
) -> Iterator[tables.NumberedRow]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LONGEST_RECORD))
    skipped = int(bool(_DECLARED.match(text.head)))
    reader = csv.reader(
        islice(lines, skipped, None),
        delimiter=dialect.delimiter,
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
        skipinitialspace=dialect.padded,
        strict=strict,
    )
    line = skipped + 1
    try:
        for cells in reader:
            yield line, cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{text.name}, line {line}: a cell's quotation marks do not pair up, or it is too long ({error}); "
            'put quotes around the cell, and write "" for each one inside it.'
        ) from None
