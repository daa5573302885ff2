"""Rules and the edits that change a list of them, as plain JSON values."""

import re
from difflib import SequenceMatcher
from typing import Literal, NotRequired

from typing_extensions import TypedDict

Action = Literal["add", "edit", "remove"]
BUILT_IN = "macgraph"  # proposes the rules for standard identifiers

_MARKED = re.compile(r"\[\[(.+?)\]\](?!\])", re.DOTALL)
_NOTHING = " with nothing to mark"
# Without double brackets or those words, "example:" is only part of what a rule says. Empty backticks mean none.
_EXAMPLE = re.compile(rf"\s*\bexample(?:{_NOTHING}:\s*`([^`]+)`|:\s*`([^`]*\[\[[^`]*|)`)\.?", re.IGNORECASE)


class Provenance(TypedDict, total=False):
    proposed_by: str  # creator, editor, search, person or macgraph
    batch: int
    gain: float  # points in its trial
    cluster: str  # the errors that it was written for
    approved_by: str


class Rule(TypedDict):
    id: str  # stays the same through rewording
    text: str
    pattern: NotRequired[str]  # a rule that has one is run, not shown to a model
    example: NotRequired[str]  # an invented text, with [[what to mark]] in double brackets
    label: NotRequired[str]  # of a pattern's marks
    pinned: NotRequired[bool]
    provenance: NotRequired[Provenance]


class Edit(TypedDict):
    action: Action
    rule_id: str
    old: str  # empty for add
    new: str  # empty for remove, and until the rule is written
    reasoning: str
    proposed_by: str
    old_pattern: NotRequired[str]
    pattern: NotRequired[str]
    example: NotRequired[str]
    example_from: NotRequired[str]  # the training example that it disguises
    label: NotRequired[str]


def is_about_a_pattern(edit: Edit) -> bool:
    return "pattern" in edit or "old_pattern" in edit


def is_a_persons(rule: Rule) -> bool:
    return rule.get("pinned", False) or rule.get("provenance", {}).get("proposed_by", "person") == "person"


def is_built_in(rule: Rule) -> bool:
    return rule.get("provenance", {}).get("proposed_by") == BUILT_IN


def budgeted(rules: list[Rule]) -> int:
    """How many count against the rule budget."""
    return sum(not is_built_in(rule) for rule in rules)


def marked_parts(example: str) -> tuple[str, list[str]]:
    """A rule's example without its brackets, and the phrases that stood in them."""
    return _MARKED.sub(r"\1", example), list(dict.fromkeys(_MARKED.findall(example)))


def example_problem(example: object) -> str | None:
    is_sound = isinstance(example, str) and not any(side in marked_parts(example)[0] for side in ("[[", "]]"))
    return None if is_sound else "its example should be a text such as: She paid [[$40]]"


def split_example(written: str) -> tuple[str, str | None]:
    """A rule as a person writes it: its text, and the example that follows "Example:" in backticks."""
    found = _EXAMPLE.search(written)
    return (_EXAMPLE.sub("", written, count=1).strip(), (found[1] or found[2]).strip()) if found else (written, None)


def prose(rules: list[Rule]) -> list[Rule]:
    return [rule for rule in rules if "pattern" not in rule]


def written_rule(edit: Edit, provenance: Provenance | None = None) -> Rule:
    rule = Rule(id=edit["rule_id"], text=edit["new"], provenance={**(provenance or {})})
    if "label" in edit:
        rule["label"] = edit["label"]
    if "pattern" in edit:
        rule["pattern"] = edit["pattern"]
    if edit.get("example"):
        rule["example"] = edit["example"]
    return rule


def in_full(rule: Rule) -> str:
    """As a Markdown list has it. A pattern or an example decides what is marked, so a reader is shown those too."""
    pattern = f" Pattern: `{rule['pattern']}`" if "pattern" in rule else ""
    example = rule.get("example", "")
    return rule["text"] + pattern + (f" Example{_NOTHING * ('[[' not in example)}: `{example}`" if example else "")


def apply_edit(rules: list[Rule], edit: Edit, provenance: Provenance | None = None) -> list[Rule]:
    written = written_rule(edit, provenance)
    if edit["action"] == "add":
        return [*rules, written]
    if edit["action"] == "edit":
        return [written if rule["id"] == written["id"] else rule for rule in rules]
    return [rule for rule in rules if rule["id"] != edit["rule_id"]]


def describe_edit(edit: Edit, most_chars: int = 1000) -> str:
    text = edit["new"] or edit["old"]
    return f'{edit["action"]} "{text[:most_chars]}{"…" * (len(text) > most_chars)}"' if text else edit["action"]


def numbered(rules: list[Rule]) -> str:
    return "\n".join(f"{number}. {rule['text']}" for number, rule in enumerate(rules, 1))


def last_rule_number(rules: list[Rule]) -> int:
    """The highest N among ids of the form rN, so that a new id never repeats one."""
    return max((int(r["id"][1:]) for r in rules if r["id"][:1] == "r" and r["id"][1:].isdecimal()), default=0)


def rule_diff(old: list[Rule], new: list[Rule]) -> list[str]:
    """A line for each rule, starting with "  ", "- " or "+ "."""
    before, after = ([in_full(rule) + " [pinned]" * rule.get("pinned", False) for rule in side] for side in (old, new))
    lines = []
    for change, i1, i2, j1, j2 in SequenceMatcher(a=before, b=after, autojunk=False).get_opcodes():
        if change == "equal":
            lines += [f"  {text}" for text in before[i1:i2]]
        else:
            lines += [*(f"- {text}" for text in before[i1:i2]), *(f"+ {text}" for text in after[j1:j2])]
    return lines
