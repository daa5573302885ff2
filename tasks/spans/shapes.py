"""Coarse shapes of a marked phrase. A model that is sound on some is often unsound on others."""


def shape_of(phrase: str) -> str:
    if any(map(str.isdigit, phrase)):
        return "number"
    words = [word for word in (word.lstrip("([\"'“‘«") for word in phrase.split()) if word]
    if not words or not (words[0][0].isupper() and words[-1][0].isupper()):
        return "plain"
    return "name" if len(words) > 1 else "capitalised"
