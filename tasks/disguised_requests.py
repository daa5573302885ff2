"""A request and its tool calls as a rule's example, with the same stand-ins in both so that the calls stay right."""

import json
from collections.abc import Callable

import regex

from macgraph.state.example import Example, Json, fold
from macgraph.tasks.json_values import leaves
from macgraph.tasks.tools import plain_calls

WORD = regex.compile(r"[\p{L}\p{M}]+|\p{N}+")
LONGEST_CALLS = 320

_BREAKS_AN_EXAMPLE = regex.compile(r"`|\[\[|\]\]")


def disguised_request(example: Example, stand_in: Callable[[str, bool], str]) -> str | None:
    """`stand_in` is told whether a word is part of an argument, and gives "" where nothing can take its place."""
    calls = plain_calls(example.calls or [])
    values = [str(leaf) for call in calls for _, leaf in leaves(call["arguments"]) if _is_worded(leaf)]
    # A value that was worked out from the text, such as 0.05 from "5%", would not follow from the disguised one.
    if not all(fold(value) in fold(example.text) for value in values):
        return None
    in_values = {word.casefold() for value in values for word in WORD.findall(value)}
    spellings = {word.casefold(): word for word in reversed(WORD.findall(example.text))}
    new = {key: stand_in(word, key in in_values) for key, word in spellings.items()}
    # Two values with one stand-in could make two calls the same.
    if not all(new.values()) or len({new[key] for key in in_values & new.keys()}) < len(in_values):
        return None
    changed = {key: other for key, other in new.items() if other != spellings[key]}

    def reworded(text: str) -> str:
        return WORD.sub(lambda word: changed.get(word[0].casefold(), word[0]), text)

    try:
        calls = [{**call, "arguments": _reworded(call["arguments"], reworded)} for call in calls]
    except ValueError:  # as when the letter in 1e-09 is replaced
        return None
    text, answer = " ".join(reworded(example.text).split()), json.dumps(calls, ensure_ascii=False)
    is_usable = len(answer) <= LONGEST_CALLS and not _BREAKS_AN_EXAMPLE.search(f"{text} {answer}")
    return f"{text} [[{answer}]]" if is_usable else None


def _is_worded(value: Json) -> bool:
    return type(value) in (str, int, float)


def _reworded(value: Json, reworded: Callable[[str], str]) -> Json:
    if isinstance(value, dict):
        return {key: _reworded(inner, reworded) for key, inner in value.items()}
    if isinstance(value, list):
        return [_reworded(inner, reworded) for inner in value]
    return type(value)(reworded(str(value))) if _is_worded(value) else value
