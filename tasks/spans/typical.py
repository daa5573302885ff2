"""Which few of many phrases stand best for them all. An outlier makes a bad rule, and a worse example."""

from collections import Counter

import regex

from macgraph.state.tries import Mistake

EXCLUDED_AT_ONCE = 6  # phrases, since one short exclusion cannot name many kinds


def sort_typical_first(errors: list[Mistake]) -> list[Mistake]:
    """Distinct phrases, by how many share their first word, last word and shape."""
    distinct = _drop_repeats(errors)
    counts = Counter(feature for error in distinct for feature in _list_features(error["phrase"]))
    return sorted(distinct, key=lambda error: -sum(counts[feature] for feature in _list_features(error["phrase"])))


def sort_recurring_first(errors: list[Mistake]) -> list[Mistake]:
    """Distinct phrases, by the number of examples in which their commonest word is in error."""
    places = {(word, error["example"]) for error in errors for word in _list_long_words(error["phrase"])}
    examples = Counter(word for word, _ in places)

    def recurrence(error: Mistake) -> int:
        return max((examples[word] for word in _list_long_words(error["phrase"])), default=0)

    return sorted(_drop_repeats(errors), key=recurrence, reverse=True)


def _drop_repeats(errors: list[Mistake]) -> list[Mistake]:
    return list({error["phrase"]: error for error in errors}.values())


def _list_long_words(phrase: str) -> list[str]:
    return regex.findall(r"\p{L}{4,}", phrase.casefold())


def _list_features(phrase: str) -> list[tuple[str, str]]:
    words = phrase.casefold().split() or [""]
    return [("first", words[0]), ("last", words[-1]), ("shape", _sketch(phrase))]


def _sketch(phrase: str) -> str:
    for characters, sign in ((r"\p{Ll}+", "x"), (r"\p{Lu}+", "X"), (r"\d+", "9")):
        phrase = regex.sub(characters, sign, phrase)
    return phrase
