"""Users' and models' text, made safe to show, alone or in a table."""

import re
from collections.abc import Iterable
from typing import Any

from rich import box
from rich.table import Column, Table
from rich.text import Text

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def reveal_invisible(text: object) -> str:
    """Spell out control codes, so that a rule cannot hide a part of itself from a reviewer."""
    return _CONTROL.sub(lambda char: ascii(char[0])[1:-1], str(text))


def plain_text(text: object, style: str = "") -> Text:
    """Rich text in which neither markup nor escape codes take effect."""
    return Text(reveal_invisible(text), style=style)


def build_table(
    headings: Iterable[str], rows: Iterable[Iterable[object]], of_figures: bool = False, **options: Any
) -> Table:
    """In a table `of_figures`, all columns but the first are set right."""
    columns = (Column(name, justify="right" if n and of_figures else "left") for n, name in enumerate(headings))
    table = Table(*columns, box=box.SIMPLE_HEAD, **options)
    for row in rows:
        table.add_row(*map(plain_text, row))
    return table
