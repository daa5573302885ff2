"""English words that say nothing about a person by themselves, though some are also names."""

from functools import cache
from importlib.resources import files


def is_everyday(word: str) -> bool:
    word = word.lower()
    return word in _words("ordinary") or word in _words("never a name")


def is_never_a_name(word: str) -> bool:
    """Such as "the", "Mr" and "Street": with a capital, and beside a name, it is still nobody's."""
    return word.lower() in _words("never a name")


@cache
def _words(section: str) -> frozenset[str]:
    listed = files(__package__).joinpath("everyday_words.txt").read_text(encoding="utf-8")
    return frozenset(listed.partition(f"# {section}\n")[2].partition("#")[0].split())
