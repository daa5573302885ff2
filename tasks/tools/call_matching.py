"""Tool-MAC's MATCH: pair the calls that were made with those that were wanted, in any order, and say what failed."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from macgraph.state.example import ExpectedCall, Json
from macgraph.tasks.json_values import are_equal, type_of
from macgraph.tasks.whole_text import abbreviate


class Fault(NamedTuple):
    kind: str  # function, count, argument or type
    explanation: str


def find_faults(made: Sequence[Json], wanted: Sequence[ExpectedCall]) -> list[Fault]:
    """The faults of the calls that were `made`, each {"name", "arguments"}; none if they are right."""
    table = [[_compare_call(call, expected) for expected in wanted] for call in made]
    right = _match_calls([[n for n, faults in enumerate(row) if not faults] for row in table])
    spare = [n for n in range(len(made)) if n not in right.values()]
    found = [Fault("count", f"made {len(made)} call(s), should make {len(wanted)}")] * (len(made) != len(wanted))
    for lacking in (n for n in range(len(wanted)) if n not in right):
        if spare:
            nearest = min(spare, key=lambda n: (made[n]["name"] != wanted[lacking]["name"], len(table[n][lacking])))
            spare.remove(nearest)
            found += table[nearest][lacking]
    return list(dict.fromkeys(found))


def _match_calls(fits: list[list[int]]) -> dict[int, int]:
    """A maximum bipartite matching from wanted calls to made ones, which a greedy choice could miss."""
    taken: dict[int, int] = {}

    def place(call: int, tried: set[int]) -> bool:
        for expected in fits[call]:
            if expected not in tried:
                tried.add(expected)
                if expected not in taken or place(taken[expected], tried):
                    taken[expected] = call
                    return True
        return False

    for call in range(len(fits)):
        place(call, set())
    return taken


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
