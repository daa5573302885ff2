"""A request and its tool calls as a rule's example, with the same stand-ins in both so that the calls stay right."""

import json
from collections import Counter
from collections.abc import Callable, Iterator

import regex

from macgraph.state.example import Example, Json, fold
from macgraph.tasks.json_values import iter_keys, iter_leaves
from macgraph.tasks.tools.task import pick_right_calls

WORD = regex.compile(r"[\p{L}\p{M}]+|\p{N}+")
LONGEST_CALLS = 320

_BREAKS_AN_EXAMPLE = regex.compile(r"`|\[\[|\]\]|[^\S ]")
_MAY_BE_A_DATE = regex.compile(r"\d\D|\D\d")  # other digits could make a 28th month, or 23 pm
_CONVENTIONAL = regex.compile(r"\d{4}-\d\d-\d\d|\d\d:\d\d(:00)?|\d")
# Within each, a day or an hour stays one, and keeps its "th".
_BANDS = (range(10, 12), range(13, 21), range(24, 29), range(32, 60))
_LIMITS = {"const", "format", "pattern", "multipleOf", "$ref"}  # the last may lead to any of them
_LIMITS |= {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength"}


def argument_words(example: Example) -> set[str]:
    return _words([list(call["accepted"].values()) for call in example.calls or ()])


def disguise_request(example: Example, stand_in: Callable[[str, bool], str], shift: int) -> str | None:
    """A request and its calls in disguise, or None. `stand_in(word, is_argument)` gives "" if it has none.

    `shift` moves the days and minutes that the request names.
    """
    calls = pick_right_calls(example.calls or [])
    given = [(value, schema) for call in calls for value, schema in _pair_with_schemas(example, call)]
    worked_out = [value for value, _ in given if _is_worked_out(value, example.text)]
    copied = [(value, schema) for value, schema in given if not _is_worked_out(value, example.text)]
    arguments, schemas = [value for value, _ in copied], [schema for _, schema in copied]
    if not _can_replace_values(arguments, schemas, example.text):
        return None
    in_values = _words(arguments)
    choices = _words([leaf for path, leaf in iter_leaves(schemas) if path.split(".")[-1] == "enum"])
    spellings = {word.casefold(): word for word in reversed(WORD.findall(example.text))}
    new = {key: word if key in choices else stand_in(word, key in in_values) for key, word in spellings.items()}
    if worked_out:
        figures = WORD.findall(" ".join(_values([*worked_out, *arguments])))
        new |= {key: _move_figure(key, figures, shift) for key in new if key.isdecimal()}
    # Two values with one stand-in could make two calls the same.
    if not all(new.values()) or len({new[key] for key in in_values & new.keys()}) < len(in_values):
        return None
    changed = {key: other for key, other in new.items() if other != spellings[key]}
    if _find_ambiguous_words(arguments, schemas, example.text) & changed.keys():
        return None

    def reworded(text: str) -> str:
        return WORD.sub(lambda word: changed.get(word[0].casefold(), word[0]), text)

    try:
        calls = [{**call, "arguments": _map_scalars(call["arguments"], reworded)} for call in calls]
    except ValueError:  # as when the letter in 1e-09 is replaced
        return None
    text, answer = " ".join(reworded(example.text).split()), json.dumps(calls, ensure_ascii=False)
    is_usable = len(answer) <= LONGEST_CALLS and not _BREAKS_AN_EXAMPLE.search(f"{text} {answer}")
    return f"{text} [[{answer}]]" if is_usable else None


def _is_worked_out(value: Json, text: str) -> bool:
    """Whether it is a date, a time or a small count that is not copied. Only an example shows how those are written."""
    return _is_scalar(value) and bool(_CONVENTIONAL.fullmatch(str(value))) and str(value) not in text


def _move_figure(figure: str, in_values: list[str], shift: int) -> str:
    """A figure of a request from which values were worked out. It may change only where one value repeats it."""
    if len(figure) == 1 or figure == "00":
        return figure
    stays_in_band = len(figure) == 2 and any({int(figure), int(figure) + shift} <= {*band} for band in _BANDS)
    return str(int(figure) + shift) if stays_in_band and in_values.count(figure) == 1 else ""


def _can_replace_values(arguments: list[Json], schemas: list[Json], text: str) -> bool:
    strings = [leaf for _, leaf in iter_leaves(arguments) if isinstance(leaf, str)]
    if not _LIMITS.isdisjoint(iter_keys(schemas)) or any(map(_MAY_BE_A_DATE.search, strings)):
        return False
    # A value that was worked out from the text, such as 0.05 from "5%", would not follow from the disguised one.
    return all(fold(value) in fold(text) for value in _values(arguments))


def _find_ambiguous_words(arguments: list[Json], schemas: list[Json], text: str) -> set[str]:
    """The words that are also a key, in a schema, or repeated as in "Send 2 to Ann 2 times"."""
    repeated = {word for word, count in Counter(WORD.findall(text.casefold())).items() if count > 1}
    return repeated | _words([*iter_keys(arguments), *schemas])


def _pair_with_schemas(example: Example, call: Json) -> Iterator[tuple[Json, Json]]:
    declared = {tool["name"]: tool["parameters"].get("properties", {}) for tool in example.tools or ()}
    return ((value, declared.get(call["name"], {}).get(name)) for name, value in call["arguments"].items())


def _values(value: Json) -> list[str]:
    return [str(leaf) for _, leaf in iter_leaves(value) if _is_scalar(leaf)]


def _words(value: Json) -> set[str]:
    return {word.casefold() for text in _values(value) for word in WORD.findall(text)}


def _is_scalar(value: Json) -> bool:
    return type(value) in (str, int, float)


def _map_scalars(value: Json, reworded: Callable[[str], str]) -> Json:
    if isinstance(value, dict):
        return {key: _map_scalars(inner, reworded) for key, inner in value.items()}
    if isinstance(value, list):
        return [_map_scalars(inner, reworded) for inner in value]
    return type(value)(reworded(str(value))) if _is_scalar(value) else value
