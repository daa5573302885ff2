"""Mails with a private value in a random place, encoding and wrapping. It is nowhere in the output, which parses."""

import random
import re
from email import message_from_bytes
from email.header import Header
from email.message import EmailMessage
from email.policy import default
from html import escape

import pytest

import macgraph

pytestmark = pytest.mark.quick

# A bar is a place where a line may break. The second is what must not be left of it.
VALUES = [
    ("4012|8888|8888|1881", "4012|8888|1881"),
    ("GB82|WEST|1234|5698|7654|32", "GB82|WEST|5698|7654"),
    ("+44|20|7946|0958", "7946|0958"),
    ("(415)|555-2671", "415|2671"),
    ("quill.varnok|@|marrowgate.|org", "quill|varnok|marrowgate"),
]
HEADERS = ["Subject", "X-Note", "Comments", "To", "Cc", "Received", "References"]


def wrap(value, gap, chance):
    words = value.split("|")
    gaps = ["" if "@" in value else " "] * (len(words) - 1)
    if gap:
        gaps[chance.randrange(len(gaps))] = gap
    return "".join(map(str.__add__, words, [*gaps, ""]))


def build(value, chance):
    plain, place = wrap(value, "", chance), chance.choice(["text", "quoted", "flowed", "html", "card", "header"])
    message, text = EmailMessage(), "Grüße, nothing else."
    coding = {
        "charset": chance.choice(["utf-8", "iso-8859-1"]),
        "cte": chance.choice(["base64", "quoted-printable", "8bit"]),
    }
    if place in ("text", "quoted", "flowed"):
        quote = chance.choice(["> ", ">", "> > "]) if place == "quoted" else chance.choice(["", "    "])
        gap = " \n" if place == "flowed" else chance.choice(["\n", " \n"]) + quote
        text += f"\n\n{quote}Send it to {wrap(value, gap, chance)} today.\n"
    message.set_content(text, params={"format": "flowed"} if place == "flowed" else {}, **coding)
    if place == "html":
        written = escape(wrap(value, chance.choice(["", "\n    ", "\n"]), chance))
        page = chance.choice(
            ["<p>Send it to {} today.</p>", '<a title="Send it to {}">x</a>', "<!-- Send it to {} -->"]
        )
        message.add_alternative(page.format(written), "html", **coding)
    if place == "card":
        line, at = f"NOTE:Send it to {plain} today", chance.randrange(16, 16 + len(plain))
        kind, subtype = chance.choice([("VCARD", "vcard"), ("VCALENDAR", "calendar")])
        card = f"BEGIN:{kind}\n{line[:at]}\n {line[at:]}\nEND:{kind}\n"
        message.add_attachment(card, subtype, filename=chance.choice([None, "a.vcf", "a.txt"]), **coding)
    headers = {
        "From": "Desk <desk@example.com>",
        "To": "Team: a@example.com, b@example.com;",
        "Date": "Mon, 04 Jan 2027 10:00:00 +0000",
        "Message-ID": "<a1.b2@mail.example.com>",
    }
    if place == "header":
        name, encoded = chance.choice(HEADERS), Header(f"für {plain}", "utf-8").encode()
        written = chance.choice([encoded, "for " + wrap(value, "" if "@" in value else "\n ", chance)])
        if name in ("To", "Cc"):
            written = written if written == encoded else f'"{written}"'
            written = chance.choice(["{} <c@example.com>", "{}: c@example.com;"]).format(written)
        headers[name] = f"<x@example.com> <{plain.replace(' ', '-')}>" if name == "References" else written
    content = "".join(f"{name}: {each}\n" for name, each in headers.items()).encode() + bytes(message)
    if chance.random() < 0.3:
        content = b"From: e@example.com\nContent-Type: message/rfc822\n\n" + content
    return content.replace(b"\n", chance.choice([b"\n", b"\r\n"]))


@pytest.mark.parametrize("seed", range(120))
def test_a_value_is_gone_from_wherever_it_stood(tmp_path, seed):
    value, traces = (chance := random.Random(seed)).choice(VALUES)
    (tmp_path / "a.eml").write_bytes(build(value, chance))
    macgraph.apply("builtin:identifiers", "a.eml", out="out.eml", redact=True)
    parts = list(
        message_from_bytes((tmp_path / "out.eml").read_bytes(), policy=default.clone(raise_on_defect=True)).walk()
    )
    headers = [value for part in parts for name, value in part.items() if name != "Content-Type"]
    assert [header.defects for header in headers if header.defects] == []
    seen = "\n".join([*headers, *(part.get_payload(decode=True).decode() for part in parts if not part.is_multipart())])
    assert "Grüße, nothing else." in seen
    assert not re.search(traces, re.sub(r"\r?\n ", "", seen))
