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


def find_faults(made: Sequence[Json], wanted: Sequence[ExpectedCall]) -> list[Fault]:
    """The faults of the calls that were `made`, each {"name", "arguments"}; none if they are right."""
    table = [[_compare_call(call, expected) for expected in wanted] for call in made]
    # Most right calls first, then most of the right function, then fewest faults.
    costs = [
        [MILLION * bool(own) + sum(1000 if f.kind == "function" else 1 for f in own) for own in row] for row in table
    ]
    found = [Fault("count", f"made {len(made)} call(s), should make {len(wanted)}")] * (len(made) != len(wanted))
    found += [fault for call, expected in pair_up(costs) for fault in table[call][expected]]
    return list(dict.fromkeys(found))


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
                faults.append(Fault("argument", f"{name} was left out, should be {_format_value(values[0])}"))
        elif not values:
            faults.append(Fault("argument", f"{abbreviate(name)} was {_format_value(value)}, should be left out"))
        else:
            kind = "argument" if type_of(value) in map(type_of, values) else "type"
            faults.append(Fault(kind, f"{name} was {_format_value(value)}, should be {_format_value(values[0])}"))
    return faults


def _format_value(value: Json) -> str:
    return abbreviate(json.dumps(value, ensure_ascii=False))
