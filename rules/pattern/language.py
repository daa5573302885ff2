"""The written form of a pattern, such as: "Mr"|"Ms" [initials? capitalised+] !"Street"."""

import json
import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import groupby

from macgraph.documents.view import View
from macgraph.rules.pattern.identifiers import IDENTIFIERS
from macgraph.rules.pattern.tokens import KINDS, TOKEN, is_word, quoted
from macgraph.state.rules import Rule, definition_of, kind_of

MAX_SLOTS = 12

_OPTION = r'"(?:[^"\\]|\\["\\])+"|<[^\s<>]+>|@?[\w-]+'
_PIECE = re.compile(rf"\s*(?:([\[\]])|(!?)((?:{_OPTION})(?:\s*\|\s*(?:{_OPTION}))*)([?+*]?))")
_CURLED = re.compile(r"“([^“”]+)”")
_EXCEPT = re.compile(r"except\b\s*")


@dataclass(frozen=True)
class Slot:
    """One place in a pattern. An option is a word in quotes, a kind of token, a <form> or a @concept."""

    options: tuple[str, ...]
    repeat: str = ""  # "", "?", "+" or "*"
    negated: bool = False

    @property
    def optional(self) -> bool:
        return self.repeat in ("?", "*")

    @property
    def several(self) -> bool:
        return self.repeat in ("+", "*")

    def __str__(self) -> str:
        written = (json.dumps(each[1:-1], ensure_ascii=False) if is_word(each) else each for each in self.options)
        return "!" * self.negated + "|".join(written) + self.repeat


@dataclass(frozen=True)
class Pattern:
    """The slots to mark, and the context that must come before and after. An exception unmarks its matches."""

    marked: tuple[Slot, ...]
    before: tuple[Slot, ...] = ()
    after: tuple[Slot, ...] = ()
    exception: bool = False

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.marked, self.before, self.after, self.exception))

    @property
    def slots(self) -> tuple[Slot, ...]:
        return (*self.before, *self.marked, *self.after)

    @property
    def identifiers(self) -> list[str]:
        """The standard identifiers that it marks, if it marks one thing."""
        [slot, *others] = self.marked
        return [] if others or slot.repeat else [option for option in slot.options if option in IDENTIFIERS]

    @property
    def concepts(self) -> list[str]:
        return [option[1:] for slot in self.slots for option in slot.options if option.startswith("@")]

    @property
    def words(self) -> list[str]:
        return [option[1:-1] for slot in self.slots for option in slot.options if is_word(option)]

    @property
    def phrases(self) -> list[str]:
        """What it spells out in two or more words in a row."""
        runs = groupby(self.slots, key=lambda slot: len(slot.options) == 1 and is_word(slot.options[0]))
        spelled = ([slot.options[0][1:-1] for slot in run] for is_spelled, run in runs if is_spelled)
        return [" ".join(words) for words in spelled if len(words) > 1]

    def with_context(self, side: str, slots: tuple[Slot, ...]) -> "Pattern":
        return replace(self, before=slots) if side == "before" else replace(self, after=slots)

    def __str__(self) -> str:
        marked = " ".join(map(str, self.marked))
        parts = [*self.before, f"[{marked}]", *self.after] if self.before or self.after else [marked]
        return "except " * self.exception + " ".join(map(str, parts))


@lru_cache(maxsize=1024)
def parse_pattern(written: str) -> Pattern:
    """Parse a pattern's written form. Raises ValueError, with the cause."""
    # Word processors curl the quotes around a word.
    written = _CURLED.sub(r'"\1"', written.strip()) if '"' not in written else written.strip()
    exception = _EXCEPT.match(written)
    parts: list[list[Slot]] = [[]]
    brackets, at = "", exception.end() if exception else 0
    while at < len(written):
        if not (piece := _PIECE.match(written, at)):
            raise ValueError(f"it cannot be read from {written[at:].strip()[:20]} on")
        at = piece.end()
        if piece[1]:
            brackets += piece[1]
            parts.append([])
        else:
            parts[-1].append(Slot(tuple(map(_parse_option, re.findall(_OPTION, piece[3]))), piece[4], bool(piece[2])))
    if brackets not in ("", "[]"):
        raise ValueError("it may have one pair of brackets, around the part to mark")
    before, marked, after = parts if brackets else ([], parts[0], [])
    return _validate(Pattern(tuple(marked), tuple(before), tuple(after), bool(exception)))


def can_be_written(option: str) -> bool:
    """Whether an option has a written form that parses back to itself. A control code, for one, has none."""
    pattern = Pattern((Slot((option,)),))
    try:
        return parse_pattern(str(pattern)) == pattern
    except ValueError:
        return False


def _parse_option(written: str) -> str:
    if is_word(written):
        tokens = TOKEN.findall(word := View(json.loads(written, strict=False)).text)
        if tokens != [word]:
            raise ValueError(f"{written} is not one token; write {' '.join(map(quoted, tokens)) or 'a word'}")
        return quoted(word)
    if written.startswith("<"):
        if "9" not in written or re.search(r"[^\W9a_]|99|aa", written):
            raise ValueError(f"{written} is not a form such as <a-9>, with 9 for digits and a for letters")
    elif written not in KINDS and written not in IDENTIFIERS and not written.startswith("@"):
        raise ValueError(f"{written} is not a kind of token; put a word in double quotes")
    return written


def _validate(pattern: Pattern) -> Pattern:
    if all(slot.optional for slot in pattern.marked):
        raise ValueError("the part to mark needs a token that is not optional")
    if any(slot.negated for slot in pattern.marked):
        raise ValueError("! belongs outside the brackets")
    if any(slot.repeat for slot in (*pattern.before, *pattern.after)):
        raise ValueError("?, + and * belong inside the brackets")
    if len(pattern.slots) > MAX_SLOTS:
        raise ValueError(f"it has more than {MAX_SLOTS} parts")
    return pattern


def parse_rules(rules: list[Rule]) -> dict[str, Pattern]:
    return {rule["id"]: parse_pattern(definition_of(rule)) for rule in rules if kind_of(rule) == "pattern"}
