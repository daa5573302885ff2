"""The normalised view, and its map back to the source."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import macgraph
from macgraph.documents.escapes import ESCAPE, may_have_escapes
from macgraph.documents.view import View


@pytest.mark.parametrize(
    ("written", "seen"),
    [
        (r"a\nb\\tc \"d\" \u00e9 \ud83d\ude00 \xc3\xa9 x\_y", 'a\nb\tc "d" é 😀 é x_y'),
        ("a&amp;b &#64; &#x40; &amp;#64; &nbsp;&unknown;", "a&b @ @ @  &unknown;"),
        ("a%40b %2540 %C3%A9 100% 5%off", "a@b @ é 100% 5%off"),
        ("\x1b[1;31mred\x1b[0m \\u001b[1mbold", "red bold"),
        ("Ja\u200bne Mül\xadler Ms\u200bRoe \ufeffx", "Jane Müller Ms Roe x"),
        ("ｉｄａ＠ｘ ５５ ٥٥ ﬁn 𝐑𝐨𝐞 a‑b", "ida@x 55 55 fin Roe a-b"),
        ("Velde¹, Roe<sup>2</sup>", "Velde , Roe 2 "),
        ("Richard-\r\nson Smith-\nJones 555-\n1234 a -\nb", "Richardson Smith-Jones 555-1234 a -\nb"),
        ("**Tor** _Brenn_ a_b_c 2*3*4 [Ida](x)", "Tor Brenn a_b_c 2*3*4 Ida](x)"),
        ("<b>Guest</b>Ms<br>Roe <p>1 < 2</p>", "Guest Ms\nRoe <p>1 < 2</p>"),
        ('<a href="mailto:a%40b.c">Ida</a>', 'Ida\n\n href="mailto:a@b.c"'),
        ("amFuZS5yb2VAZXhhbXBsZS5vcmc=", "amFuZS5yb2VAZXhhbXBsZS5vcmc=\n\njane.roe@example.org"),
    ],
)
def test_what_rules_see(written, seen):
    assert View(written).text == seen


# Each with what it reads as.
PIECES = [
    *((char, char) for char in ("a", "b", " ", "é", "😀", "\n")),
    *(("\\n", "\n"), ("\\u00e9", "é"), ("&#97;", "a"), ("%40", "@"), ("%C3%A9", "é"), ("ａ", "a"), ("ﬁ", "fi")),
    *(("\u200b", ""), ("\x1b[0m", ""), ("<i>", ""), ("</i>", "")),
]
NOISE = st.lists(
    st.sampled_from([*'aB1 \n\\%&;#<>/*_-="[]()\x1b\u200b¹ｉ\ud800', "<a x=", "<b>", "u00", "amp", "QUJDREVGRw" * 3])
).map("".join)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=15), st.data())
def test_a_range_maps_to_exactly_the_pieces_that_it_touches_and_back(pieces, data):
    view = View("".join(written for written, _ in pieces))
    assert view.text == "".join(seen for _, seen in pieces)
    shown = [at for at, (_, seen) in enumerate(pieces) if seen]
    if shown:
        first, last = sorted(data.draw(st.sampled_from(shown)) for _ in range(2))
        source, seen = (
            tuple(sum(len(piece[side]) for piece in pieces[:at]) for at in (first, last + 1)) for side in (0, 1)
        )
        assert (view.to_source(*seen), view.from_source(*source)) == (source, seen)


@pytest.mark.quick
@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(NOISE)
def test_any_text_has_a_view_whose_characters_all_lie_in_it(text):
    view = View(text)
    assert may_have_escapes(text) or not ESCAPE.search(text)
    for at, char in enumerate(view.text):
        start, end = view.to_source(at, at + 1)
        assert 0 <= start <= end <= len(text)
        assert start < end or char.isspace()


def redact(text, *patterns):
    Path("in.txt").write_text(text, encoding="utf-8")
    macgraph.apply([{"pattern": pattern} for pattern in patterns], "in.txt", out="out.txt", redact=True)
    return Path("out.txt").read_text(encoding="utf-8")


def test_escapes_and_markup_stay_valid():
    line = json.dumps({"a": 'To\tMs Zoë "Roe"\nor Ms Poe\\', "card": 4111111111111111})
    assert json.loads(redact(line, "title name", "card")) == {
        "a": 'To\t[REDACTED] "Roe"\nor [REDACTED]\\',
        "card": "[REDACTED]",
    }
    assert redact('Mr <a href="/u/7">Tor</a> **Brenn** x', "title name") == "[REDACTED]<a></a>**** x"


@pytest.mark.parametrize("piece", ["\\", "<a b=", "<b ", "*a", "[a", "&amp;", "%25", "QUJD", "a-\n", "1 ", "key="])
def test_text_that_would_stall_a_search_is_read_to_its_end(piece):
    assert macgraph.load("builtin:identifiers").invoke(piece * 30_000 + " ; a@b.org")[-1]["text"] == "a@b.org"
