"""What the cells of a table are, by the labels above and beside them."""

import re
from collections.abc import Sequence

LONGEST_LABEL, HEADER_ROWS = 40, 10

_VALUE = re.compile(r"\d{3}|@")


class Headings:
    """Takes a table's rows in order. A title may stand above the header, so each row that widens the table counts."""

    def __init__(self) -> None:
        self._above: dict[int, list[str]] = {}
        self._rows = self._width = 0

    def of_row(self, texts: Sequence[str]) -> list[list[str]]:
        labels = {at: " ".join(text.split()).strip(" :") for at, text in enumerate(texts) if text.strip()}
        found = [list(self._above.get(at, ())) for at in range(len(texts))]
        if len(labels) == 2 and _is_label(beside := labels[min(labels)]):  # as in a form
            found[max(labels)].insert(0, beside)
        self._rows += bool(labels)
        if self._rows <= HEADER_ROWS and len(labels) > self._width:
            self._width = len(labels)
            for at in (at for at in labels if _is_label(labels[at])):
                self._above[at] = [labels[at], *self._above.get(at, ())][:2]
        return found


def _is_label(text: str) -> bool:
    return 0 < len(text) <= LONGEST_LABEL and not _VALUE.search(text)
