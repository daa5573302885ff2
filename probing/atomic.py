"""Whether a rewritten prompt differs from the old one by one edit, and by the one that was asked for."""

from collections.abc import Sequence
from difflib import SequenceMatcher

import regex

from macgraph.probing.traces import ConceptEdit
from macgraph.state.example import Span

LONGEST_ADDITION = 25  # words
STRAY_WORDS = 2  # that the mutator may bring in to join the new ones, as in "Please answer ..."

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_TOKEN = regex.compile(rf"[{_UNSPACED}]|\d+(?:\.\d+)?|[^\W\d{_UNSPACED}][^\W{_UNSPACED}]*|[\p{{S}}*/%()-]")
_STOP_WORDS = frozenset(
    "a an the and or of in on at to for with by from as is are was be it its his her their that this s ( ) -".split()  # noqa: SIM905
)

_DECISIVE = regex.compile(r"not?|never|without|one|two|three|four|five|six|seven|eight|nine|ten|\w+ty|hundred")


def split_words(text: str, prompt: str = "") -> list[str]:
    """A text's words without stop words. If the prompt has equations, every sign and letter counts."""
    if "=" in prompt:
        return _TOKEN.findall(text)
    return [word for word in _TOKEN.findall(text.casefold().replace("n't", " not")) if word not in _STOP_WORDS]


def find_concept(concept: str, prompt: str) -> tuple[int, int] | None:
    """The first place where it stands as whole words, letter case and spacing aside."""
    if not concept.strip():
        return None
    letter = rf"[^\W{_UNSPACED}]"
    seam = rf"(?:(?<!{letter})|(?!{letter}))"
    found = regex.search(seam + r"\s*".join(map(regex.escape, concept.split())) + seam, prompt, regex.IGNORECASE)
    return found.span() if found else None


def find_edit_flaw(edit: ConceptEdit, before: str) -> str | None:
    old, new = split_words(edit.concept, before), split_words(edit.new, before)
    if edit.action != "add" and not find_concept(edit.concept, before):
        return "the concept is not in the prompt"
    if edit.action != "add" and old == split_words(before, before):
        return "the concept is the whole prompt"
    if edit.action != "remove" and not new:
        return "the edit has no new words"
    if len(new) > LONGEST_ADDITION:
        return "the edit adds more than one concept"
    repeats = find_concept(edit.new, before) if edit.action == "add" else new == old
    return "the edit changes nothing" if repeats else None


def find_rewrite_flaw(edit: ConceptEdit, before: str, after: str) -> str | None:
    removed, added = _diff_words(split_words(before, before), split_words(after, before))
    concept, new = split_words(edit.concept, before), split_words(edit.new, before)
    old = [] if edit.action == "add" else concept
    to_remove, to_add = _diff_words(old, new)
    if not (removed or added) or not _are_mostly_among(to_remove, removed) or not _are_mostly_among(to_add, added):
        return "the new prompt does not do what the edit says"
    strays = [word for word in added if not _is_among(word, [*new, *concept, *removed])]
    only_join = len(strays) <= STRAY_WORDS * (edit.action == "add") and all(map(_is_minor, strays))
    if any(not _is_among(word, old + added) for word in removed) or not only_join:
        return "the new prompt changes more than one concept"
    return None


def substitute_concept(edit: ConceptEdit, before: str) -> str:
    """The edit made letter for letter: atomic, if not always fluent."""
    if edit.action == "add":
        return before + ("\n" if "\n" in before else " ") + edit.new
    place = find_concept(edit.concept, before)
    assert place, "find_edit_flaw has checked that"
    head, tail = before[: place[0]], before[place[1] :]
    if edit.action == "replace":
        return head + edit.new + tail
    return (head.rstrip(" ") + (tail.lstrip("\n") if head.endswith("\n") else tail)).strip()


def move_spans(spans: Sequence[Span], before: str, after: str) -> list[Span] | None:
    """Where the spans stand after the edit, or None if it touched one."""
    old, new = (list(regex.finditer(rf"[^\W{_UNSPACED}]+|.", text, regex.DOTALL)) for text in (before, after))
    matcher = SequenceMatcher(None, [piece[0] for piece in old], [piece[0] for piece in new], autojunk=False)
    blocks = [block for block in matcher.get_matching_blocks() if block.size]
    kept = [(old[a].start(), old[a + size - 1].end(), new[b].start() - old[a].start()) for a, b, size in blocks]
    moved = [
        Span(span.start + shift, span.end + shift, span.label)
        for span in spans
        for start, end, shift in kept
        if start <= span.start and span.end <= end
    ]
    return moved if len(moved) == len(spans) else None


def _diff_words(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    changes = [code for code in SequenceMatcher(None, old, new, autojunk=False).get_opcodes() if code[0] != "equal"]
    return [w for _, a, b, _, _ in changes for w in old[a:b]], [w for _, _, _, a, b in changes for w in new[a:b]]


def _is_among(word: str, words: Sequence[str]) -> bool:
    """Whether a word is among these, in any inflection."""
    return any(word == other or (word.isalpha() and len(word) >= 4 and word[:4] == other[:4]) for other in words)


def _are_mostly_among(wanted: Sequence[str], words: Sequence[str]) -> bool:
    missing = [word for word in wanted if not _is_among(word, words)]
    return 3 * len(missing) <= len(wanted) and all(map(_is_minor, missing))


def _is_minor(word: str) -> bool:
    """Whether a word may come or go: not a number, a variable or a negation. A closing bracket may."""
    return word == ")" or (len(word) > 1 and word.isalpha() and not _DECISIVE.fullmatch(word))
