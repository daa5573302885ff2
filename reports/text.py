"""Users' and models' text, made safe to show."""

import re

from rich.text import Text

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def reveal_invisible(text: object) -> str:
    """Spell out control codes, so that a rule cannot hide a part of itself from a reviewer."""
    return _CONTROL.sub(lambda char: ascii(char[0])[1:-1], str(text))


def plain_text(text: object, style: str = "") -> Text:
    """Rich text in which neither markup nor escape codes take effect."""
    return Text(reveal_invisible(text), style=style)
