"""JSON numbers that a float would change, such as 12345678901234567.89 or 1.10."""

import json
from dataclasses import dataclass

from macgraph.state.example import Json


@dataclass(frozen=True)
class ExactNumber:
    written: str

    def __str__(self) -> str:
        return self.written


class _HoldsExactNumberError(Exception):
    pass


def parse_number(written: str) -> float | ExactNumber:
    return number if repr(number := float(written)) == written else ExactNumber(written)


def as_json(value: Json) -> str:
    """Encode a value as JSON, with each ExactNumber as it was written, which the standard encoder cannot do."""
    try:
        return _ENCODER.encode(value)
    except _HoldsExactNumberError:
        if isinstance(value, dict):
            return "{" + ", ".join(f"{as_json(str(key))}: {as_json(inner)}" for key, inner in value.items()) + "}"
        return str(value) if isinstance(value, ExactNumber) else f"[{', '.join(map(as_json, value))}]"


def _as_string(value: object) -> str:
    if isinstance(value, ExactNumber):
        raise _HoldsExactNumberError
    return str(value)


_ENCODER = json.JSONEncoder(ensure_ascii=False, default=_as_string)
