"""Patterns worth scoring: first drafts from the errors, and small changes to a pattern."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice

from macgraph.rules.pattern.corpus import Corpus
from macgraph.rules.pattern.general_forms import GENERAL_DRAFTS, generalise_pattern, widen_to_name
from macgraph.rules.pattern.language import Pattern, Slot
from macgraph.rules.pattern.matching import fits, match_pattern, run
from macgraph.rules.pattern.places import Places, common, ends_of, starts_of, stretches
from macgraph.rules.pattern.row import ANY
from macgraph.rules.pattern.tokens import is_word

# Beyond these, a pattern is no longer a rule that a person reads at a glance.
MAX_MARKED, MAX_OPTIONAL, MAX_WORDS, MAX_KINDS = 7, 2, 12, 2
ERRORS_READ, DRAFTS, OPTIONS_TRIED = 3000, 400, 5

_WILD = Slot((ANY,))
_ANY_WORD = {"word", "lowercase"}


def draft_patterns(corpus: Corpus, errors: Places, exception: bool) -> list[Pattern]:
    """The outlines that most errors share, with and without a neighbouring word or a heading, as in "Sex: F"."""
    shared: Counter[tuple[str, str, str, tuple[str, ...]]] = Counter()
    for first, length in islice(stretches(errors), ERRORS_READ):
        options = [corpus.options_at(at) for at in range(first, first + length)]
        if all(options):
            before, after = (_literal_of(corpus.options_at(at)) for at in (first - 1, first + length))
            heading = _literal_of(corpus.options_at(first - 2)) if before == '":"' else ""
            contexts = {("", "", ""), ("", before, ""), ("", "", after), (heading, before, "")}
            contexts |= {("", "capitalised", "")} if "capitalised" in corpus.options_at(first - 1) else set()
            shared.update((*context, outline) for context in sorted(contexts) for outline in _list_outlines(options))
    found = (
        Pattern(_to_slots(outline), _neighbour(heading) + _neighbour(before), _neighbour(after), exception)
        for (heading, before, after, outline), times in shared.most_common(DRAFTS // 3 if exception else DRAFTS)
        if times > 1
    )
    general = () if exception else GENERAL_DRAFTS
    return [pattern for pattern in dict.fromkeys([*general, *map(widen_to_name, found)]) if is_readable(pattern)]


def _list_outlines(options: Sequence[tuple[str, ...]]) -> list[tuple[str, ...]]:
    kinds = [[each for each in token if not is_word(each) and each != "word"] or token[-1:] for token in options]
    words = [token[0] for token in options]
    narrow, broad = [token[0] for token in kinds], [token[-1] for token in kinds]
    outlines = [words, narrow, broad]
    for shapes in (narrow, broad):
        outlines += [[words[0], *shapes[1:]], [*shapes[:-1], words[-1]]]
    return list(dict.fromkeys(map(tuple, outlines)))


def _to_slots(outline: Sequence[str]) -> tuple[Slot, ...]:
    return tuple(Slot((option,), "+" if len(list(run)) > 1 else "") for option, run in groupby(outline))


def _literal_of(options: Sequence[str]) -> str:
    return options[0] if options and is_word(options[0]) else ""


def _neighbour(word: str) -> tuple[Slot, ...]:
    return (Slot((word,)),) if word else ()


def is_readable(pattern: Pattern) -> bool:
    """Whether a pattern is short and specific enough for a person to read at a glance."""
    for slot in pattern.slots:
        words = sum(map(is_word, slot.options))
        if words > MAX_WORDS or len(slot.options) - words > MAX_KINDS:
            return False
    is_anchored = pattern.exception or any(not slot.negated for slot in (*pattern.before, *pattern.after))
    if not is_anchored and all(_ANY_WORD & set(slot.options) for slot in pattern.marked if not slot.optional):
        return False  # where half the text is labelled, "mark a word" scores well and says nothing
    optional = sum(slot.optional for slot in pattern.marked)
    return optional < len(pattern.marked) <= MAX_MARKED and optional <= MAX_OPTIONAL


def vary_pattern(
    corpus: Corpus, pattern: Pattern, wanted: Places, good: Places, bad: Places, stretch: bool
) -> Iterator[Pattern]:
    """Yield the patterns one step away. Only with `stretch` may a part become optional, or take a second kind.

    `wanted` is what the pattern might yet match, and `good` and `bad` are what it matches rightly and wrongly.
    """
    yield from generalise_pattern(pattern)
    for marked in _vary_marked(corpus, pattern, wanted, good, stretch):
        yield widen_to_name(replace(pattern, marked=marked))
    for side in ("before", "after"):
        for slots in _vary_context(corpus, pattern, side, wanted, good, bad):
            yield widen_to_name(pattern.with_context(side, slots))


def _vary_marked(
    corpus: Corpus, pattern: Pattern, wanted: Places, good: Places, stretch: bool
) -> Iterator[tuple[Slot, ...]]:
    slots = pattern.marked

    def options_for(head: tuple[Slot, ...], places: Places, but: Sequence[str] = ()) -> list[str]:
        ends = run(corpus.row, head, starts_of(places)) if places else {}
        return [option for option in corpus.commonest(ends_of(ends), OPTIONS_TRIED) if option not in but]

    def gained_by(*marked: Slot) -> Places:
        return common(fits(corpus.row, replace(pattern, marked=marked)), wanted)

    for n in range(len(slots) + 1 if stretch else 0):
        head, tail = slots[:n], slots[n:]
        for option in options_for(head, gained_by(*head, _WILD, *tail)):
            yield (*head, Slot((option,), "?"), *tail)
    for n, slot in enumerate(slots):
        head, tail = slots[:n], slots[n + 1 :]
        repeats = ("", "+", "?", "*") if stretch else ("", "+")
        changed = [replace(slot, repeat=repeat) for repeat in repeats if repeat != slot.repeat]
        changed += _narrow_slot(slot)
        changed += [replace(slot, options=(option,)) for option in options_for(head, good, slot.options)]
        for option in options_for(head, gained_by(*head, _WILD, *tail), slot.options):
            if _category(option) == _category(slot.options[0]) and (stretch or is_word(option)):
                changed.append(replace(slot, options=(*slot.options, option)))
        yield from ((*head, other, *tail) for other in changed)


def _vary_context(
    corpus: Corpus, pattern: Pattern, side: str, wanted: Places, good: Places, bad: Places
) -> Iterator[tuple[Slot, ...]]:
    def options_beside(places: Places, but: Sequence[str] = ()) -> list[str]:
        beside = starts_of(places) >> 1 if side == "before" else ends_of(places)
        return [option for option in corpus.commonest(beside, OPTIONS_TRIED) if option not in but]

    slots: tuple[Slot, ...] = getattr(pattern, side)
    if not slots:
        yield from ((Slot((option,)),) for option in options_beside(good))
        yield from ((Slot((option,), negated=True),) for option in options_beside(bad))
    elif len(slots) == 1:
        [slot] = slots
        yield ()
        yield from ((other,) for other in _narrow_slot(slot))
        places = bad if slot.negated else common(match_pattern(corpus.row, pattern.with_context(side, ())), wanted)
        for option in options_beside(places, slot.options):
            yield (replace(slot, options=(option,)),)
            if _category(option) == _category(slot.options[0]):
                yield (replace(slot, options=(*slot.options, option)),)


def _category(option: str) -> tuple[bool, bool]:
    """Whether an option is a kind, a word or a sign. A list of options that mixed them would not read as one thing."""
    return is_word(option), is_word(option) and option[1].isalpha()


def _narrow_slot(slot: Slot) -> list[Slot]:
    fewer = (tuple(option for option in slot.options if option != gone) for gone in slot.options)
    return [replace(slot, options=options) for options in fewer if options]
