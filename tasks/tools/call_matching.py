"""Tool-MAC's MATCH: pair the calls that were made with those that were wanted, in any order, and say what failed."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from macgraph.state.example import ExpectedCall, Json
from macgraph.tasks.json_values import are_equal, pair_up, type_of
from macgraph.tasks.protocol import MILLION
from macgraph.tasks.whole_text import abbreviate


class Fault(NamedTuple):
    kind: str  # function, count, argument or type
    explanation: str
    argument: str = ""
    is_invented: bool = False  # the argument should have been left out


def compare_calls(made: Sequence[Json], wanted: Sequence[ExpectedCall]) -> tuple[list[Fault], int, int]:
    """The faults of the calls that were `made`, and how many functions and arguments are right and wrong."""
    table = [[_compare_call(call, expected) for expected in wanted] for call in made]
    # Most right calls first, then most of the right function, then fewest faults.
    costs = [
        [MILLION * bool(own) + sum(1000 if f.kind == "function" else 1 for f in own) for own in row] for row in table
    ]
    found = [Fault("count", f"made {len(made)} call(s), should make {len(wanted)}")] * (len(made) != len(wanted))
    parts_made, parts_wanted = [_list_parts(call) for call in made], [_count_needed(call) for call in wanted]
    right, wrong = 0, sum(map(len, parts_made)) + sum(parts_wanted)
    for call, expected in pair_up(costs):
        found += (faults := table[call][expected])
        if not any(fault.kind == "function" for fault in faults):
            own = parts_made[call] - {fault.argument for fault in faults}
            needed = len(own - {*wanted[expected]["optional"]})
            right, wrong = right + needed, wrong - len(own) - needed
    return list(dict.fromkeys(found)), right, wrong


def _list_parts(call: Json) -> set[str]:
    """Its arguments, and "" for the function."""
    return {"", *(name for name, value in call["arguments"].items() if value is not None)}


def _count_needed(call: ExpectedCall) -> int:
    return 1 + sum(bool(values) and name not in call["optional"] for name, values in call["accepted"].items())


def _compare_call(call: Json, expected: ExpectedCall) -> list[Fault]:
    if call["name"] != expected["name"]:
        return [Fault("function", f"called {abbreviate(call['name'])}, should call {expected['name']}")]
    given, accepted = call["arguments"], expected["accepted"]
    faults = []
    for name in dict.fromkeys([*accepted, *given]):
        value, values = given.get(name), accepted.get(name, [])
        if any(are_equal(value, option) for option in values):
            continue
        if value is None:  # models write null for an argument that they leave out
            if values and name not in expected["optional"]:
                faults.append(Fault("argument", f"{name} was left out, should be {_format_value(values[0])}", name))
        elif not values:
            faults.append(
                Fault("argument", f"{abbreviate(name)} was {_format_value(value)}, should be left out", name, True)
            )
        else:
            kind = "argument" if type_of(value) in map(type_of, values) else "type"
            faults.append(Fault(kind, f"{name} was {_format_value(value)}, should be {_format_value(values[0])}", name))
    return faults


def _format_value(value: Json) -> str:
    return abbreviate(json.dumps(value, ensure_ascii=False))
