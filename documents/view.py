"""The normalised view of a text that rules read, with the map back to the text's own offsets."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import regex

from macgraph.documents.escapes import ESCAPE, MARKUP, find_base64_texts, may_have_escapes, unescape
from macgraph.documents.text_tables import find_answers, find_cells
from macgraph.documents.token_lines import Edit, find_sentences, join_tokens, keep_tags, may_have_tags
from macgraph.documents.wrapping import LONE_RETURN, find_wrapped_links, find_wraps, may_have_wraps
from macgraph.state.example import Cell, Example, Range, Span

BREAK = "\n\n"  # no pattern matches across it

_Section = tuple[int, int, str | list[Edit]]  # a range that is read by itself: its text, or the line breaks within it


class _Piece(NamedTuple):
    start: int  # in the view
    source_start: int
    source_end: int
    is_verbatim: bool  # or else it is taken whole, so that no escape is cut in half


class View:
    """A text as rules read it: `text` has escapes resolved, wrapped values joined, and inline markup taken out.

    What would be lost that way is read too: a tag's attributes, and text in Base64, follow as sections of their own.
    So does a wrapped link, since what seems to be its rest may be a value that joining would spoil. Tagged tokens
    read as sentences, and so does each of their other columns.
    """

    def __init__(self, source: str, cells: Sequence[Cell] = ()) -> None:
        self.source = self.text = source
        self._given_cells = cells
        self._pieces: list[_Piece] = []
        lines = self._lines = LONE_RETURN.sub("\n", source) if "\r" in source else source
        sections: list[_Section] = [*find_base64_texts(source)]
        wraps: list[Edit] = []
        kept: list[Edit] = []
        if may_have_wraps(lines):
            wraps = [*find_wraps(lines)]
            sections += find_wrapped_links(lines) if "://" in lines or "www." in lines else ()
        for sentence in find_sentences(lines) if may_have_tags(lines) else ():
            (start, end), tokens, others = sentence
            if len(tokens) > 1:
                wraps += (start, tokens[0][0], ""), *join_tokens(lines, tokens), (tokens[-1][1], end, "")
                sections += ((each[0][0], each[-1][1], join_tokens(lines, each)) for each in others)
                kept += keep_tags(source, sentence)
        if sections or wraps or lines != source or (may_have_escapes(source) and ESCAPE.search(source)):
            built = _Builder(lines, [(0, len(source), wraps), *sections], kept)
            self.text, self._pieces, self._sections = "".join(built.parts), built.pieces, built.sections
            self._starts, self._markup = [piece.start for piece in built.pieces], built.markup

    @property
    def is_plain(self) -> bool:
        return self.text is self.source

    @property
    def cells(self) -> list[Cell]:
        """The ranges of the view that stand under headings: those that were given, and those of tables within it."""
        cells = [*self._given_cells]
        if not self.is_plain:
            # Among real line breaks, a backslash may be only a cell's character, so the source's tables count too.
            cells += find_cells(self._lines) if "\\" in self._lines and "\n" in self._lines else []
            places = ((self.from_source(cell.start, cell.end), cell.headings) for cell in cells)
            cells = [Cell(*place, headings) for place, headings in places if place]
        text = LONE_RETURN.sub("\n", self.text) if "\r" in self.text else self.text  # an escape may have given one
        cells += find_cells(text)
        return cells + find_answers(text, cells)

    def to_source(self, start: int, end: int) -> Range:
        """Map a range of the view to the source. One that runs on into another section ends with its own."""
        if self.is_plain:
            return start, end
        end = max(start + 1, min(end, self._sections[bisect_right(self._sections, start)]))
        first, last = (self._pieces[bisect_right(self._starts, at) - 1] for at in (start, end - 1))
        return (
            first.source_start + (start - first.start if first.is_verbatim else 0),
            last.source_start + end - last.start if last.is_verbatim else last.source_end,
        )

    def from_source(self, start: int, end: int) -> Range | None:
        """Map a range of the source to the view; None if nothing of it shows in the running text."""
        if self.is_plain:
            return start, end
        pieces, starts, ends = self._body_pieces
        low, high = bisect_right(ends, start), bisect_left(starts, end) - 1
        if low > high:
            return None
        first, last = pieces[low], pieces[high]
        stop = pieces[high + 1].start if high + 1 < len(pieces) else self._sections[0]
        return (
            first.start + (max(0, start - first.source_start) if first.is_verbatim else 0),
            min(stop, last.start + end - last.source_start) if last.is_verbatim else stop,
        )

    def markup_within(self, start: int, end: int, with_breaks: bool = True) -> str:
        """The colour codes, joined line breaks and tags inside a range of the source, without their attributes."""
        if self.is_plain:
            return ""
        inside = self._markup[bisect_left(self._markup, (start,)) : bisect_left(self._markup, (end,))]
        kept = (bare or self.source[first:stop] for first, stop, bare in inside if stop <= end)
        return "".join(bare for bare in kept if with_breaks or bare[0] not in " \t\r\n>,;")

    @cached_property
    def _body_pieces(self) -> tuple[list[_Piece], list[int], list[int]]:
        pieces = self._pieces[: bisect_left(self._starts, self._sections[0])]
        return pieces, [piece.source_start for piece in pieces], [piece.source_end for piece in pieces]


def normalise_example(example: Example) -> Example:
    """The example as rules see it."""
    if (view := View(example.text)).is_plain:
        return example
    places = ((view.from_source(span.start, span.end), span.label) for span in example.spans)
    return replace(example, text=view.text, spans=tuple(Span(*place, label) for place, label in places if place))


class _Builder:
    def __init__(self, source: str, sections: list[_Section], kept: list[Edit]) -> None:
        self.parts: list[str] = []
        self.pieces: list[_Piece] = []
        self.sections: list[int] = []  # where each ends in the view
        self.markup: list[Edit] = []  # with no text if it stays as it was written
        self._source, self._length = source, 0
        self._pending = sections
        for start, end, content in self._pending:  # reading one section may add others
            if self.sections:
                self._add(BREAK, start, start, False)
            if isinstance(content, str):
                self._add(View(content).text, start, end, False)
            else:
                self._read(start, end, content)
            self.sections.append(self._length)
        if kept:  # of tagged tokens. What was joined between them holds text, so it cannot stay as it was written.
            self.markup = [each for each in self.markup if each[2] or source[each[0] : each[1]].isspace()]
        self.markup = sorted({*self.markup, *kept})

    def _read(self, start: int, end: int, wraps: list[Edit]) -> None:
        source, done = self._source, start
        edits: list[tuple[int, int, str | regex.Match[str]]] = [*wraps]
        edits += ((*found.span(), found) for found in ESCAPE.finditer(source, start, end))
        for first, last, found in sorted(edits, key=lambda each: (each[0], -each[1])):
            if first < done:
                continue
            self._add(source[done:first], done, first, True)
            done, written = last, source[first:last]
            if isinstance(found, str):
                self._add(found, first, last, False)
                self.markup += [(first, last, "")] * (found != "\n" and not written.lstrip(" ").startswith(">"))
                continue
            kind = str(found.lastgroup)
            self._add(unescape(kind, written) or " " * self._splits_words(written, last), first, last, False)
            if found["attributes"]:
                self._pending.append((*found.span("attributes"), []))
            if kind in MARKUP:
                self.markup.append((first, last, written.replace(found["attributes"] or "", "")))
        self._add(source[done:end], done, end, True)

    def _splits_words(self, written: str, end: int) -> bool:
        """Whether something that does not show stands between two words, as in <b>Guest</b>Ms Roe."""
        before, after = self.parts[-1][-1] if self.parts else "", self._source[end : end + 1]
        is_a_new_element = written.startswith("<") and self._source.endswith(">", 0, end - len(written))
        if after.isdigit():
            return is_a_new_element and before.isalnum()
        return after.isupper() and (before.islower() or before.isdigit())

    def _add(self, seen: str, start: int, end: int, is_verbatim: bool) -> None:
        if seen:
            self.pieces.append(_Piece(self._length, start, end, is_verbatim))
            self.parts.append(seen)
            self._length += len(seen)
