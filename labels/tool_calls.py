"""Function signatures and expected calls, from OpenAI's, Anthropic's or BFCL's form to one."""

import math
from collections.abc import Mapping
from itertools import product

from macgraph.documents import limits
from macgraph.documents.records.json_files import parse_nested
from macgraph.documents.records.record import Fields, fold_keys
from macgraph.state.errors import InputError
from macgraph.state.example import ExpectedCall, Json, Tool

_TYPES = {
    **dict.fromkeys(("object", "dict", "hashmap"), "object"),
    **dict.fromkeys(("array", "tuple", "list", "arraylist"), "array"),
    **dict.fromkeys(("number", "float", "double"), "number"),
    **dict.fromkeys(("integer", "int", "long"), "integer"),
    **dict.fromkeys(("string", "str", "char"), "string"),
    **dict.fromkeys(("boolean", "bool"), "boolean"),
    "null": "null",
}
_HOLD_SCHEMAS = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not")
_NAME_SCHEMAS = ("properties", "$defs", "definitions")
_LEFT_OUT = ""  # among BFCL's accepted values


def are_tools(given: Json) -> bool:
    return isinstance(given, list | tuple) and all(isinstance(_unwrap(tool).get("name"), str) for tool in given)


def read_tools(given: Json, where: str) -> list[Tool]:
    given = _as_list(parse_nested(given, where))
    if not are_tools(given):
        raise InputError(f'{where}: "tools" is missing or is not a list like [{{"name", "parameters"}}]; mend it.')
    return [_read_tool(_unwrap(tool), where) for tool in given]


def read_calls(given: Json, where: str) -> list[ExpectedCall]:
    given = _as_list(parse_nested(given, where))
    if not isinstance(given, list | tuple):
        raise InputError(f'{where}: "calls" is missing or is not a list; write "calls": [] if none is right.')
    return [_read_call(call, where) for call in given]


def _as_list(given: Json) -> Json:
    return [given] if isinstance(given, Mapping) else given


def _unwrap(given: Json) -> Fields:
    fields = fold_keys(given)
    return fold_keys(fields.get("function")) if "name" in fold_keys(fields.get("function")) else fields


def _read_tool(fields: Fields, where: str) -> Tool:
    parameters = _convert_schema(fields.get("parameters") or fields.get("input_schema") or {"properties": {}})
    is_object = isinstance(parameters, dict) and parameters.get("type", "object") == "object"
    is_schema = is_object and ("type" in parameters or "properties" in parameters)
    if not is_schema or not isinstance(parameters.get("properties", {}), dict):
        raise InputError(
            f'{where}: the parameters of "{fields["name"]}" are not a JSON Schema; '
            'write them like {"type": "object", "properties": {...}}.'
        )
    description = str(fields.get("description") or "")
    return Tool(name=fields["name"], description=description, parameters={"type": "object"} | parameters)


def _convert_schema(given: Json) -> Json:
    if isinstance(given, list | tuple):
        return [_convert_schema(part) for part in given]
    if not isinstance(given, Mapping):
        return given
    schema = {}
    for key, value in given.items():
        if key in _HOLD_SCHEMAS:
            schema[key] = _convert_schema(value)
        elif key in _NAME_SCHEMAS and isinstance(value, Mapping):
            schema[key] = {name: _convert_schema(part) for name, part in value.items()}
        elif key != "type":
            schema[key] = value
        elif all(types := [_TYPES.get(str(name).lower()) for name in (value if isinstance(value, list) else [value])]):
            schema[key] = types if isinstance(value, list) else types[0]
        # JSON Schema says "any" by naming no type.
    return schema


def _read_call(given: Json, where: str) -> ExpectedCall:
    fields = _unwrap(given)
    if isinstance(name := fields.get("name"), str) and "accepted" in fields:
        accepted, optional = fields["accepted"], fields.get("optional") or []
        if _has_value_lists(accepted) and isinstance(optional, list) and all(isinstance(key, str) for key in optional):
            return ExpectedCall(name=name, accepted=dict(accepted), optional=optional)
    elif isinstance(name, str):
        named = [fields[key] for key in ("arguments", "args", "input", "parameters") if fields.get(key)]
        if isinstance(arguments := parse_nested(named[0], where) if named else {}, Mapping):
            return ExpectedCall(name=name, accepted={key: [value] for key, value in arguments.items()}, optional=[])
    elif isinstance(given, Mapping) and len(given) == 1 and all(map(_has_value_lists, given.values())):
        [(name, arguments)] = given.items()
        accepted = {key: _expand_all(values, where) for key, values in arguments.items()}
        return ExpectedCall(name=name, accepted=accepted, optional=[k for k in arguments if _LEFT_OUT in arguments[k]])
    raise InputError(f'{where}: a call is not like {{"name": "...", "arguments": {{...}}}}; mend it.')


def _has_value_lists(arguments: Json) -> bool:
    return isinstance(arguments, Mapping) and all(isinstance(values, list) for values in arguments.values())


def _expand_all(accepted: list[Json], where: str) -> list[Json]:
    found: list[Json] = []
    for value in accepted:
        found += [] if value == _LEFT_OUT else _expand(value, where)
        _check_count(len(found), where)
    return found


def _expand(value: Json, where: str) -> list[Json]:
    """All the plain values that a value stands for: inside an object, BFCL again lists each key's options."""
    if isinstance(value, list):
        return [list(items) for items in _combinations([_expand(item, where) for item in value], where)]
    if not _has_value_lists(value):
        return [value]
    choices = [
        [{key: plain} for plain in _expand_all(accepted, where)] + [{}] * (_LEFT_OUT in accepted or not accepted)
        for key, accepted in value.items()
    ]
    return [{key: plain for part in parts for key, plain in part.items()} for parts in _combinations(choices, where)]


def _combinations(choices: list[list[Json]], where: str) -> list[tuple[Json, ...]]:
    _check_count(math.prod(map(len, choices)), where)
    return list(product(*choices))


def _check_count(count: int, where: str) -> None:
    if count > limits.MOST_ALTERNATIVES:
        raise InputError(f"{where}: an argument has over {limits.MOST_ALTERNATIVES:,} right values; list fewer.")
