"""`builtin:personal`: the identifiers, and concept rules that were taught beforehand."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, cast

from macgraph.state.errors import InputError
from macgraph.state.rules import BUILT_IN, Rule
from macgraph.store.weights import Weights

NAME = "builtin:personal"
ENCODER = "distilbert/distilbert-base-multilingual-cased"
WEIGHTS_FILE = Path(__file__).with_name("weights.safetensors")

CONCEPTS = (
    *("PERSON", "HANDLE", "ADDRESS", "POSTCODE", "BIRTH_DATE", "REFERENCE", "PHONE", "EMAIL"),
    *("PLACE", "ORG", "DATE", "HEALTH"),
)
OPTIONAL = CONCEPTS[-4:]
THRESHOLD = 0.3


class _Concept(NamedTuple):
    text: str
    names: str


_USUAL = {
    "names": _Concept("Mark people's names and handles, without their titles.", "PERSON|HANDLE"),
    "addresses": _Concept("Mark street addresses, with their towns, and postcodes.", "ADDRESS|POSTCODE"),
    "birth-dates": _Concept("Mark dates of birth, where the words around them say so.", "BIRTH_DATE"),
    "references": _Concept("Mark personal reference numbers: of a patient, account, case, car or device.", "REFERENCE"),
    "contacts": _Concept("Mark phone numbers and e-mail addresses that only the words around show.", "PHONE|EMAIL"),
}
SWITCHES = {
    "places": _Concept("Mark towns, regions and countries.", "PLACE"),
    "organisations": _Concept("Mark the names of organisations.", "ORG"),
    "dates": _Concept("Mark other calendar dates.", "DATE"),
    "health": _Concept("Mark illnesses and medicines.", "HEALTH"),
}


def build_personal_rules(switched_on: Sequence[str] = ()) -> list[Rule]:
    if unknown := [name for name in switched_on if name not in SWITCHES]:
        raise InputError(f'{NAME} has no rule "{unknown[0]}" to switch on; it has +{", +".join(SWITCHES)}.')
    chosen = _USUAL | {name: concept for name, concept in SWITCHES.items() if name in switched_on}
    return [
        cast(Rule, {"id": name, "text": text, "kind": "concept", "concept": f"{names} from {NAME} >= {THRESHOLD}"})
        | {"label": names.partition("|")[0], "provenance": {"proposed_by": BUILT_IN}}
        for name, (text, names) in chosen.items()
    ]


@cache
def read_personal_weights() -> Weights:
    return Weights(WEIGHTS_FILE.read_bytes())
