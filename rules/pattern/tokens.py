"""Cut a text into tokens, and say what kinds each token is of."""

import unicodedata
from functools import lru_cache

import regex

from macgraph.documents.escapes import LINK_SPACE
from macgraph.rules.months import ENGLISH_MONTHS

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]"
_RUN = rf"{LETTER}++"
_LINK_START = r"(?i:https?://|www\.)"
LINK = rf"""{_LINK_START}(?:[^\s<>"\x00，。、；！？（）「」]|[{LINK_SPACE}])*[\w/]"""
_JOINT = r"[-‐‑–/@_+&]|\.(?!\p{Lu}\p{Ll})|(?<=\d)[,:](?=\d)|['’](?![sS]\b)"
# Runs are possessive or bounded, so no input makes this backtrack. A blank line is a token that nothing matches.
# The first line changes no result: it spares most words the trial of all the others.
TOKEN = regex.compile(
    rf"""(?V1x)
      [a-zA-Z0-9]++(?=[,.)]?[ \n])(?<![A-Z]) | [,.\x00](?=[ \n])
    | {LINK}
    | {LETTER}[{LETTER}._+%'’\-]{{0,63}}+@{_RUN}(?:[.\-]++{_RUN})*+
    | \p{{Lu}}(?=\.[ ]*+\r?\n)(?<=:[ ]{{1,3}}.)  # a form's answer, as in "Sex: F.", is no initial
    | (?:\p{{Lu}}\p{{M}}*+\.(?:-(?=\p{{Lu}}\.))?){{1,6}}+(?![\p{{Ll}}\d])
    | {_RUN}(?:(?:{_JOINT}){_RUN})*+
    | \n[^\S\n]*+\n
    | [^\s\p{{Cf}}]\p{{M}}*+
    """
)

_AROUND_TOKENS = regex.compile(f"(?![ ])({TOKEN.pattern})", TOKEN.flags)

_NUMBERS = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million billion"""
_TIME_UNITS = "second minute hour day week month year decade"
_UNIT_NAMES = {unit + ending for unit in _TIME_UNITS.split() for ending in ("", "s")} - {"second"}
NUMBER_NAMES = set(_NUMBERS.split())
_SPECIAL_WORDS = _UNIT_NAMES | ENGLISH_MONTHS | NUMBER_NAMES
_TITLES = "mr mrs ms mx miss dr prof sir dame lord lady rev mme mlle sr sra srta dra herr frau"
TITLES = frozenset(_TITLES.split())
_PARTICLES = "van von der den de del della di da das dos du la le el al bin bint ibn ben ten ter zu"
PARTICLES = frozenset(_PARTICLES.split())
_LOOKALIKES = str.maketrans("’‘“”‐‑–", "''\"\"---")
_TO_SHAPE = str.maketrans("012345678", "9" * 9)  # codes seldom repeat, but their shapes do
_STARTS_A_LINK = regex.compile(_LINK_START)
_NUMBER = regex.compile(r"\d++(?:[.,]\d++)*+")
_LETTERS, _DIGITS = regex.compile(r"[\p{L}\p{M}]+"), regex.compile(r"\p{N}+")

MOST_DIGITS = 20
LONGEST_FORM = 12

# But for the standard identifiers, each kind's name in a pattern, and in plain language for one token and for several.
KINDS = {
    "word": ("a word", "words"),
    "lowercase": ("a lower-case word", "lower-case words"),
    "capitalised": ("a capitalised word", "capitalised words"),
    "capitals": ("a word in capitals", "words in capitals"),
    "initials": ("initials", "initials"),
    "month": ("a month", "months"),
    "number-word": ("a number in words", "numbers in words"),
    "time-unit": ("a unit of time", "units of time"),
    "number": ("a number", "numbers"),
    "code": ("a code", "codes"),
    "currency": ("a currency sign", "currency signs"),
    "title": ("a title such as Mr or Dr", "titles such as Mr or Dr"),
    "name": ("a capitalised name", "capitalised names"),
    **{
        f"{n}-digit": (f"{'an' if n in (8, 11, 18) else 'a'} {n}-digit number", f"{n}-digit numbers")
        for n in range(1, MOST_DIGITS + 1)
    },
}


def gaps_and_tokens(text: str) -> list[str]:
    """The whole text in pieces: a gap, which may be empty, before each token and after the last."""
    return _AROUND_TOKENS.split(text, concurrent=False)  # or it would release and retake the GIL at each token


def quoted(word: str) -> str:
    return f'"{word}"'


def is_word(option: str) -> bool:
    return option.startswith('"')


def key_of(option: str) -> str:
    """The form in which a word is compared: without letter case, or variants of accents, quotes and dashes."""
    if option.isascii():
        return option.lower()
    return unicodedata.normalize("NFKC", option).casefold().translate(_LOOKALIKES)


def kinds_of(token: str) -> tuple[str, ...]:
    """A token's kinds, narrowest first. A form such as <9/9> has 9 for each run of digits, and a for letters."""
    if token.isalpha():
        if token.isascii() and token.lower() not in _SPECIAL_WORDS:
            return "capitals" if token.isupper() else "capitalised" if token[0].isupper() else "lowercase", "word"
        return (*_word_kinds(token), "word")
    if token.isdecimal():
        return (f"{len(token)}-digit", "number") if len(token) <= MOST_DIGITS else ("number",)
    if token[0] in "hHwW" and _STARTS_A_LINK.match(token):
        return ("link",)
    if not token[0].isalnum():
        return ("currency",) if unicodedata.category(token[0]) == "Sc" else ()
    if token.partition("@")[2][:1].isalpha():
        return ("email",)
    if _DIGITS.search(token):
        return _code_kinds(token.translate(_TO_SHAPE))
    return ("initials",) if token.endswith(".") else (*_word_kinds(token), "word")


@lru_cache(maxsize=4096)
def _code_kinds(shape: str) -> tuple[str, ...]:
    form = _DIGITS.sub("9", _LETTERS.sub("a", key_of(shape)))
    broad = "number" if _NUMBER.fullmatch(shape) else "code"
    return (f"<{form}>", broad) if len(form) <= LONGEST_FORM else (broad,)


def _word_kinds(token: str) -> list[str]:
    key = key_of(token)
    kinds = ["month"] if key in ENGLISH_MONTHS and token != "may" else []
    if NUMBER_NAMES.issuperset(key.split("-")):
        kinds.append("number-word")
    if key in _UNIT_NAMES:
        kinds.append("time-unit")
    if token.isupper():
        kinds.append("capitals")
    elif token[0].isupper():
        kinds.append("capitalised")
    elif token[0].islower():
        kinds.append("lowercase")
    return kinds
