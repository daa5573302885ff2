"""Patterns worth scoring: first drafts from the errors, and small changes to a pattern."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import groupby, islice
from operator import or_

from macgraph.rules.pattern.corpus import Corpus
from macgraph.rules.pattern.language import Pattern, Slot
from macgraph.rules.pattern.matching import ANY
from macgraph.rules.pattern.places import Places, common, stretches
from macgraph.rules.pattern.tokens import is_word

# Beyond these, a pattern is no longer a rule that a person reads at a glance.
MOST_MARKED, MOST_OPTIONAL, MOST_WORDS, MOST_KINDS = 7, 2, 12, 2
ERRORS_READ, DRAFTS, OPTIONS_TRIED = 3000, 400, 5

_WILD = Slot((ANY,))
_ANY_WORD = {"word", "lowercase"}


def drafts(corpus: Corpus, errors: Places, exception: bool) -> list[Pattern]:
    """The outlines that most errors share, with and without a neighbouring word."""
    shared: Counter[tuple[str, tuple[str, ...], str]] = Counter()
    for first, length in islice(stretches(errors), ERRORS_READ):
        options = [corpus.options_at(at) for at in range(first, first + length)]
        if all(options):
            before, after = (_word_among(corpus.options_at(at)) for at in (first - 1, first + length))
            for outline in _outlines(options):
                shared.update(dict.fromkeys([("", outline, ""), (before, outline, ""), ("", outline, after)], 1))
    found = (
        Pattern(_slots(outline), _neighbour(before), _neighbour(after), exception)
        for (before, outline, after), times in shared.most_common(DRAFTS // 3 if exception else DRAFTS)
        if times > 1
    )
    return [pattern for pattern in dict.fromkeys(found) if is_readable(pattern)]


def _outlines(options: Sequence[tuple[str, ...]]) -> list[tuple[str, ...]]:
    kinds = [
        [option for option in token if not is_word(option) and option != "word"] or token[-1:] for token in options
    ]
    words = [token[0] for token in options]
    narrow, broad = [token[0] for token in kinds], [token[-1] for token in kinds]
    outlines = [words, narrow, broad]
    for shapes in (narrow, broad):
        outlines += [[words[0], *shapes[1:]], [*shapes[:-1], words[-1]]]
    return list(dict.fromkeys(map(tuple, outlines)))


def _slots(outline: Sequence[str]) -> tuple[Slot, ...]:
    return tuple(Slot((option,), "+" if len(list(run)) > 1 else "") for option, run in groupby(outline))


def _word_among(options: Sequence[str]) -> str:
    return options[0] if options and is_word(options[0]) else ""


def _neighbour(word: str) -> tuple[Slot, ...]:
    return (Slot((word,)),) if word else ()


def is_readable(pattern: Pattern) -> bool:
    for slot in pattern.slots:
        words = sum(map(is_word, slot.options))
        if words > MOST_WORDS or len(slot.options) - words > MOST_KINDS:
            return False
    is_anchored = pattern.exception or any(not slot.negated for slot in (*pattern.before, *pattern.after))
    if not is_anchored and all(_ANY_WORD & set(slot.options) for slot in pattern.marked if not slot.optional):
        return False  # where half the text is labelled, "mark a word" scores well and says nothing
    optional = sum(slot.optional for slot in pattern.marked)
    return optional < len(pattern.marked) <= MOST_MARKED and optional <= MOST_OPTIONAL


def variations(
    corpus: Corpus, pattern: Pattern, wanted: Places, good: Places, bad: Places, stretch: bool
) -> Iterator[Pattern]:
    """`wanted` is what the pattern might yet match, and `good` and `bad` are what it matches rightly and wrongly.

    Only with `stretch` may a part become optional, or take a second kind of token.
    """
    for marked in _other_marked(corpus, pattern, wanted, good, stretch):
        yield replace(pattern, marked=marked)
    for side in ("before", "after"):
        for slots in _other_neighbours(corpus, pattern, side, wanted, good, bad):
            yield _with_side(pattern, side, slots)


def _other_marked(
    corpus: Corpus, pattern: Pattern, wanted: Places, good: Places, stretch: bool
) -> Iterator[tuple[Slot, ...]]:
    slots = pattern.marked

    def options_for(head: tuple[Slot, ...], places: Places, but: Sequence[str] = ()) -> list[str]:
        ends = corpus.tokens.run(head, _starts(places)) if places else {}
        return [option for option in corpus.commonest(_ends(ends), OPTIONS_TRIED) if option not in but]

    def gained_by(*marked: Slot) -> Places:
        return common(corpus.tokens.fits(replace(pattern, marked=marked)), wanted)

    for n in range(len(slots) + 1 if stretch else 0):
        head, tail = slots[:n], slots[n:]
        for option in options_for(head, gained_by(*head, _WILD, *tail)):
            yield (*head, Slot((option,), "?"), *tail)
    for n, slot in enumerate(slots):
        head, tail = slots[:n], slots[n + 1 :]
        repeats = ("", "+", "?", "*") if stretch else ("", "+")
        changed = [replace(slot, repeat=repeat) for repeat in repeats if repeat != slot.repeat]
        changed += _narrower(slot)
        changed += [replace(slot, options=(option,)) for option in options_for(head, good, slot.options)]
        for option in options_for(head, gained_by(*head, _WILD, *tail), slot.options):
            if _sort_of(option) == _sort_of(slot.options[0]) and (stretch or is_word(option)):
                changed.append(replace(slot, options=(*slot.options, option)))
        yield from ((*head, other, *tail) for other in changed)


def _other_neighbours(
    corpus: Corpus, pattern: Pattern, side: str, wanted: Places, good: Places, bad: Places
) -> Iterator[tuple[Slot, ...]]:
    def options_beside(places: Places, but: Sequence[str] = ()) -> list[str]:
        beside = _starts(places) >> 1 if side == "before" else _ends(places)
        return [option for option in corpus.commonest(beside, OPTIONS_TRIED) if option not in but]

    slots = pattern.before if side == "before" else pattern.after
    if not slots:
        yield from ((Slot((option,)),) for option in options_beside(good))
        yield from ((Slot((option,), negated=True),) for option in options_beside(bad))
    elif len(slots) == 1:
        [slot] = slots
        yield ()
        yield from ((other,) for other in _narrower(slot))
        places = bad if slot.negated else common(corpus.tokens.find(_with_side(pattern, side, ())), wanted)
        for option in options_beside(places, slot.options):
            yield (replace(slot, options=(option,)),)
            if _sort_of(option) == _sort_of(slot.options[0]):
                yield (replace(slot, options=(*slot.options, option)),)


def _with_side(pattern: Pattern, side: str, slots: tuple[Slot, ...]) -> Pattern:
    return replace(pattern, before=slots) if side == "before" else replace(pattern, after=slots)


def _sort_of(option: str) -> tuple[bool, bool]:
    """A list holds kinds, words or signs. A mixture would not read as one thing."""
    return is_word(option), is_word(option) and option[1].isalpha()


def _narrower(slot: Slot) -> list[Slot]:
    fewer = (tuple(option for option in slot.options if option != gone) for gone in slot.options)
    return [replace(slot, options=options) for options in fewer if options]


def _starts(places: Places) -> int:
    return reduce(or_, places.values(), 0)


def _ends(places: Places) -> int:
    """The tokens that follow the stretches."""
    return reduce(or_, (starts << length for length, starts in places.items()), 0)
