"""Say what a pattern does, for a person who has not learned to read one."""

from macgraph.rules.labels import describe_label
from macgraph.rules.pattern.identifiers import IDENTIFIERS
from macgraph.rules.pattern.language import Pattern, Slot
from macgraph.rules.pattern.tokens import KINDS, is_word

_SIGNS = {
    ",": "a comma",
    ".": "a full stop",
    '"': "a quotation mark",
    "(": "an opening bracket",
    ")": "a closing bracket",
}


def describe_pattern(pattern: Pattern, label: str = "") -> str:
    """Describe a pattern in English. With a label, the purpose comes first and the mechanism second."""
    clauses = [", then ".join(map(_describe_slot, pattern.marked))]
    for side, slots in (("after", pattern.before), ("before", pattern.after)):
        if len(slots) == 1 and slots[0].negated:
            clauses.append(f"but not {side} {_describe_options(slots[0])}")
        elif slots:
            clauses.append(f"when it comes {side} {' and then '.join(map(_describe_slot, slots))}")
    clauses[1:] = sorted(clauses[1:], key=lambda clause: clause.startswith("but"))
    sentence = ", ".join(clauses)
    for twice, once in (("when it comes", "and"), ("but not", "or")):
        first, found, rest = sentence.partition(f", {twice} ")
        sentence = first + found + rest.replace(f", {twice} ", f" {once} ")
    if label and pattern.identifiers and len(pattern.slots) == 1:
        if describe_label(label) == IDENTIFIERS[pattern.identifiers[0]].several and len(pattern.marked[0].options) == 1:
            return f"Mark {describe_label(label)}: in any usual spelling."
        sentence += ", in any usual spelling"
    if pattern.exception:
        return f"Never mark {sentence}."
    return f"Mark {describe_label(label)}: {sentence}." if label else f"Mark {sentence}."


def _describe_slot(slot: Slot) -> str:
    if slot.negated:
        return f"anything but {_describe_options(slot)}"
    return {"": "", "?": "optionally ", "+": "one or more ", "*": "any "}[slot.repeat] + _describe_options(slot)


def _describe_options(slot: Slot) -> str:
    names = [_describe_option(option, slot.several) for option in sorted(slot.options, key=is_word)]
    return f"{', '.join(names[:-1])} or {names[-1]}" if len(names) > 1 else names[0]


def _describe_option(option: str, several: bool) -> str:
    if is_word(option):
        return option if several else _SIGNS.get(option[1:-1], option)
    if option.startswith("@"):
        return f"any of the {describe_label(option[1:])} that the encoder finds"
    if option in KINDS:
        return KINDS[option][several]
    if option in IDENTIFIERS:
        return IDENTIFIERS[option].several if several else IDENTIFIERS[option].one
    sample = option[1:-1].replace("9", "00").replace("a", "xx")
    return f"{'codes' if several else 'a code'} shaped like {sample}"
