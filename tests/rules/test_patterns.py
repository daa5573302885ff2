"""The pattern language: how it is read, what it marks, and how it is said."""

import re
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import macgraph
from macgraph.rules.pattern.language import Pattern, Slot, parse_pattern
from macgraph.rules.pattern.matching import MOST_REPEATS, match_pattern
from macgraph.rules.pattern.places import stretches
from macgraph.rules.pattern.plain_language import describe_pattern
from macgraph.rules.pattern.row import row_of

pytestmark = pytest.mark.quick


def marked(text, *patterns):
    return [span["text"] for span in macgraph.load([{"pattern": pattern} for pattern in patterns]).invoke(text)]


@pytest.mark.parametrize(
    ("pattern", "text", "found"),
    [
        ('"room" [3-digit]', "ROOM 214, room 12 and floor 305", ["214"]),
        (
            '"Mr"|"Ms" initials? capitalised+',
            "Ms J.-P. Roe-Bell O’Hara’s son and Mr Li",
            ["Ms J.-P. Roe-Bell O’Hara", "Mr Li"],
        ),
        ("number month 4-digit", "3 May\r\n2001 and 4 may 2002", ["3 May\r\n2001"]),
        ("capitalised+", "Ann Roe\r\n\r\nNext", ["Ann Roe", "Next"]),
        ('!"the" [capitalised+]', "the High Court met Ann Roe", ["Ann Roe"]),
        ('[capitalised+] !"of"', "High Court of Oslo", ["Oslo"]),
        ('"no" "." [<9/9>]', "no. 123/45 and 6/7", ["123/45"]),
        ("currency number", "€1,200.50, or $3.", ["€1,200.50", "$3"]),
        (
            "email|link",
            "(a.b+c@example.org) at https://example.org/a?b=1.",
            ["a.b+c@example.org", "https://example.org/a?b=1"],
        ),
        ("number-word time-unit", "twenty-one days", ["twenty-one days"]),
        ('"café" [code]', "CAFE\u0301 B-7", ["B-7"]),
        ('"电" "话" [number]', "电话13800000000。", ["13800000000"]),
        ("“room” [number]", "room 5", ["5"]),
        ("email", "To John.Smith@Example.Com, J.Doe@a.org.", ["John.Smith@Example.Com", "J.Doe@a.org"]),
        ("link", "Www.example.com/ann, HTTPS://EXAMPLE.ORG", ["Www.example.com/ann", "HTTPS://EXAMPLE.ORG"]),
        ('"Ms" "Müller"', "Ms Mül\xadler", ["Ms Mül\xadler"]),
        ("number", "", []),
    ],
)
def test_what_a_pattern_marks(pattern, text, found):
    assert marked(text, pattern) == found


def test_a_mark_inside_another_or_inside_an_exception_is_dropped():
    patterns = "number", "month number", 'except "Article" [number]'
    assert marked("Article 6 of May 1998, page 7", *patterns) == ["May 1998", "7"]


def test_exceptions_alone_cannot_pass_for_a_redactor():
    with pytest.raises(macgraph.InputError, match="marks anything"):
        marked("4", "except number")


def test_each_span_names_its_rule():
    spans = macgraph.load([{"pattern": "month"}, {"id": "sums", "pattern": "currency number"}]).invoke("$4 in May")
    assert [span["rule"] for span in spans] == ["sums", "r1"]


def test_patterns_and_prose_are_united_and_exceptions_bind_the_model(server):
    rules = ["Mark people and towns.", {"pattern": "currency number"}, {"pattern": 'except "from" [capitalised]'}]
    spans = macgraph.load(rules, base_url=server.url).invoke("Ms Roe sent $4 from Oslo to Lima.")
    assert [(span["text"], span.get("rule")) for span in spans] == [("Ms Roe", None), ("$4", "r2"), ("Lima", None)]
    assert server.calls[0].rules == ["Mark people and towns."]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("room [number]", "put a word in double quotes"),
        ('"no." number', 'write "no" "."'),
        ("[number] [month]", "one pair of brackets"),
        ("number?", "not optional"),
        ("", "not optional"),
        ("!number", "outside the brackets"),
        ("word+ [number]", "inside the brackets"),
        ("<00/00>", "not a form"),
        ("(a+)+", "cannot be read"),
        ("word " * 13, "more than 12"),
    ],
)
def test_a_bad_pattern_is_refused_with_its_cause(pattern, cause):
    with pytest.raises(macgraph.InputError, match=f"pattern of rule 1 .*{re.escape(cause)}"):
        macgraph.load([{"pattern": pattern}])


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ('"room" [3-digit]', 'Mark a 3-digit number, when it comes after "room".'),
        (
            '"Mr"|"Ms" initials? capitalised+',
            'Mark "Mr" or "Ms", then optionally initials, then one or more capitalised words.',
        ),
        ('!"of" [<9/a>] ","', 'Mark a code shaped like 00/xx, when it comes before a comma, but not after "of".'),
        (
            'except "(" [month] ")"',
            "Never mark a month, when it comes after an opening bracket and before a closing bracket.",
        ),
    ],
)
def test_a_pattern_is_said_in_plain_words(pattern, words):
    assert describe_pattern(parse_pattern(pattern)) == words


def test_a_markdown_list_can_hold_patterns(tmp_path):
    policy = tmp_path / "policy.md"
    policy.write_text(
        '- Mark room numbers. Pattern: `"room" [number]` [pinned]\n- Pattern: `email`\n- Pattern: `link` Links.\n'
    )
    constitution = macgraph.load(policy)
    assert constitution.rules == ["Mark room numbers.", "Mark an e-mail address.", "Links."]
    assert [span["text"] for span in constitution.invoke("room 4 or 5")] == ["4"]


@pytest.mark.parametrize("piece", ["A.", "a-", "Aa ", "www.", "\n ", "1,", "a@", "\u0301"])
def test_text_that_would_stall_a_regular_expression_is_marked_to_its_end(piece):
    assert marked(piece * 50_000 + " ; $4", 'word* initials* number* code* "!"', "currency number") == ["$4"]


OPTIONS = st.lists(st.sampled_from(['"a"', '"b"', "number", '"\\"']), min_size=1, max_size=2, unique=True).map(tuple)
SLOTS = st.lists(st.builds(Slot, OPTIONS, st.sampled_from(["", "?", "+", "*"])), min_size=1, max_size=3).map(tuple)
NEIGHBOURS = st.lists(st.builds(Slot, OPTIONS), max_size=2).map(tuple)
PATTERNS = st.builds(Pattern, SLOTS.filter(lambda slots: not all(s.optional for s in slots)), NEIGHBOURS, NEIGHBOURS)


@settings(derandomize=True, deadline=None)
@given(PATTERNS, st.text("ab1", max_size=MOST_REPEATS))
def test_matching_agrees_with_a_regular_expression_over_one_character_tokens(pattern, letters):
    def expression(slots):
        return "".join(
            f"[{''.join(o[1] if o != 'number' else '1' for o in s.options)}]{s.repeat}" for s in slots
        ).replace("\\", "x")

    before, inside, after = map(expression, (pattern.before, pattern.marked, pattern.after))
    fitting = {
        (start, end)
        for start, end in product(range(len(letters) + 1), repeat=2)
        if re.search(f"{before}$", letters[:start])
        and re.fullmatch(inside, letters[start:end])
        and re.match(after, letters[end:])
    }
    longest = {(s, e) for s, e in fitting if not any(a <= s and e <= b and (a, b) != (s, e) for a, b in fitting)}
    assert {
        (first, first + length) for first, length in stretches(match_pattern(row_of(" ".join(letters)), pattern))
    } == longest
    assert parse_pattern(str(pattern)) == pattern


def test_a_long_text_gets_the_same_marks_part_by_part(monkeypatch):
    text = "\n\n".join(f"Ms Ann Roe{'e' * n} has room {100 + n}.\nWrite to guest-{n}@example.org" for n in range(20))
    patterns = ["title name", '"room" [3-digit]', "email", '!"room" [number]']
    whole = marked(text, *patterns)
    monkeypatch.setattr("macgraph.rules.pattern.row.LONGEST_ROW", 100)
    assert marked(text, *patterns) == whole
    assert len(whole) >= 60
