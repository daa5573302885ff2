"""English words that say nothing about a person by themselves, though some are also names."""

from functools import cache
from importlib.resources import files


def is_everyday(word: str) -> bool:
    word = word.lower()
    return word in _load_words("ordinary") or word in _load_words("never a name")


def is_never_a_name(word: str) -> bool:
    """Whether a word is no name even with a capital and beside one, such as "the", "Mr" or "Street"."""
    return word.lower() in _load_words("never a name")


@cache
def _load_words(section: str) -> frozenset[str]:
    listed = files(__package__).joinpath("everyday_words.txt").read_text(encoding="utf-8")
    return frozenset(listed.partition(f"# {section}\n")[2].partition("#")[0].split())
