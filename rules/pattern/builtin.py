"""`builtin:identifiers`: rules for the standard identifiers that are private under almost any policy."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

from macgraph.documents.view import normalise_example
from macgraph.rules.pattern.identifiers import IDENTIFIERS, find_identifiers
from macgraph.rules.pattern.identifiers.scanning import Scan
from macgraph.state.example import Example, Json
from macgraph.state.rules import BUILT_IN, Rule, definition_of

NAME = "builtin:identifiers"
# The labels leave a kind unmarked if so many documents hold it, and no more than this share of it is labelled.
MIN_DOCUMENTS, MAX_LABELLED_SHARE = 3, 0.1

_TEXTS = {
    "email": "Mark e-mail addresses.",
    "phone": "Mark phone numbers: of any country, by their country code, their grouping or the words before them.",
    "card": "Mark payment card numbers: 13 to 19 digits with a right check digit, or after a name such as card.",
    "iban": "Mark bank accounts: IBANs with right check digits, or after the name IBAN.",
    "ip-address": "Mark IP addresses: IPv4 and IPv6.",
    "national-id": "Mark identity, tax and health numbers: by their country's format, or after a name such as SSN.",
    "secret": "Mark keys and tokens: by their issuer's prefix, or after a name such as api_key.",
    "password": "Mark passwords and PINs: after a word that announces them, in a command, or in a web address.",
}
_FORMER_TEXTS = {  # which stored constitutions hold
    "card": "Mark payment card numbers: 13 to 19 digits with a right check digit.",
    "iban": "Mark bank accounts: IBANs with right check digits.",
    "password": "Mark passwords and PINs: after a word that announces them, or in a web address.",
}
KINDS = tuple(_TEXTS)


class Coverage(NamedTuple):
    """What some labelled examples show about one kind."""

    kind: str
    found: int
    labelled: int
    documents: int

    @classmethod
    def tally(cls, kind: str, found: list[tuple[str, bool]]) -> "Coverage":
        """From each find's document, and whether it is labelled."""
        return cls(kind, len(found), sum(is_labelled for _, is_labelled in found), len(dict(found)))

    @property
    def name(self) -> str:
        return IDENTIFIERS[self.kind].several

    @property
    def is_left_unmarked(self) -> bool:
        return self.documents >= MIN_DOCUMENTS and self.labelled <= MAX_LABELLED_SHARE * self.found


def build_identifier_rules(kinds: Sequence[str] = KINDS) -> list[Rule]:
    return [
        cast(Rule, {"id": kind, "text": _TEXTS[kind], "kind": "pattern", "pattern": kind, "label": _to_label(kind)})
        | {"provenance": {"proposed_by": BUILT_IN}}
        for kind in kinds
    ]


def matches_built_in(rule: Mapping[str, Json]) -> bool:
    return (rule.get("pattern"), rule["text"]) in (*_TEXTS.items(), *_FORMER_TEXTS.items())


def measure_coverage(examples: Sequence[Example]) -> list[Coverage]:
    found: dict[str, list[tuple[str, bool]]] = {kind: [] for kind in KINDS}
    for example in map(normalise_example, examples):
        scan = Scan(example.text, {})
        for kind, places in found.items():
            for start, end in find_identifiers(kind, scan):
                places.append((example.origin, any(span.start < end and start < span.end for span in example.spans)))
    return [Coverage.tally(kind, places) for kind, places in found.items()]


def _to_label(kind: str) -> str:
    return kind.upper().replace("-", "_")


def list_untested_identifiers(rules: list[Rule], examples: Sequence[Example]) -> list[str]:
    """The names of the built-in kinds that have a rule, and that no example holds."""
    kinds = set(map(definition_of, rules)).intersection(KINDS)
    return [each.name for each in measure_coverage(examples if kinds else []) if each.kind in kinds and not each.found]
