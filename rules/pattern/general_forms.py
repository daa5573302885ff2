"""The general form of a pattern: what was learned from "Mr Roe" should hold for "Mr. ROE" and "Dr van der Holm"."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from macgraph.rules.pattern.language import Pattern, Slot
from macgraph.rules.pattern.tokens import PARTICLES, TITLES, is_word, key_of

NAME, TITLE = Slot(("name",)), Slot(("title",))
GENERAL_KINDS = {"name", "title", "date", "time", "money"}
# Worth a try on any data.
GENERAL_DRAFTS = (
    Pattern((TITLE, NAME)),
    Pattern((NAME,), before=(TITLE,)),
    *(Pattern((Slot((kind,)),)) for kind in ("date", "time", "money")),
)

_PARTS_OF_NAMES = {"name", "capitalised", "capitals", "initials", *(f'"{word}"' for word in PARTICLES)}


def is_title(slot: Slot) -> bool:
    words = (is_word(option) and key_of(option)[1:-1] in TITLES for option in slot.options)
    return not slot.negated and (slot.options == TITLE.options or all(words))


def widen_to_name(pattern: Pattern) -> Pattern:
    """Replace the words after a title with the `name` kind, which takes any number in any spelling."""
    slots = pattern.marked
    at = 0 if pattern.before and is_title(pattern.before[-1]) else 1
    if at and (slots[0].optional or not is_title(slots[0])):
        return pattern
    rest = slots[at + (at > 0 and len(slots) > at and slots[at].options == ('"."',)) :]
    taken = _name_length(rest)
    return replace(pattern, marked=(*slots[:at], NAME, *rest[taken:])) if taken else pattern


def generalise_pattern(pattern: Pattern) -> Iterator[Pattern]:
    """Yield the patterns that are one step more general."""
    slots = pattern.marked
    for at, slot in enumerate(slots):
        if is_title(slot):
            yield replace(pattern, marked=(*slots[:at], replace(slot, options=TITLE.options), *slots[at + 1 :]))
        elif taken := _name_length(slots[at:]):
            yield replace(pattern, marked=(*slots[:at], NAME, *slots[at + taken :]))
    if pattern.before and is_title(pattern.before[-1]):
        yield replace(pattern, before=(*pattern.before[:-1], TITLE))
    options = {option for slot in slots for option in slot.options}
    if options & {"month", "<9/9/9>", "<9-9-9>", "<9.9.9>"}:
        yield replace(pattern, marked=(Slot(("date",)),))
    if "<9:9>" in options:
        yield replace(pattern, marked=(Slot(("time",)),))
    if "currency" in options:
        yield replace(pattern, marked=(Slot(("money",)),))


def _name_length(slots: Sequence[Slot]) -> int:
    return next((at for at, slot in enumerate(slots) if not _PARTS_OF_NAMES.issuperset(slot.options)), len(slots))
