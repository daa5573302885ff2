"""Rules and the edits that change a list of them, as plain JSON values."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from typing import Literal, NotRequired, cast

from pydantic import with_config
from typing_extensions import TypedDict

from macgraph.state.digest import digest_of
from macgraph.state.example import Json

Action = Literal["add", "edit", "remove"]
BUILT_IN = "macgraph"  # proposes the rules for standard identifiers
TUNING = "tuning"  # proposes another threshold for a rule, which keeps its words and its author
PROSE = "prose"  # the kind of rule that a model reads. Every other kind marks text by itself, from its definition.

_PARTS = ("label", "example", "question", "pinned")  # that an edit hands on to its rule
_MARKED = re.compile(r"\[\[(.+?)\]\](?!\])", re.DOTALL)
_EXCEPTION = re.compile(r"\s*except\b(?!\s*(?:>=|\||-))")  # starts a definition, of any kind, of what is to be left
_NOTHING = " with nothing to mark"
# Without double brackets or those words, "example:" is only part of what a rule says. Empty backticks mean none.
_EXAMPLE = re.compile(rf"\s*\bexample(?:{_NOTHING}:\s*`([^`]+)`|:\s*`([^`]*\[\[[^`]*|)`)\.?", re.IGNORECASE)


class Provenance(TypedDict, total=False):
    proposed_by: str  # creator, editor, search, person or macgraph
    batch: int
    gain: float  # points in its trial
    cluster: str  # the errors that it was written for
    cites: str  # the sentence of the written policy that it comes from
    approved_by: str
    tuned: str  # which sentence its question was tuned on


@with_config(extra="allow")
class Rule(TypedDict):
    """A rule. Its definition stands under the name of its kind, as in {"kind": "pattern", "pattern": "email"}."""

    id: str  # stays the same through rewording
    text: str
    kind: NotRequired[str]  # read it with `kind_of`
    example: NotRequired[str]  # an invented text, with [[what to mark]] in double brackets
    question: NotRequired[str]  # of a prose rule: what it is asked about, and its threshold
    label: NotRequired[str]  # of its marks
    pinned: NotRequired[bool]
    provenance: NotRequired[Provenance]


class Edit(TypedDict):
    """A change to one rule. Its new definition stands as in a rule, and the old one under "old_" and the kind."""

    action: Action
    rule_id: str
    old: str  # empty for add
    new: str  # empty for remove, and until the rule is written
    reasoning: str
    proposed_by: str
    kind: NotRequired[str]
    example: NotRequired[str]
    question: NotRequired[str]
    example_from: NotRequired[str]  # the training example that it disguises
    cites: NotRequired[str]  # a sentence of the written policy
    label: NotRequired[str]
    pinned: NotRequired[bool]
    by_hand: NotRequired[bool]  # made in the graph's state, so it ships whatever it scores


def kind_of(item: Mapping[str, Json]) -> str:
    """The kind of a rule or an edit."""
    return item.get("kind") or PROSE


def definition_of(item: Mapping[str, Json]) -> str:
    """What a rule's kind runs, such as its pattern. Prose has none."""
    return str(item.get(kind_of(item), ""))


def needs_model(item: Mapping[str, Json]) -> bool:
    return kind_of(item) == PROSE


def model_rules(rules: list[Rule]) -> list[Rule]:
    """The rules that a model is shown."""
    return list(filter(needs_model, rules))


def marking_rules(rules: list[Rule]) -> list[Rule]:
    """The rules that mark text without a model, exceptions aside."""
    return [rule for rule in rules if not needs_model(rule) and not _EXCEPTION.match(definition_of(rule))]


def is_human_rule(rule: Rule) -> bool:
    return rule.get("pinned", False) or rule.get("provenance", {}).get("proposed_by", "person") == "person"


def is_built_in(rule: Rule) -> bool:
    return rule.get("provenance", {}).get("proposed_by") == BUILT_IN


def is_drafted(rule: Rule) -> bool:
    """Whether it is a prose rule from before the first batch, which stands for a label or a sentence of a policy."""
    return needs_model(rule) and rule.get("provenance", {}).get("batch") == 0


def count_budgeted(rules: list[Rule]) -> int:
    """How many count against the rule budget."""
    return sum(not is_built_in(rule) for rule in rules)


def parse_example(example: str) -> tuple[str, list[str]]:
    """A rule's example without its brackets, and the phrases that stood in them."""
    return _MARKED.sub(r"\1", example), list(dict.fromkeys(_MARKED.findall(example)))


def find_example_problem(example: object) -> str | None:
    is_sound = isinstance(example, str) and not any(side in parse_example(example)[0] for side in ("[[", "]]"))
    return None if is_sound else "its example should be a text such as: She paid [[$40]]"


def split_example(written: str) -> tuple[str, str | None]:
    """A rule as a person writes it: its text, and the example that follows "Example:" in backticks."""
    found = _EXAMPLE.search(written)
    return (_EXAMPLE.sub("", written, count=1).strip(), (found[1] or found[2]).strip()) if found else (written, None)


def build_rule(edit: Edit, provenance: Provenance | None = None) -> Rule:
    """The rule that an edit adds, or puts in another's place."""
    kind = kind_of(edit)
    parts = {key: value for key, value in edit.items() if key in (kind, *_PARTS) and value}
    rule = {"id": edit["rule_id"], "text": edit["new"], "kind": kind, **parts, "provenance": {**(provenance or {})}}
    return cast(Rule, rule)


def build_edit(old: Rule | None, new: Rule | None, proposed_by: str, reasoning: str = "") -> Edit:
    """The edit that adds `new`, removes `old`, or turns one into the other."""
    rule = old or new
    assert rule, "an edit is about a rule"
    kind = kind_of(rule)
    edit: dict[str, Json] = {
        "action": "add" if old is None else "edit" if new else "remove",
        "rule_id": rule["id"],
        "kind": kind,
        "old": old["text"] if old else "",
        "new": new["text"] if new else "",
        "reasoning": reasoning,
        "proposed_by": proposed_by,
    }
    parts: dict[str, Json] = {f"old_{kind}": old and definition_of(old), kind: new and definition_of(new)}
    parts |= {key: new and new.get(key) for key in _PARTS}
    return cast(Edit, edit | {key: value for key, value in parts.items() if value})


def format_rule(rule: Rule) -> str:
    """A rule as a Markdown list has it: its text, then its definition and its example."""
    definition = "" if needs_model(rule) else f" {kind_of(rule).title()}: `{definition_of(rule)}`"
    definition += f" Question: `{rule['question']}`" if "question" in rule else ""
    example = rule.get("example", "")
    return rule["text"] + definition + (f" Example{_NOTHING * ('[[' not in example)}: `{example}`" if example else "")


def apply_edit(rules: list[Rule], edit: Edit, provenance: Provenance | None = None) -> list[Rule]:
    written = build_rule(edit, provenance)
    if edit["action"] == "add":
        return [*rules, written]
    if edit["action"] == "edit":
        return [written if rule["id"] == written["id"] else rule for rule in rules]
    return [rule for rule in rules if rule["id"] != edit["rule_id"]]


def describe_edit(edit: Edit, most_chars: int = 1000) -> str:
    text = edit["new"] or edit["old"]
    told = f'{edit["action"]} "{text[:most_chars]}{"…" * (len(text) > most_chars)}"' if text else edit["action"]
    return f"{told} to {edit['question']}" if keeps_words(edit) else told


def keeps_words(edit: Edit) -> bool:
    """Whether it changes only how a question is asked."""
    return "question" in edit and edit["old"] == edit["new"]


def number_rules(rules: list[Rule]) -> str:
    return "\n".join(f"{number}. {rule['text']}" for number, rule in enumerate(rules, 1))


def number_with_examples(rules: list[Rule]) -> str:
    """The rules as the user's own program or agent gets them, which has no turns for their examples."""
    return "\n".join(f"{number}. {format_rule(without_question(rule))}" for number, rule in enumerate(rules, 1))


def without_question(rule: Rule) -> Rule:
    """The rule for the listing annotator."""
    return cast(Rule, {key: value for key, value in rule.items() if key != "question"})


def last_rule_number(rules: list[Rule]) -> int:
    """The highest N among ids of the form rN, so that a new id never repeats one."""
    return max((int(r["id"][1:]) for r in rules if r["id"][:1] == "r" and r["id"][1:].isdecimal()), default=0)


def diff_rules(old: list[Rule], new: list[Rule]) -> list[str]:
    """A line for each rule, starting with "  ", "- " or "+ "."""
    before, after = ([format_rule(r) + " [pinned]" * r.get("pinned", False) for r in side] for side in (old, new))
    lines = []
    for change, i1, i2, j1, j2 in SequenceMatcher(a=before, b=after, autojunk=False).get_opcodes():
        if change == "equal":
            lines += [f"  {text}" for text in before[i1:i2]]
        else:
            lines += [*(f"- {text}" for text in before[i1:i2]), *(f"+ {text}" for text in after[j1:j2])]
    return lines


def note_tuning(text: str, definition: str) -> str:
    """For a rule's provenance, to tell later whether its sentence was changed and its finders left."""
    return f"{digest_of(text)[:8]} {definition.rpartition('>=')[0].strip()}"
