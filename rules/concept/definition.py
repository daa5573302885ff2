"""The written form of a concept rule, such as: PERSON|"first name" >= 0.3

Concepts that were taught elsewhere name their source: PER from dslim/bert-base-NER >= 0.3
"""

import json
import re
from dataclasses import dataclass
from functools import lru_cache

from macgraph.state.rules import Rule, definition_of, kind_of

EVERY = "*"  # stands for every concept that was taught
USUAL_THRESHOLD = 0.3

_NAME = r'"(?:[^"\\]|\\.)+"|[\w-]+|\*'
_DEFINITION = re.compile(
    rf"\s*((?:{_NAME})(?:\s*\|\s*(?:{_NAME}))*)(?:\s+from\s+([^\s>]+))?\s*(?:>=\s*(0|0?\.\d+))?\s*"
)


@dataclass(frozen=True)
class Concepts:
    """The concepts that a rule marks, and how likely a word must be to belong to one."""

    names: tuple[str, ...]
    threshold: float
    source: str = ""  # empty for the constitution's own weights

    def includes(self, name: str) -> bool:
        return name in self.names or EVERY in self.names

    def __str__(self) -> str:
        names = (n if re.fullmatch(r"[\w-]+|\*", n) else json.dumps(n, ensure_ascii=False) for n in self.names)
        source = self.source and f" from {self.source}"
        return f"{'|'.join(names)}{source} >= {self.threshold:.4f}".rstrip("0").rstrip(".")


@lru_cache(maxsize=1024)
def parse_concepts(written: str) -> Concepts:
    """Raises ValueError, with the cause."""
    if not (parts := _DEFINITION.fullmatch(written)):
        raise ValueError("write names with | between them, and then a threshold below 1, as in PERSON >= 0.3")
    names = (json.loads(name) if name.startswith('"') else name for name in re.findall(_NAME, parts[1]))
    return Concepts(tuple(dict.fromkeys(names)), float(parts[3] or USUAL_THRESHOLD), parts[2] or "")


def parse_concept_rules(rules: list[Rule]) -> dict[str, Concepts]:
    """Those that need the constitution's own weights."""
    return {rule_id: own for rule_id, own in parse_all_concept_rules(rules).items() if not own.source}


def list_sourced_concepts(rules: list[Rule]) -> list[str]:
    return [name for own in parse_all_concept_rules(rules).values() if own.source for name in own.names]


def parse_all_concept_rules(rules: list[Rule]) -> dict[str, Concepts]:
    return {rule["id"]: parse_concepts(definition_of(rule)) for rule in rules if kind_of(rule) == "concept"}
