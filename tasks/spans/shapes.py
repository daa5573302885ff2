"""Coarse shapes of a marked phrase. A model that is sound on some is often unsound on others."""

from macgraph.state.combination import Combination

SHAPES = {
    "number": "phrases with a digit",
    "name": "runs of capitalised words",
    "capitalised": "single capitalised words",
    "plain": "phrases with no digit that start or end without a capital",
}


def shape_of(phrase: str) -> str:
    if any(map(str.isdigit, phrase)):
        return "number"
    words = [word for word in (word.lstrip("([\"'“‘«") for word in phrase.split()) if word]
    if not words or not (words[0][0].isupper() and words[-1][0].isupper()):
        return "plain"
    return "name" if len(words) > 1 else "capitalised"


def describe_combination(combination: Combination) -> str:
    if not combination["model"]:
        return "The patterns run alone, and no model is asked."
    shown = f", with {combination['shots']} retrieved example(s)" if combination["shots"] else ""
    return f"The model is asked{shown}. {_describe_filter(combination['ignored'])}"


def _describe_filter(ignored: list[str]) -> str:
    if len(ignored) > 1 and (counted := [words for shape, words in SHAPES.items() if shape not in ignored]):
        return f"Of its marks, only {', and '.join(counted)} count."
    exceptions = ", and ".join(SHAPES[shape] for shape in ignored)
    return f"Its marks count, except {exceptions}." if ignored else "Its answers count in full."
