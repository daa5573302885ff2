"""Read what a rule in English asks for and forbids, to notice one that is empty, repeated or contradictory.

It compares words, not meanings, and gives a rule the benefit of the doubt.
"""

from dataclasses import dataclass

import regex

Subject = frozenset[str]

_FORBID = r"(?:do not|don['’]t|never|not)(?: mark| tag| redact)?|except|exclud(?:e|ing)|ignore|avoid|skip|leave out"
_ASK = r"(?:mark|tag|redact)(?= )"
_INSIST = regex.compile(
    r"\b(?:do not|don['’]t|never) (?:miss|forget(?: to mark)?|leave out|omit|skip|ignore|exclude)\b"
)
_QUALIFIER = regex.compile(r"\b(?:of|in|on|at|for|from|with|that|which|who|when|where|if|unless)\b.*")
_CLAUSE_START = regex.compile(rf"\b({_FORBID})\b|(?:^|(?<=[.;:,] |\bbut |\band ))(?:always |also |only )?{_ASK}")
_BETWEEN_SUBJECTS = regex.compile(r"[,;]|\.(?: |$)|\b(?:and|or|nor)\b")
_WORD = regex.compile(r"[\p{L}\p{M}\p{N}\p{S}]+")
_FILLER = """a all also an any anything are as be being but careful correct correctly each error everything every
important in is it mark marked marking miss missed mistake more nothing of only phrase please relevant rule
should some specific such text that the them these thi thing those to word"""
_IGNORED = frozenset(_FILLER.split())


@dataclass(frozen=True)
class Sense:
    """The subjects that a rule asks to mark, and those that it forbids."""

    asked: frozenset[Subject]
    forbidden: frozenset[Subject]

    @property
    def is_empty(self) -> bool:
        return not self.asked and not self.forbidden

    def repeats(self, other: "Sense") -> bool:
        return self.asked <= other.asked and self.forbidden <= other.forbidden

    def contradicts(self, other: "Sense") -> bool:
        return _are_nested(self.asked, other.forbidden) or _are_nested(self.forbidden, other.asked)


def parse_sense(rule: str) -> Sense:
    lead, *parts = _CLAUSE_START.split(_INSIST.sub("mark", " ".join(rule.casefold().split())))
    asked, forbidden = _parse_subjects(lead), set[Subject]()
    for negation, clause in zip(parts[::2], parts[1::2], strict=True):
        (forbidden if negation else asked).update(_parse_subjects(clause))
    return Sense(frozenset(asked), frozenset(forbidden))


def _parse_subjects(clause: str) -> set[Subject]:
    """The subjects of a clause, each with its qualifier: "names and titles of judges" may mean judges' names."""
    qualifier = _content_words(found[0]) if (found := _QUALIFIER.search(clause)) else frozenset()
    return {subject | qualifier for subject in map(_content_words, _BETWEEN_SUBJECTS.split(clause)) if subject}


def _content_words(words: str) -> Subject:
    return frozenset(map(_singular, _WORD.findall(words))) - _IGNORED


def _singular(word: str) -> str:
    return regex.sub(r"(?<=..)(?:(?<=ss|x|ch)es|(?<!s)s)$", "", regex.sub(r"(?<=..)ies$", "y", word))


def _are_nested(first: frozenset[Subject], second: frozenset[Subject]) -> bool:
    """Whether one set contains the other. Overlap is too little: guests' and staff's phones differ."""
    return bool(first and second) and (first <= second or second <= first)
