"""Sentences that are written as tagged tokens, as in CoNLL: one to a line, or side by side as token|tag."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from macgraph.state.example import Range

Edit = tuple[int, int, str]  # a range, and what it reads as
_Row = list[re.Match[str]]  # a token's cells

_TAG = re.compile(r"(?:\w+=)?(?:O|[BIESLU][-_][A-Za-z][\w.\-/]*)|[BI]")
_BARE_LABEL = re.compile(r"[A-Z][A-Z_]{2,}")  # a tag with no prefix, which only an O on another line gives away
_HAS_A_TAG = re.compile(r"[ \t|,;=](?:O|[BI][-_][A-Za-z]\S*+|[BI](?![^\r\n]))(?!\S)")
_PARAGRAPH = re.compile(r"(?:[^\S\r\n]*+\S[^\r\n]*+(?:\r\n?|\n)?)++")
_LINE = re.compile(r"(?<![^\r\n])(?!#(?![ \t]++[OBIESLU]\b)|-DOCSTART-)[^\r\n]++")
_HEADER = re.compile(r"(?i)\b(?:token|word|form)s?\b.{1,80}(?:tag|label|ner|bio|iob)")
_SPACED, _TABBED, _BARRED = re.compile(r"\S+"), re.compile(r"[^\s](?:[^\t]*[^\s])?"), re.compile(r"[^|]+")
_COMMAS, _LAST_AFTER_COMMA = re.compile(r'"[^"]*"|[^,;]+'), re.compile(rf"[,;](?:{_TAG.pattern})$")
_INLINE = re.compile(rf"(?:\s*+\S+\|(?:{_TAG.pattern})(?!\S)){{2,}}+\s*")
_COUNTER = re.compile(r"(?:[a-z_]*\d+[-.])?[01](?:-\d)?")  # the number of a sentence's first token
_CELL = re.compile(rf"(?P<gap>[\s|,;]*+)(?:(?P<kept>{_TAG.pattern}|(?<=\n)\d{{1,3}})(?![^\s|,;])|[^\s|,;]+)")
_MOST_COLUMNS = 20


class Sentence(NamedTuple):
    place: Range
    tokens: list[Range]
    others: list[list[Range]]  # each further column, such as that of lemmas, but for tags


def may_have_tags(text: str) -> bool:
    """A quick prefilter. Most short texts have no two lines in a row."""
    return ("|" in text or text.count("\n") > 2 * text.count("\n\n")) and bool(_HAS_A_TAG.search(text))


def is_tagged(head: str) -> bool:
    """Whether most of a file's beginning is such sentences."""
    lengths = (end - start for (start, end), _, _ in find_sentences(head))
    return 2 * sum(lengths) > sum(map(len, _LINE.findall(head)))


def find_sentences(text: str) -> Iterator[Sentence]:
    for paragraph in _PARAGRAPH.finditer(text):
        lines = list(_LINE.finditer(text, *paragraph.span())) if _HAS_A_TAG.search(paragraph[0]) else []
        if lines and all(_INLINE.fullmatch(line[0]) for line in lines):
            for line in lines:
                pieces = _SPACED.finditer(text, *line.span())
                yield _read_rows([list(_BARRED.finditer(text, *piece.span())) for piece in pieces])
            continue
        lines = lines[1:] if lines and _HEADER.search(lines[0][0]) else lines
        rows = list(filter(None, map(_split_line, lines)))
        if rows and _find_tag(rows[0]) and sum(map(bool, map(_find_tag, rows))) > 0.7 * len(rows):
            yield _read_rows(rows)


def join_tokens(text: str, tokens: list[Range]) -> list[Edit]:
    """What stands between tokens reads as a space, or as nothing within an e-mail address."""
    words, edits = [text[start:end] for start, end in tokens], []
    for at, (before, after) in enumerate(pairwise(tokens)):
        pair, near = words[at : at + 2], words[max(0, at - 5) : at + 7]
        dot = next((at + n for n, word in enumerate(pair) if word in (".", "-", "_", "+")), None)
        is_joined = "@" in pair or (dot is not None and "@" in near and "".join(words[dot + 1 : dot + 2]).islower())
        edits.append((before[1], after[0], "" if is_joined else " "))
    return edits


def keep_tags(text: str, sentence: Sentence) -> Iterator[Edit]:
    """Each cell with what stays of it within a marked phrase: its tag or number, or else "_"."""
    starts = {start for start, _ in sentence.tokens}
    for cell in _CELL.finditer(text, *sentence.place):
        is_kept = cell["kept"] and cell.start("kept") not in starts
        yield from [(*cell.span(), cell["gap"] + (cell["kept"] if is_kept else "_"))] if cell["gap"] else ()


def list_texts(text: str) -> Iterator[str]:
    """Each sentence with its tokens joined. A paragraph that is none stays as it is."""
    for paragraph in filter(_LINE.search, _PARAGRAPH.findall(text)):
        sentences = [" ".join(paragraph[slice(*token)] for token in each.tokens) for each in find_sentences(paragraph)]
        yield from sentences or [paragraph.strip()]


def _split_line(line: re.Match[str]) -> _Row:
    cell = _TABBED if "\t" in line[0] else _COMMAS if _LAST_AFTER_COMMA.search(line[0]) else _SPACED
    return list(cell.finditer(line.string, *line.span()))


def _find_tag(row: _Row) -> int:
    """The place of its first tag; 0 if it has none. Words may follow only after a tab, unlike those after "so I"."""
    places = [at for at, cell in enumerate(row) if at and _TAG.fullmatch(cell[0])] if len(row) <= _MOST_COLUMNS else []
    if not places:
        return int(len(row) == 2 and bool(_BARE_LABEL.fullmatch(row[1][0])))
    is_a_word = row[places[0]][0] in ("B", "I") and len(row) > 2
    return places[0] if not is_a_word and (places[-1] == len(row) - 1 or row[0].re is _TABBED) else 0


def _read_rows(rows: list[_Row]) -> Sentence:
    """The tokens are in the first column that does not only number them, or name their document."""
    width = min(filter(None, map(_find_tag, rows)), default=1)
    columns = [[row[min(at, len(row) - 1)][0] for row in rows] for at in range(width - 1)]
    numbers = (_COUNTER.fullmatch(cells[0]) or len(set(cells)) == 1 < len(cells) for cells in columns)
    first = next((at for at, is_number in enumerate(numbers) if not is_number), width - 1)
    tokens, others = [], dict[int, list[Range]]()
    for row in rows:
        start = min(first, len(row) - 1) if _find_tag(row) else 0
        end = max(start, first + _find_tag(row) - width) if _find_tag(row) else len(row) - 1  # a token may hold spaces
        tokens.append((row[start].start(), row[end].end()))
        for at, cell in enumerate([*row[:start], *row[end + 1 :]]):
            if cell[0] != "_" and not _TAG.fullmatch(cell[0]):
                others.setdefault(at, []).append(cell.span())
    return Sentence((rows[0][0].start(), rows[-1][-1].end()), tokens, list(others.values()))
