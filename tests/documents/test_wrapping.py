"""Values that a line break cuts in two, and neighbours on two lines that stay apart."""

import json
import re

import pytest

import macgraph
from macgraph.documents.view import View

pytestmark = pytest.mark.quick

RULES = macgraph.load("builtin:identifiers")
BREAKS = ["\n", "\r\n", " \n", "  \r\n", "\n    ", "\n\t", "\n> ", " \r\n> > ", "\n>>"]
WRAPPED = [
    *("4111|1111 1111 1111", "4111 1111|1111 1111", "4111 1111 1111|1111", "3782 822463|10005", "4111-1111-|1111-1111"),
    *("4111 1111 11|11 1111", "411111111|1111111", "GB82|WEST 1234 5698 7654 32", "GB82 WEST|1234 5698 7654 32"),
    *("DE89 3704 0044|0532 0130 00", "DE89 3704 0044 0532 0130|00", "536-22-|8741", "536 22|8741", "536-2|2-8741"),
    *("+44|20 7946 0958", "+44 20 7946|0958", "+33 1 23 45 67|89", "+1|(415) 555-2671", "+1 (415) 555|2671"),
    *("(415)|555-2671", "415|555 2671", "415-555-26|71", "415.555.|2671", "020|7946 0958", "01 23 45 67|89"),
    *("ilse.roe@|example.org", "ilse.roe|@example.org", "ilse.|roe@example.org", "ilse|.roe@example.org"),
    *(
        "ilse@example.|org",
        "ilse@example|.org",
        "ilse@mail.|example.org",
        "ilse@mail.example.|org",
        "ilse@exa|mple.org",
    ),
    *("ilse@example.co.|uk", "ilse@example.o|rg", "ilse@mail.exam|ple.org", "ilse_|roe@example.org"),
]


def marked(text):
    return [mark["text"] for mark in RULES.invoke(text)]


@pytest.mark.parametrize("value", WRAPPED)
def test_a_wrapped_value_is_marked_whole(value):
    for gap in BREAKS:
        written = value.replace("|", gap)
        assert marked(f"Send it to {written} by Friday.") == [written]
        assert marked(json.dumps({"a": f"Send it to {written}."})) == [json.dumps(written)[1:-1]]


@pytest.mark.parametrize(
    "text",
    [
        "Phones:|[415-555-2671]|[415-555-2672]|[+44 20 7946 0958]|[020 7946 0959]",
        "Call [2125550187]|12 Main Street",
        "Call [555-2671]|24 hours a day",
        "Call [+44 20 7946 0958]|24 hours a day",
        "Suite 200|[415-555-2671]",
        "Chicago 60601|[2125550187]",
        "Readings|120|130|1400|415|555 2671",
        "Thanks for writing.|[ann@example.org]",
        "Write to me.|[ann@example.org]",
        "Write to [ann@example.org].|thanks a lot",
        "[ann@example.org]|[bo.roe@example.org]|@channel hello",
        "Meet me @|noon",
        "import pytest|@pytest.mark.quick",
        "Write to [ann@example.org].|www.example.org",
    ],
)
def test_neighbours_stay_apart(text):
    expected = [part.partition("]")[0] for part in text.split("[")[1:]]
    for gap in BREAKS:
        assert marked(text.replace("[", "").replace("]", "").replace("|", gap)) == expected


def test_a_joined_break_stays_in_the_output():
    assert RULES.redact("> Call (415)\r\n> 555-2671 now.") == "> Call [REDACTED]\r\n>  now."
    assert RULES.redact("> Call (415)\r\n> 555-2671 now.", style="mask") == "> Call *****\r\n> ******** now."


@pytest.mark.parametrize(
    "text",
    ["Call (415)\n555-2671.", "name,ssn\nAnn,536228741\nBo,1", "Password:\ntulip\nBye", "Hi\n> ilse@\n> example.org"],
)
def test_a_carriage_return_alone_ends_a_line(text):
    assert text != RULES.redact(text)
    assert RULES.redact(text.replace("\n", "\r")) == RULES.redact(text).replace("\n", "\r")


@pytest.mark.parametrize(
    "link",
    [
        *(
            "https://|x.example/ilse",
            "https://x.exam|ple/u/ilse",
            "https://x.example/u/|ilse-roe",
            "www.x.example/a?|u=i",
        ),
        *("https://x.example/ilse-|roe", "https://x.example/d/1aB|9xQk3|Zt7/edit", "https://x.example/?user=|ilse"),
    ],
)
def test_a_wrapped_link_is_marked_whole(link):
    rules = macgraph.load([{"pattern": "link"}])
    for gap in BREAKS:
        assert rules.redact(f"See {link.replace('|', gap)} now.").replace(gap, "") == "See [REDACTED] now."


@pytest.mark.parametrize("rest", ["Thanks, Bo", "PORT=80a", "2. Then", "415-555-2671", "bo1@example.org", "a_b: 1"])
def test_the_line_after_a_link_stays(rest):
    assert macgraph.load([{"pattern": "link"}]).redact(f"https://x.example/\n{rest}") == f"[REDACTED]\n{rest}"


def test_a_token_in_a_wrapped_link_and_a_value_below_a_link_are_marked():
    text = "https://x.example/?token=a1B2c3\nD4e5F6g7&b=2 or https://x.example/a\nDE89370400440532013000"
    assert marked(text) == ["a1B2c3\nD4e5F6g7", "DE89370400440532013000"]


def test_quote_marks_do_not_part_words():
    assert View("> Ms Jane\n> Roe\n>\n>> a > b").text == "Ms Jane\nRoe\n\na > b"


def test_a_folded_contact_in_a_text_stays_one():
    card = "BEGIN:VCARD\r\nNOTE:Mail k\r\n im@exa\r\n\tmple.org to\r\n day\r\nEND:VCARD\r\n a\r\n b"
    assert RULES.redact(card) == "BEGIN:VCARD\r\nNOTE:Mail [REDACTED]\r\n \r\n\t to\r\n day\r\nEND:VCARD\r\n a\r\n b"


@pytest.mark.parametrize("contact", ["item1.EMAIL;TYPE=work:x7@example.org", "TEL:+44 20 7946 0958"])
def test_a_contact_in_a_text_loses_its_name_with_its_address(contact):
    desk = "BEGIN:VCARD\r\nFN:Oda Fenn\r\nEND:VCARD\r\n"
    card = f"BEGIN:VCARD\r\nN:Varnok;Ilse;;Dr;\r\n{contact}\r\nFN;CHARSET=UTF-8:Ilse Var\r\n nok\r\nEND:VCARD\r\n"
    for text in (f"{desk}{card}Ask Varnok.", json.dumps({"card": f"{desk}{card}Ask Varnok."})):
        assert re.findall("Oda|Ilse|Var|nok|;;Dr;", RULES.redact(text)) == ["Oda", ";;Dr;"]


@pytest.mark.parametrize("opening", ["begin:vcard", "BEGIN:vCard"])
def test_a_contact_is_read_in_any_letter_case(opening):
    card = f"{opening}\nfn:Ilse Var\n nok\nemail:x7@example.org\nnote:Mail k\n im@example.org\nend:vcard\n"
    assert marked(card) == ["Ilse Var\n nok", "x7@example.org", "k\n im@example.org"]
    assert marked(f"{opening}\nfn:Ilse Varnok\ntel;type=work:5550142\nend:vcard\n") == ["Ilse Varnok", "5550142"]


def test_an_attendee_in_a_text_goes_with_the_address():
    event = "BEGIN:VEVENT\nATTENDEE;CN=Ilse Varnok;RSVP=TRUE:mailto:iv@exa\n mple.org\nEND:VEVENT"
    assert marked(event) == ["Ilse Varnok", "iv@exa\n mple.org"]


@pytest.mark.parametrize(
    ("text", "password"),
    [
        (r"My password: Xk7\nq2Lp9 is new", r"Xk7\nq2Lp9"),
        ("DB_PASSWORD=ab1\\table\nPORT=80", r"ab1\table"),
        (r'password = "Xk7\r2Lp9"', r"Xk7\r2Lp9"),
        (r'{"log": "password: Xk7q2\nuser: ann"}', "Xk7q2"),
        (r'{"log": "password=Xk7q2\nThe rest went well"}', "Xk7q2"),
    ],
)
def test_a_backslash_does_not_cut_a_password_short(text, password):
    assert marked(text) == [password]
