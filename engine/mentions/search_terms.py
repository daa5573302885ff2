"""What to look for elsewhere in a document, once a phrase is marked. Small numbers and everyday words are not."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple

import regex

from macgraph.engine.mentions.spellings import skeleton
from macgraph.rules.everyday_words import is_everyday, is_never_a_name
from macgraph.rules.pattern.tokens import PARTICLES, TITLES

LONGEST_SMALL_NUMBER = 4
PHONE_TAIL = 9  # digits that stay the same with or without a country code
MOST_WORDS_IN_A_NAME = 6
# Beside a name, these make it another person's.
GENERATION = r"(?i:jn?r|sn?r|junior|senior|ii|iii|iv)"
RELATIVE = r"\w*(?:father|mother|brother|sister|son|daughter)|wife|husband|uncle|aunt|cousin|niece|nephew|dad|m[ou]m"

_WORD = regex.compile(r"[\p{L}\p{M}]+(?:['’](?!s\b)[\p{L}\p{M}]+)*")
_ASCII_WORD, _NOT_A_NAME = re.compile("[a-z]+"), re.compile(r"[\d@/=]")
_WORD_BEFORE = regex.compile(r"(?r)(?<!\p{L})(\p{L}{3,30}+)[ #:.]{1,3}")
SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})


class Term(NamedTuple):
    """Something to search a document for, and where it counts as a mention."""

    key: str  # its skeleton
    phrase: str
    # anywhere; capitalised, as a name that is also a word; exactly, with its signs; or as the tail of a longer number
    where: Literal["anywhere", "capitalised", "exactly", "tail"] = "anywhere"
    context: int = 0  # characters at the start of the key that are not to be marked


def list_key_parts(phrase: str) -> list[str]:
    """For a phrase in ASCII, skeletons of which each of its terms holds one. This is far quicker than the terms."""
    if _NOT_A_NAME.search(phrase):
        return [skeleton(phrase)[-PHONE_TAIL:]]
    words = _ASCII_WORD.findall(phrase.lower())
    return [word for word in words if len(word) > 1 and word not in TITLES] + ["".join(words)]


def derive_terms_at(text: str, start: int, end: int) -> tuple[Term, ...]:
    phrase = text[start:end]
    if not (phrase.isdecimal() and len(phrase) <= LONGEST_SMALL_NUMBER):
        return derive_terms(phrase)
    # "room 12" is "Room: 12" too, though 12 alone is not.
    before = _WORD_BEFORE.match(text, max(0, start - 34), start)
    if not before or is_never_a_name(before[1]):
        return ()
    return (Term(skeleton(before[1] + phrase), f"{before[1]} {phrase}", context=len(skeleton(before[1]))),)


@lru_cache(maxsize=8192)
def derive_terms(phrase: str) -> tuple[Term, ...]:
    if len(key := skeleton(phrase)) < 2:
        return ()
    if key.isdecimal():
        return _number_terms(key, phrase)
    if _NOT_A_NAME.search(phrase):
        return (Term(key, phrase, "anywhere" if len(key) > 3 else "exactly"),)
    words = _WORD.findall(phrase)
    terms = [*_word_terms(phrase, words), *_name_parts(words)]
    spelled_out = () if phrase.isascii() else (_transliterate(term) for term in terms)
    return tuple({term.key: term for term in (*spelled_out, *terms)}.values())


def _number_terms(key: str, phrase: str) -> tuple[Term, ...]:
    if len(key) <= LONGEST_SMALL_NUMBER or len(key.rstrip("0")) <= 2:
        is_a_sum = any(unicodedata.category(char) == "Sc" for char in phrase)
        return (Term(key, phrase, "exactly"),) if is_a_sum or len(key) > LONGEST_SMALL_NUMBER else ()
    may_be_a_phone = len(key) in (10, 11) or (phrase.lstrip("(").startswith(("+", "0")) and len(key) > PHONE_TAIL)
    tail = key[-PHONE_TAIL:]
    return (Term(key, phrase), Term(tail, tail, "tail")) if may_be_a_phone else (Term(key, phrase),)


def _word_terms(phrase: str, words: list[str]) -> list[Term]:
    key = skeleton(phrase)
    if all(map(is_never_a_name, words)) and len(words) < 2:
        return []
    if not (all(map(is_everyday, words)) or (len(key) < 3 and key.isascii())):
        return [Term(key, phrase)]
    if phrase.islower():
        return [Term(key, phrase)] if len(words) > 1 else []
    return [Term(key, phrase, "capitalised")]


def _name_parts(words: list[str]) -> list[Term]:
    if not 1 < len(words) <= MOST_WORDS_IN_A_NAME:
        return []
    own = [word for word in words if word.lower() not in TITLES and word.lower() not in PARTICLES]
    # "Green" stands for Mr Green, but not for the Green Party.
    is_personal = words[0].lower() in TITLES or not any(map(is_never_a_name, own))
    terms = _word_terms(" ".join(own), own) if 1 < len(own) < len(words) else []
    is_lower_case = all(map(str.islower, words))
    for word in own:
        if len(key := skeleton(word)) < 2 or is_never_a_name(word) or (word.islower() and not is_lower_case):
            continue
        if not is_everyday(word):
            is_plain = is_lower_case or not is_personal or (len(key) < 3 and key.isascii())
            terms.append(Term(key, word, "capitalised" if is_plain and word.upper() != word.lower() else "anywhere"))
        elif is_personal and not is_lower_case:
            terms.append(Term(key, word, "capitalised"))
    return terms


def _transliterate(term: Term) -> Term:
    """The term with umlauts transliterated: Müller as Mueller."""
    phrase = unicodedata.normalize("NFC", term.phrase).lower().translate(SPELLED_OUT)
    return term._replace(key=skeleton(phrase), phrase=phrase)
