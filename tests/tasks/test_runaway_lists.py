import json

import pytest

from macgraph.tasks.spans.runaway_lists import IDLE_PHRASES, build_early_end

pytestmark = pytest.mark.quick

TEXT = 'Ms Roe met "Bo, Ltd" on 3 May. ' + "Then Kim left. " * 20


def first_end(phrases, **layout):
    """What is kept of a reply that arrives a character at a time."""
    reply, end = json.dumps({"phrases": phrases}, **layout), build_early_end(TEXT)
    closed = next(filter(None, (end(reply[:length]) for length in range(len(reply)))), None)
    return closed and json.loads(closed)["phrases"]


@pytest.mark.parametrize("layout", [{}, {"indent": 2}, {"separators": (",", ":")}])
@pytest.mark.parametrize("rest", [["Ms Roe"] * 40, ["Ms Roe", '"Bo, Ltd"'] * 20, [f"{n} June" for n in range(40)]])
def test_a_list_ends_once_it_only_repeats_or_invents(rest, layout):
    found = ["Ms Roe", '"Bo, Ltd"', "3 May"]
    assert first_end(found + rest, **layout) == found + rest[:IDLE_PHRASES]


def test_a_phrase_may_be_listed_for_each_place_where_it_stands():
    assert first_end(["Kim"] * 20 + ["Ms Roe"]) is None


def test_a_list_that_finds_something_new_goes_on():
    idle = ["Mr Nobody"] * (IDLE_PHRASES - 1)
    assert first_end([*idle, "Ms Roe", *idle, "3 May", *idle]) is None


@pytest.mark.parametrize("start", ['I think of "a", ', '{"other": ["a", ', '{"phrases": ["\\x", ', '{"phrases": [['])
def test_a_reply_of_another_shape_is_waited_for(start):
    assert build_early_end(TEXT)(start + '"a", ' * 40) is None
