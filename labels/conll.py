"""CoNLL and IOB: a token to a line with its tag in some column, or a sentence to a line as token|tag."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from macgraph.documents.records.record import Fields, ReadContext, Record, Records, build_record
from macgraph.documents.text_stream import TextStream
from macgraph.labels.tags import decode_tags, join_tokens
from macgraph.state.errors import InputError

Token = tuple[str, str]  # a word and its tag

_TAG = re.compile(r"[OBI]|[BIESLU][-_]\S.*")
_CHUNK = re.compile(r"O|[BI]-(?:NP|VP|PP|ADJP|ADVP|SBAR|PRT|CONJP|INTJ|LST|UCP|NC|VC|PC)")  # of syntax, or all O
_NUMBERING = re.compile(r"[a-zA-Z_\-]{0,8}\d+(?:[-._]\d+)*")
_GAP = re.compile(r"[ \t]+")
_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_NEW_DOCUMENT = re.compile(r"-DOCSTART-|# newdoc\b")
_COMMENT = re.compile(r"# (?P<key>[\w.]+)(?: \w+)? = ?(?P<value>.*)")


class _Columns(NamedTuple):
    token: int
    tag: int | None  # None for the last, where a token or a label may hold spaces
    width: int  # of most lines, up to their tag
    other_tags: tuple[int, ...]


class _Sentence(NamedTuple):
    line: int
    document: int
    tokens: list[Token]
    text: str | None  # where a comment gives it


def looks_like_conll(head: str) -> bool:
    lines, columns = _sample_lines(head), _detect_columns(head)
    tagged = [tokens for line in lines if (tokens := _parse_row(line, columns) or _parse_inline(line))]
    tags = {tag for tokens in tagged for _, tag in tokens}
    is_headed_table = bool(lines) and "text" in lines[0].lower().split("\t") and not _parse_row(lines[0], columns)
    return len(tagged) > 0.7 * len(lines) and bool(tags - {"B", "I"}) and not is_headed_table


def read_conll(text: TextStream, reading: ReadContext) -> Records:
    named = reading.text_column, reading.file.answer_column
    if not all(each is None or (each.isdecimal() and int(each)) for each in named):
        raise InputError(f"{text.name} has no names for its columns; give a column's number, counted from 1.")
    columns = _detect_columns(text.head, *(int(each) - 1 if each else None for each in named))
    for at in columns.other_tags:
        reading.note("further column(s) of tags were left out; see --answer-column", f"column {at + 1}")
    return Records("conll", _read_records(text, columns, reading), share_read=text.share_read)


def _sample_lines(head: str) -> list[str]:
    lines = _LINE_BREAK.split(head)[:2000]
    return [line for line in lines if line.strip() and not line.startswith("#") and not _NEW_DOCUMENT.match(line)]


def _split(line: str) -> list[str]:
    line = line.rstrip(" \t")
    if "\t" not in line:
        return _GAP.split(line.lstrip(" "))
    cells = [cell.strip(" ") for cell in line.split("\t")]
    return cells[1:] if not cells[0] and len(cells) > 2 and line.startswith("\t") else cells


def _detect_columns(head: str, token: int | None = None, tag: int | None = None) -> _Columns:
    lines = _sample_lines(head)
    rows = list(map(_split, lines))
    ends = ([at for at, cell in enumerate(row) if at and _TAG.fullmatch(cell)] or [len(row) - 1] for row in rows)
    widths = Counter(found[-1] + 1 for found in ends)
    width = min(widths, key=lambda each: (-widths[each], each), default=2)
    if len(set(map(len, rows))) > 1 and not any("\t" in line for line in lines) and tag is None:
        columns = [[row[0] for row in rows]] * (width > 2)  # cells with spaces in them leave only the first sure
        return _Columns(token or sum(map(_is_counter, columns)), None, width, ())
    columns = [[row[at] for row in rows if at < len(row)] for at in range(max(map(len, rows), default=0))]
    tagged = [at for at, cells in enumerate(columns) if sum(bool(_TAG.fullmatch(c)) for c in cells) > 0.7 * len(rows)]
    tagged = tagged if len(tagged) < len(columns) else tagged[1:]
    named = [at for at in tagged if not all(_CHUNK.fullmatch(cell) for cell in columns[at])] or tagged[-1:]
    others = [at for at in range(len(columns)) if at != tag and (tag is not None or at not in tagged)]
    if token is None:
        token = next((at for at in others if not _is_counter(columns[at])), others[0] if others else 0)
    if tag is None and named and (named[0] != len(columns) - 1 or len(set(map(len, rows))) == 1):
        return _Columns(token, named[0], width, tuple(named[1:]))
    return _Columns(token, tag, width, ())


def _is_counter(cells: list[str]) -> bool:
    """Whether a column numbers tokens, sentences or documents."""
    repeats = sum(before == after for before, after in pairwise(cells))
    return len(cells) > 1 and (
        all(_NUMBERING.fullmatch(cell) for cell in cells) or (len(cells) > 3 and repeats > len(cells) / 2)
    )


def _read_records(text: TextStream, columns: _Columns, reading: ReadContext) -> Iterator[Record]:
    sentences: Iterable[_Sentence] = _read_sentences(text, columns, reading)
    several_documents = False
    if reading.labelled:
        sentences = list(sentences)
        several_documents = len({sentence.document for sentence in sentences}) > 1
    for number, sentence in enumerate(sentences, 1):
        source: Fields = {"document": f"document-{sentence.document}"} if several_documents else {}
        words, tags = zip(*sentence.tokens, strict=True)
        source["text"], starts = join_tokens(words, sentence.text)
        if reading.labelled:
            source["spans"] = decode_tags(words, tags, starts)
        yield build_record(source, text.name, f"line {sentence.line}", number)


def _read_sentences(text: TextStream, columns: _Columns, reading: ReadContext) -> Iterator[_Sentence]:
    tokens: list[Token] = []
    first, document, written = 1, 0, None
    for number, line in enumerate(text.lines(), 1):
        line = line.lstrip("\ufeff").rstrip("\r\n")
        starts_document, comment = bool(_NEW_DOCUMENT.match(line)), _COMMENT.match(line)
        row = None if starts_document or comment else _parse_row(line, columns)
        inline = None if starts_document or comment or row else _parse_inline(line)
        if row:
            first = first if tokens else number
            tokens += [token for token in row if token[0]]
            reading.note(
                "token(s) hold a space, since their line has more columns than most",
                f"line {number}",
                " " in row[0][0] and "\t" not in line,
            )
        elif inline or starts_document or not line.strip():
            if tokens:
                yield _Sentence(first, document, tokens, written)
            if inline:
                yield _Sentence(number, document, inline, None)
            tokens, written, document = [], None, document + starts_document
        elif comment and comment["key"] == "text":
            written = comment["value"]
        elif line.lstrip().startswith("#"):
            reading.note("comment line(s) were skipped", f"line {number}", not comment)
        else:
            where = "end the line with" if columns.tag is None else f"give column {columns.tag + 1}"
            raise InputError(f"{text.name}, line {number}: no token with a tag; {where} O, B-TYPE or I-TYPE.")
    if tokens:
        yield _Sentence(first, document, tokens, written)


def _parse_row(line: str, columns: _Columns) -> list[Token] | None:
    cells = _split(line)
    if columns.tag is not None:
        is_tagged = len(cells) > max(columns.token, columns.tag) and _TAG.fullmatch(cells[columns.tag])
        return [(cells[columns.token], cells[columns.tag])] if is_tagged else None
    if "\t" in line:
        is_tagged = len(cells) > 1 and _TAG.fullmatch(cells[-1])
        return [(cells[min(columns.token, len(cells) - 2)], cells[-1])] if is_tagged else None
    if len(cells) == 1 and line.startswith(" ") and _TAG.fullmatch(cells[0]):  # a token that is a space
        return [("", cells[0])]
    # With spaces between columns, a label such as "B-Full name" takes several, and so does a token such as "New York".
    at = next((at for at in reversed(range(1, len(cells))) if _TAG.fullmatch(cells[at])), None)
    if at is None or (at < len(cells) - 1 and (len(cells[at]) == 1 or at != columns.width - 1)):
        return None
    first = min(columns.token, at - 1)
    return [(" ".join(cells[first : first + 1 + max(0, at + 1 - columns.width)]), " ".join(cells[at:]))]


def _parse_inline(line: str) -> list[Token] | None:
    pieces = [piece.rsplit("|", 2) for piece in _GAP.split(line.strip(" \t"))]
    is_tagged = all(len(parts) > 1 and _TAG.fullmatch(parts[-1]) for parts in pieces)
    return [(parts[0] or "|", parts[-1]) for parts in pieces] if is_tagged else None
