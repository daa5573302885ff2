"""Comparing JSON values as people do, and the schema that a set of them fits."""

from collections.abc import Iterator, Sequence

from macgraph.state.example import Json, fold

MIN_DOCUMENTS = 3  # that must have a key before a schema names it

_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}


def type_of(value: Json) -> str:
    return _TYPES.get(type(value), "null")


def are_equal(first: Json, second: Json) -> bool:
    """Compare JSON values, ignoring letter case, spacing and the order of keys. 5 is 5.0, but not "5" or true."""
    if type_of(first) != type_of(second):
        return False
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(are_equal(first[key], second[key]) for key in first)
    if isinstance(first, list):
        return len(first) == len(second) and all(map(are_equal, first, second))
    return fold(first) == fold(second) if isinstance(first, str) else bool(first == second)


def pair_up(costs: list[list[int]]) -> list[tuple[int, int]]:
    """The pairs of a row and a column that cost least together, each used once. A greedy choice could miss them."""
    from scipy.optimize import linear_sum_assignment

    return list(zip(*linear_sum_assignment(costs), strict=True)) if costs else []


def iter_leaves(value: Json, path: str = "") -> Iterator[tuple[str, Json]]:
    """Each plain value with the keys that lead to it. The items of a list share a path."""
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from iter_leaves(inner, f"{path}.{key}" if path else key)
    elif isinstance(value, list) and value:
        for inner in value:
            yield from iter_leaves(inner, path)
    else:
        yield path, value


def iter_keys(value: Json) -> Iterator[str]:
    """Yield a value's keys, at any depth."""
    if isinstance(value, dict):
        yield from value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from iter_keys(inner)


def infer_schema(values: Sequence[Json], documents: Sequence[object] | None = None) -> Json:
    """A JSON Schema that the values fit, naming no value. `documents` gives each one's source, if some share it."""
    return _infer(list(zip(documents or range(len(values)), values, strict=True)))


def _infer(found: list[tuple[object, Json]]) -> Json:
    options = [
        _infer_for_type(name, [(document, value) for document, value in found if type_of(value) == name])
        for name in sorted({type_of(value) for _, value in found})
    ]
    return {"anyOf": options} if len(options) > 1 else options[0] if options else {"type": "string"}


def _infer_for_type(name: str, found: list[tuple[object, Json]]) -> Json:
    if name == "array":
        return {"type": name, "items": _infer([(document, item) for document, value in found for item in value])}
    if name != "object":
        return {"type": name}
    holders: dict[str, list[tuple[object, Json]]] = {}
    for document, value in found:
        for key, inner in value.items():
            holders.setdefault(key, []).append((document, inner))
    # A key that few answers have is data, such as a person's name, and no part of the shape.
    fields = [
        key
        for key, held in holders.items()
        if len(held) > len(found) // 4 and len({document for document, _ in held}) >= MIN_DOCUMENTS
    ]
    others = [pair for key, held in holders.items() if key not in fields for pair in held]
    return {
        "type": name,
        "properties": {key: _infer(holders[key]) for key in fields},
        "required": [key for key in fields if len(holders[key]) == len(found)],
        "additionalProperties": _infer(others) if others else False,
    }
