"""What is marked once goes everywhere in its document, and nothing else does."""

import html
import json
import unicodedata
from pathlib import Path
from urllib.parse import quote, unquote

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from samples import read_lines

import macgraph
from macgraph.documents.view import View
from macgraph.engine.mentions import spellings
from macgraph.engine.mentions.finding import add_mentions
from macgraph.engine.treatments.rewriting import redact_text
from macgraph.engine.treatments.stand_ins import placeholder
from macgraph.state.example import Span

pytestmark = pytest.mark.quick


def elsewhere(phrase, rest, lead=""):
    """The rest of a text whose opening has the one mark."""
    text = f"{lead}{phrase} |\n\n{rest}"
    marks = add_mentions([Span(len(lead), len(lead + phrase), "x", "r1")], View(text), [])
    return redact_text(text, marks, placeholder).partition("|\n\n")[2]


@pytest.mark.parametrize("one_by_one", [0, 10**6])
@pytest.mark.parametrize(
    ("phrase", "rest", "expected"),
    [
        ("Mr Tor Brenn", "Tor Brenn, BRENN's son, brenn99, TorBrenn", "[X], [X]'s son, [X]99, [X]"),
        ("Mr Tor Brenn", "Mr Poe of Brennerstadt, a motor", "Mr Poe of Brennerstadt, a motor"),
        ("Mr Piet van der Holm", "Holm drove a van", "[X] drove a van"),
        ("Ms Eva Roe-Velde", "Velde, Eva", "[X], [X]"),
        ("Paweł Wałęsa", "pawel.walesa@example.org", "[X]@example.org"),
        ("Jörg Müller", "Mueller, Muller and Müllers Haus", "[X], [X] and [X] Haus"),
        ("Иван Петров", "Петрову звонили", "[X] звонили"),
        ("王伟", "我是王伟的朋友，王先生", "我是[X]的朋友，王先生"),
        ("jane roe", "Roe bought cod roe", "[X] bought cod roe"),
        ("Mr Will Long", "Will you wait long? Long paid. Ask Will.", "Will you wait long? [X] paid. Ask [X]."),
        ("Mr Archibald Cobbler", "the cobbler met Cobbler", "the cobbler met [X]"),
        ("Ms Brown", "a brown bag, cv_brown.pdf", "a brown bag, cv_[X].pdf"),
        (
            "Oakhaven District Court",
            "The Court sat in the District of Oakhaven",
            "The Court sat in the District of [X]",
        ),
        ("Green Party", "Green is a colour", "Green is a colour"),
        ("therapist", "the rapist", "the rapist"),
        ("3 May 2001", "In May 3 came, in 2001", "In May 3 came, in 2001"),
        ("+44 20 7946 0958", "020 7946 0958, 442079460958, 7946", "[X], [X], 7946"),
        ("555-010-1234", "(555) 010 1234 or +1 555 010 1234", "[X] or [X]"),
        ("10025", "10,025 but 100.25 and 110025", "[X] but 100.25 and 110025"),
        ("$40", "$40 for 40 chairs, or $400", "[X] for 40 chairs, or $400"),
        ("1981", "1981 items", "1981 items"),
        ("B-7", "B-7, b 7", "[X], b 7"),
        ("Ms Nancy Roe", "C:\\Users\\nancy\\x", "C:\\Users\\[X]\\x"),
        ("Ida Voss", '<a title="Ida Voss">see</a> <b>Ida</b> Voss', '<a title="[X]">see</a> <b>[X]</b>'),
        ("ida@example.org", "?u=aWRhQGV4YW1wbGUub3JnIQ==&v=1", "?u=[X]&v=1"),
    ],
)
def test_where_a_mark_spreads(monkeypatch, one_by_one, phrase, rest, expected):
    monkeypatch.setattr(spellings, "MOST_WORK_ONE_BY_ONE", one_by_one)
    monkeypatch.setattr(spellings, "KEYS_PER_AUTOMATON", 2)
    assert elsewhere(phrase, rest) == expected


def test_a_small_number_spreads_only_with_the_word_that_says_what_it_is():
    assert elsewhere("12", "Room: 12 costs 12", lead="room ") == "Room: [X] costs 12"


def test_a_mention_names_its_rule_and_gives_way_to_an_exception():
    rules = macgraph.load([{"pattern": "title name"}, {"pattern": 'except "Lake" [name]'}])
    spans = rules.invoke("Ms Varnok swam in Lake Varnok, and Varnok left.")
    assert [(span["start"], span["rule"]) for span in spans] == [(0, "r1"), (35, "r1")]


def test_the_paper_s_scores_leave_mentions_out_but_redaction_does_not():
    rules = {"rules": [{"pattern": "title name"}], "every_mention": False}
    assert len(macgraph.load(rules).invoke("Ms Varnok, or Varnok")) == 1
    macgraph.apply(rules, ["Ms Varnok, or Varnok"], out="out.txt", redact=True)
    assert Path("out.txt").read_text() == "[REDACTED], or [REDACTED]"


def test_a_mark_does_not_spread_to_another_document():
    assert macgraph.load([{"pattern": "title name"}]).batch(["Ms", "Varnok", "Ms Varnok", "Varnok"])[::3] == [[], []]


def unaccented(text):
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()


DISGUISES = [
    *(str, str.upper, str.lower, unaccented, quote, "\u200b".join, lambda name: quote(quote(name))),
    lambda name: unicodedata.normalize("NFD", name),
    lambda name: json.dumps(name)[1:-1],
    lambda name: "".join(f"&#{ord(char)};" for char in name),
    lambda name: "".join(chr(ord(char) + 0xFEE0) if char.isascii() and char != " " else char for char in name),
    lambda name: f"<b>{name[:2]}</b>{name[2:]}",
    lambda name: f"\x1b[1m{name}\x1b[0m",
    lambda name: f"{name[:3]}-\n{name[3:]}",
    lambda name: name.replace(" ", "_"),
    lambda name: name.split()[-1],
]
WORDS = st.text("aeiouéüñlmrst", min_size=3, max_size=6).map(lambda rest: f"Zq{rest}")
AROUND = st.sampled_from(["", " ", "\\n", "(", "/", "=", ", ", "&nbsp;", "—", "7"])
MENTIONS = st.lists(st.tuples(AROUND, st.sampled_from(DISGUISES), AROUND), min_size=1, max_size=4)


@settings(derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(WORDS, WORDS, MENTIONS, st.sampled_from(["jsonl", "csv"]))
def test_no_marked_phrase_survives_anywhere_in_the_output(first, last, mentions, form):
    written = [before + disguise(f"{first} {last}") + after for before, disguise, after in mentions]
    record = {"id": written[0], "text": f"Ms {first} {last} paid. " + " ; ".join(written)}
    record |= {"deep": [{"list": written, written[-1]: True}], "note": "Kept as it is"}
    macgraph.apply([{"pattern": '"Ms" [name]'}], [record], out=f"out.{form}", redact=True)
    output = Path(f"out.{form}").read_text(encoding="utf-8")
    legible = unaccented(html.unescape(unquote(unquote(output)))).lower()
    assert "zq" not in legible
    assert "kept as it is" in legible
    assert form == "csv" or read_lines(Path("out.jsonl"))[0].keys() == record.keys()
