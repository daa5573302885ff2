"""English words that say nothing about a person by themselves, though some are also names."""

from functools import cache
from importlib.resources import files

import regex


def is_everyday(word: str) -> bool:
    word = word.lower()
    return word in _load_words("ordinary") or is_never_a_name(word)


def is_never_a_name(word: str) -> bool:
    """Whether a word is no name even with a capital and beside one, such as "the", "Mr" or "Street"."""
    return is_function_word(word) or word.lower() in _load_words("never a name")


def is_function_word(word: str) -> bool:
    """Whether a word only holds a sentence together, such as "the" or "after"."""
    return word.lower() in _load_words("function words")


def is_plain_english(word: str) -> bool:
    """Whether a word or its singular is everyday, or names a kind of thing."""
    return any(map(is_everyday, _list_forms(word))) or is_kind_of_thing(word)


def is_kind_of_thing(word: str) -> bool:
    """Whether a policy would name a kind of thing with it, as with "allergies", "court" or "title"."""
    return any(form in _load_words("kinds of thing") or is_never_a_name(form) for form in _list_forms(word))


def _list_forms(word: str) -> list[str]:
    word = word.lower()
    return [word, word.removesuffix("s"), regex.sub("ies$", "y", word), regex.sub("(?<=ss|x|ch)es$", "", word)]


@cache
def _load_words(section: str) -> frozenset[str]:
    listed = files(__package__).joinpath("everyday_words.txt").read_text(encoding="utf-8")
    return frozenset(listed.partition(f"# {section}\n")[2].partition("#")[0].split())
