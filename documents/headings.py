"""What the cells of a table are, by the labels above and beside them."""

from collections.abc import Sequence
from itertools import pairwise

from macgraph.documents.field_names import Label, read_label

Row = dict[int, Label | None]  # the cells that are not blank; None for a value


class Headings:
    """Takes a table's rows in order, blank ones too. A merged cell may be repeated in each place that it covers.

    A row displaces the header only if it is plainly another. One that may be adds to it, so that neither is lost.
    """

    def __init__(self) -> None:
        self._header: dict[int, list[Label]] = {}
        self._above: dict[int, list[Label]] = {}  # the header, with a row that may be one
        self._last: Row = {}
        self._width = 0
        self._is_sure = self._has_data = self._after_gap = self._in_form = False
        self._usual: tuple[int, list[int], list[list[str]]] | None = None

    def of_row(self, texts: Sequence[str]) -> list[list[str]]:
        """Each cell's headings, nearest first. The lists are shared between rows, and are not to be changed."""
        if self._usual and (usual := self._as_usual(texts, *self._usual)):
            return usual
        cells = {at: read_label(text) for at, text in enumerate(texts) if text.strip()}
        self._usual, row = None, {at: own for at, own in cells.items() if not at or texts[at] != texts[at - 1]}
        if not row:
            self._after_gap = True
            return [[] for _ in texts]
        if all(self._last.values()) and any(not row.get(at, True) for at in _find_names(self._last)):
            self._add_to_header(self._last)  # a name above a number
        names = _find_names(row)
        is_header = bool(names) and self._displaces_header(row, names)
        found = [[] if is_header else self._above.get(at, []) for at in range(len(texts))]
        pairs = {} if is_header else self._find_pairs(row, names)
        places = [place for place, label in pairs.values() if label.is_name or label.has_colon]  # of a form's labels
        for at, (place, label) in pairs.items():
            if place in places:
                found[place], found[at] = found[place] * self._is_sure, [label, *found[at]]
            elif not self._is_sure:
                found[at] = sorted([label, *found[at]], key=lambda each: not each.is_specific)
        headings = [list(dict.fromkeys(label.text for label in own)) for own in found]
        self._follow(row, cells, names, is_header, places)
        if self._is_sure and not self._in_form and not all(row.values()) and len(row) == len(cells) > 1:
            watched = [at for at, _ in self._list_general(row)] + [min(row)] * (not self._is_headed(row))
            self._usual = next(at for at in row if not row[at]), watched, headings
        return headings

    def _as_usual(
        self, texts: Sequence[str], value_at: int, watched: list[int], headings: list[list[str]]
    ) -> list[list[str]] | None:
        """The last row's headings, if this one is laid out alike and has no label. Most rows end here."""
        if len(texts) != len(headings) or len(texts) - texts.count("") != len(self._last):
            return None
        is_named = watched and any(label and label.is_name for label in map(read_label, (texts[at] for at in watched)))
        return None if is_named or read_label(texts[value_at]) else headings

    def _follow(self, row: Row, cells: Row, names: list[int], is_header: bool, places: list[int]) -> None:
        may_be_header = all(row.values()) and (len(names) == len(row) or not self._in_form)
        if places and self._in_form and not (self._is_sure or may_be_header):  # the header was the form's first row
            self._above = {at: own for at, own in self._above.items() if at not in places}
        elif is_header or (not self._is_sure and not self._has_data and len(row) > self._width):
            self._set_header(cells, len(row), is_header and 2 * len(names) > len(row))
        else:
            is_doubtful = names or not (self._is_sure and self._has_data) or (self._after_gap and self._has_words(row))
            if may_be_header and is_doubtful and (len(names) == len(row) > 1 or self._breaks(row)):
                self._add_to_header(row)
            self._has_data |= self._is_sure or len(row) >= self._width > 2
        self._last, self._after_gap, self._in_form = row, False, bool(places) or (self._in_form and len(row) == 2)

    def _breaks(self, row: Row) -> bool:
        """Whether the table's layout changes here, as it does above a header."""
        is_new = self._after_gap or len(row) > self._width or not (self._is_sure or self._has_data)
        return is_new or self._has_words(row)

    def _has_words(self, row: Row) -> bool:
        """Whether a row of words stands below a number."""
        return any(not self._last.get(at, True) for at in row)

    def _displaces_header(self, row: Row, names: list[int]) -> bool:
        labels = [label for label in row.values() if label]
        if len(labels) < len(row) or len({label.has_colon for label in labels}) > 1:
            return False
        if len(row) == 1:  # a title, unless the table has one column
            return self._width <= 1 and labels[0].is_specific and self._breaks(row)
        if self._in_form and len(row) == len(self._last) == 2 and not self._after_gap:
            return False
        if 2 * len(names) <= len(row):  # in a form, the names would come first
            return not self._is_sure and self._breaks(row) and any(label.is_specific for label in labels[1::2])
        is_alike = _share_case([*labels, *(own[0] for own in self._header.values())])
        is_lower_half = not any(label.is_specific for label in labels)
        return self._breaks(row) or (len(names) == len(row) and (is_alike if self._has_data else is_lower_half))

    def _set_header(self, row: Row, width: int, is_named: bool) -> None:
        """The row above may be the upper half of the header, as "Phone" is above "Home" and "Work"."""
        upper = {} if self._has_data or self._after_gap else self._header
        labels = {at: label for at, label in row.items() if label}
        self._header = {at: own for at, own in upper.items() if at not in row}
        for at, label in labels.items():
            merged = _find_merged(upper, at)
            self._header[at] = [label, *(each for each in merged if each.is_name and not label.is_specific)][:3]
        self._above, self._width, self._has_data = dict(self._header), width, False
        is_code = len(labels) == len(row) and all(label.text.islower() for label in labels.values())
        self._is_sure = width > 1 and (is_named or is_code)

    def _add_to_header(self, row: Row) -> None:
        """A heading such as "Revenue" counts against marks, so it does not outlast a doubt."""
        for at, label in row.items():
            old = self._header.get(at, []) if self._has_data else _find_merged(self._header, at)
            earlier = [each for each in self._above.get(at, ()) if each.is_specific and each not in old][:2]
            old = [each for each in (*earlier, *old) if not (each.is_amount and self._after_gap)]
            if label:
                self._above[at] = [label, *old] if label.is_specific else [*old, label]

    def _find_pairs(self, row: Row, names: list[int]) -> dict[int, tuple[int, Label]]:
        """The values of a form or of a table on its side, each with the place of its label, and that label."""
        places, general, pairs = list(row), self._list_general(row), {}
        is_free = self._after_gap or self._in_form or len(row) == 2 < self._width or not self._is_headed(row)
        labels = [label for label in row.values() if label and not label.has_colon]
        if not self._header and len(labels) == len(row) > 2 and len(names) < 2 and _share_case(labels):
            return {}
        alternates = len(row) % 2 == 0 and all(row[at] for at in places[::2]) and not set(names) & set(places[1::2])
        for number, (place, at) in enumerate(pairwise(places)):
            if (label := row[place]) and place not in pairs:
                is_paired = is_free and (len(row) == 2 or (alternates and label.is_name and number % 2 == 0))
                if is_paired or label.has_colon or (label.is_specific and (place, at) in general):
                    pairs[at] = place, label
        is_on_its_side = len(names) == 1 and not self._is_headed(row) and not (alternates and self._had_pairs())
        if is_on_its_side and (first := row[places[0]]) and first.is_specific:
            return dict.fromkeys(places[1:], (places[0], first)) | pairs
        return pairs

    def _had_pairs(self) -> bool:
        return self._in_form and len(_find_names(self._last)) > 1

    def _is_headed(self, row: Row) -> bool:
        """Whether the header says what the cells after the first are. "Address, Mill Street" may open a form."""
        above = [label for at in list(row)[1:] for label in self._header.get(at, ()) if label.is_specific]
        return self._is_sure and any(self._width > 2 or label.text.islower() for label in above)

    def _list_general(self, row: Row) -> list[tuple[int, int]]:
        """Neighbours of which the second stands under a name such as "Value", which leaves it to the first."""
        named = {at for at, own in self._header.items() if own[0].is_name and not any(c.is_specific for c in own)}
        return [(place, at) for place, at in pairwise(row) if at in named and self._is_sure]


def _find_names(row: Row) -> list[int]:
    return [at for at, label in row.items() if label and label.is_name]


def _find_merged(header: dict[int, list[Label]], at: int) -> list[Label]:
    """A merged cell's text may stand only in its first column."""
    return header.get(at) or header.get(max((place for place in header if place <= at), default=at), [])


def _share_case(labels: list[Label]) -> bool:
    """The names in a header do, and a form's labels and values seldom."""
    return len({label.text[:1].islower() for label in labels}) == 1
