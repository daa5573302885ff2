"""Users' and models' text, made safe for a terminal."""

import re

from rich.text import Text

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object, style: str = "") -> Text:
    """Neither Rich markup nor escape codes take effect, so a rule cannot hide a part of itself from a reviewer."""
    return Text(_CONTROL.sub(lambda char: ascii(char[0])[1:-1], str(text)), style=style)
