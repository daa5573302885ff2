"""How a marked phrase is treated when it is redacted."""

from collections.abc import Mapping
from typing import Literal

Style = Literal["placeholder", "mask", "pseudonym", "surrogate", "drop", "last4", "year", "90+", "shift"]
Styles = Style | Mapping[str, Style]  # one for all marks, or one for each label
DateOrder = Literal["dmy", "mdy"]

OTHERS = "*"  # in place of a label, for all that are not named

_IN_WORDS: dict[Style, str] = {
    "placeholder": "is replaced by a placeholder",
    "mask": "is masked with stars",
    "pseudonym": "gets a pseudonym",
    "surrogate": "gets an invented value",
    "drop": "is left out",
    "last4": "still shows its last four characters",
    "year": "still shows its year",
    "90+": 'still shows, and becomes "90+" from 90 on',
    "shift": "is moved in time, and keeps its intervals",
}


def describe_treatments(treatments: Mapping[str, Style]) -> list[str]:
    return [f"{'All else' if label == OTHERS else label} {_IN_WORDS[style]}." for label, style in treatments.items()]
