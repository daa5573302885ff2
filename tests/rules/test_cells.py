"""What a value's headings say that it is."""

import pytest

from macgraph.rules.kinds import MarkedTexts
from macgraph.rules.pattern.builtin import build_identifier_rules
from macgraph.state.example import Cell, Example

LUHN = "4890512998109665840"


def mark(rules, headings, value, is_shown):
    """The rule and text of each mark in a cell, whose nearest heading may be shown above it."""
    lead = f"{headings[0]}:\n\n" if is_shown else "| "
    example = Example("a", lead + value, (), "a", cells=(Cell(len(lead), len(lead + value), headings),))
    [[marks]] = MarkedTexts([example]).mark(rules)
    return [(span.rule, example.text[span.start : span.end]) for span in marks.spans]


@pytest.mark.parametrize("is_shown", [True, False])
@pytest.mark.parametrize(
    ("headings", "value", "kind"),
    [
        (("Social security number of the applicant (as on card)",), "536228741", "national-id"),
        (("value", "ssn"), "536228741", "national-id"),
        (("Total", "spouseSSN"), "536228741", "national-id"),
        (("Name / passport no.",), "C01X00T47", "national-id"),
        (("ID (passport)",), "AB 1234567", "national-id"),
        (("kim", "Password"), "blue horse, twice", "password"),
        (("DB_PASSWORD_STAGING",), "Tr4inYardOwl", "password"),
        (("Password for the portal",), "tulip", "password"),
        (("PIN",), "4821", "password"),
        (("api_key",), "plainwordshere", "secret"),
        (("value", "prod", "db_pass_2"), "tulip", "password"),
        (("Phone (evening)",), "555 0149", "phone"),
        (("Sales phone",), "2125550187", "phone"),
        (("user", "Password"), "tulip", "password"),
        (("home", "phones"), "91234561", "phone"),
        (("contact", "order"), "2125550187", "phone"),
        (("revenue",), "+12125550187", "phone"),
        (("Order no.",), "212-555-0187", "phone"),
        (("Card number",), "9999 0200 0000 0002", "card"),
        (("amount",), "4111 1111 1111 1111", "card"),
        (("id",), "44051401359", "national-id"),
        (("revenue",), "2125550187", None),
        (("West", "Net sales (USD)"), "2125550187.0", None),
        (("mobile_revenue",), "2125550187", None),
        (("Quantity",), "130 692 544", None),
        (("number", "order"), "2125550187", None),
        (("number", "order"), "44051401359", "national-id"),
        (("revenue",), "44051401359", None),
        (("Total",), "130 692 544", None),
        (("Total",), "4012888888881881", "card"),
        (("transaction_id",), "378282246310005", "card"),
        (("transaction_id",), "578282246310000", None),
        (("timestamp",), "1800123456789004", None),
        (("traceId",), LUHN, None),
        (("customer_id",), "2125550187", None),
        (("password_changed_at",), "2026-01-01T10:00", None),
        (("password hint required",), "sometimes", None),
        (("min_length", "password"), "12", None),
        (("Password",), "n/a", None),
        (("token_count",), "12345678", None),
        (("token",), "unbelievable", None),
        (("created", "card"), "1700000000000", None),
        (("phone model",), "2201117", None),
        (("expires", "passport"), "2031-04-05", None),
    ],
)
def test_a_value_is_judged_by_all_its_headings(headings, value, kind, is_shown):
    assert mark(build_identifier_rules(), headings, value, is_shown) == ([(kind, value)] if kind else [])


def test_a_heading_says_nothing_against_a_number_in_a_remark():
    assert mark(build_identifier_rules(), ("Total",), "ask 2125550187 first", True) == [("phone", "2125550187")]


@pytest.mark.parametrize(
    ("pattern", "headings", "value", "is_marked"),
    [
        ('"room" [3-digit]', ("room",), "214", True),
        ('"room"|"suite" [3-digit]', ("Ann", "Hotel suite no."), "214", True),
        ('"room" "no" "." [3-digit]', ("roomNumber",), "214", True),
        ('"born" "on" [date]', ("Born",), "3 May 2001", True),
        ('"room" [3-digit]', ("Room rate",), "214", False),
        ('"room" [3-digit]', ("bathroom",), "214", False),
        ("title [name]", ("title",), "Ida", False),
    ],
)
def test_a_heading_stands_for_a_patterns_cue(pattern, headings, value, is_marked):
    rules = [{"id": "r", "text": "", "kind": "pattern", "pattern": pattern}]
    assert mark(rules, headings, value, True) == [("r", value)] * is_marked
