from itertools import permutations

import jsonschema
import pytest

from macgraph.models.embedded.key_order import free_key_order

pytestmark = pytest.mark.quick

BOOKING = {
    "type": "object",
    "properties": {"room": {"type": "string"}, **{name: {"type": "integer"} for name in "abcde"}},
    "required": ["room"],
    "additionalProperties": False,
}


def test_any_three_optional_keys_can_come_in_any_order_after_the_required_ones():
    orders = [list(choice["properties"]) for choice in free_key_order({"items": BOOKING})["items"]["anyOf"]]
    assert {order[0] for order in orders} == {"room"}
    for wanted in permutations("abcde", 3):
        assert any([name for name in order if name in wanted] == list(wanted) for order in orders)


@pytest.mark.parametrize(
    ("value", "fits"),
    [
        ({"room": "x", "e": 1, "a": 2}, True),
        ({"a": 1}, False),
        ({"room": "x", "a": "1"}, False),
        ({"room": "x", "z": 1}, False),
    ],
)
def test_the_same_values_fit(value, fits):
    assert jsonschema.Draft202012Validator(free_key_order(BOOKING)).is_valid(value) == fits


def test_a_value_that_looks_like_a_schema_stays_as_it_is():
    assert free_key_order({"const": BOOKING}) == {"const": BOOKING}
