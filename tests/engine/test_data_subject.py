import re
from pathlib import Path

import pytest

import macgraph

pytestmark = pytest.mark.quick


def redact(marked, never):
    """The text's phrases in braces are what the rules find."""
    values = re.findall(r"\{(.+?)\}", marked)
    rules = [{"pattern": " ".join(f'"{token}"' for token in re.findall(r"[A-Z]\.|\w+|\S", value))} for value in values]
    return macgraph.load(["builtin:identifiers", *rules]).redact(re.sub("[{}]", "", marked), never=never)


@pytest.mark.parametrize(
    "text",
    [
        "Dear {Ms Oda Fenn}, we told {Ms Fenn}'s agent. Thanks, {Oda}!",
        "Patient {FENN, Oda} was seen. {Fenn} is well, and {O. Fenn} signed.",
        "{Oda Fenn}, Leeds\nWe wrote to {Fenn, O.} today.",
    ],
)
@pytest.mark.parametrize("listed", ["Oda Fenn", "Fenn, Oda", "Oda Marie Fenn"])
def test_every_form_of_her_name_stays(text, listed):
    assert redact(text, [listed]) == re.sub("[{}]", "", text)
    assert "Fenn" not in redact(text, [])


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("{Oda Fenn} met {Tom Fenn}, and {Fenn} paid.", "Oda Fenn met [REDACTED], and [REDACTED] paid."),
        ("{Ms Oda Fenn} met {Mr Fenn}, and {Oda} paid.", "Ms Oda Fenn met [REDACTED], and Oda paid."),
        ("{Oda Fenn} met {Dr Fenn}.", "Oda Fenn met [REDACTED]."),
        ("{Oda Fenn} met {T. Fenn}, and {Fenn} paid.", "Oda Fenn met [REDACTED], and [REDACTED] paid."),
        ("{Oda Fenn} and her brother, {Fenn}, paid.", "Oda Fenn and her brother, [REDACTED], paid."),
        ("{Oda Fenn} met {Oda Berg}, and {Oda} paid.", "Oda Fenn met [REDACTED], and [REDACTED] paid."),
        ("{Oda Fenn} met {Olaf Fenn}, and {O. Fenn} paid.", "Oda Fenn met [REDACTED], and [REDACTED] paid."),
        ("{Oda Fenn Jr} came, and {Fenn} paid.", "[REDACTED] came, and [REDACTED] paid."),
        ("{Tom Fenn}, {Oda Berg} came, and {Fenn} paid.", "[REDACTED], [REDACTED] came, and [REDACTED] paid."),
        ("{Oda Fenn} came. We rang {Mr Fenn}. {Oda} was out.", "Oda Fenn came. We rang [REDACTED]. Oda was out."),
        ("We rang {Mr Fenn}, {Oda}'s husband.", "We rang [REDACTED], [REDACTED]'s husband."),
        ("{Dr Fenn Oda} is off, and {Dr Oda} too.", "[REDACTED] is off, and [REDACTED] too."),
        ("{Ms Oda Fenn} and {Mr Oda Fenn} came. {Mr Fenn} left.", "[REDACTED] and [REDACTED] came. [REDACTED] left."),
        ("{Oda Fenn} met {Will}\n{Fenn}. {Fenn} left.", "Oda Fenn met [REDACTED]\n[REDACTED]. [REDACTED] left."),
        *(
            (f"{{Oda Fenn}} met {other}{{Fenn}}{end} today.", f"Oda Fenn met {other}[REDACTED]{end} today.")
            for other, end in [
                ("Tom  ", ""),
                ("Tom van ", ""),
                ("T ", ""),
                ("tom ", ""),
                ("her son (", ")"),
                ("a,", ",b"),
            ]
        ),
        ("{Oda Fenn} and her dad {Fenn} paid.", "Oda Fenn and her dad [REDACTED] paid."),
        ("Only {Fenn} and {Oda} are named.", "Only [REDACTED] and [REDACTED] are named."),
    ],
)
def test_nobody_who_may_only_share_her_name_is_spared(text, left):
    assert redact(text, ["Oda Fenn"]) == left


@pytest.mark.parametrize("listed", ["Varnok Bank", "[[Oda Varnok]]"])
def test_what_is_no_persons_name_or_is_in_brackets_stays_only_as_listed(listed):
    name = listed.strip("[]")
    assert redact(f"{{{name}}} wrote, and {{Varnok}} paid.", [listed]) == f"{name} wrote, and [REDACTED] paid."


@pytest.mark.parametrize(
    "own", ["+442079460958", "020 7946 0958", "(020) 7946 0958", "+44 (0) 20 7946 0958", "0044 20 7946 0958"]
)
def test_her_number_stays_however_it_is_dialled(own):
    text = f"Phone {own}, or phone +33 20 7946 0958."
    assert redact(text, ["+44 20 7946 0958"]) == f"Phone {own}, or phone [REDACTED]."


def test_a_value_is_spared_for_that_call_alone():
    rules, text = macgraph.load("builtin:identifiers", never=["desk@example.org"]), "kim@example.org, desk@example.org"
    assert rules.redact(text, never=["KIM@example.org"]) == text
    assert rules.redact(text) == "[REDACTED], desk@example.org"


def test_a_surname_in_a_cell_may_be_anyones():
    record = {"first": "Tom", "last": "Fenn", "note": "Oda Fenn is his wife"}
    macgraph.apply([{"pattern": '"Fenn"'}], [record], out="out.jsonl", redact=True, never=["Oda Fenn"])
    assert '"last": "[REDACTED]", "note": "Oda Fenn is his wife"' in Path("out.jsonl").read_text()


def test_she_stays_as_the_sender_of_a_mail():
    head = "From: Oda Fenn <oda@example.org>\nTo: Tom Fenn <tom@example.org>\nSubject: Hello\n\n"
    Path("in.eml").write_text(f"{head}Oda Fenn here, to Tom Fenn.\n")
    macgraph.apply("builtin:identifiers", "in.eml", out="out.eml", redact=True, never=["Oda Fenn", "oda@example.org"])
    written = Path("out.eml").read_text()
    assert "From: Oda Fenn <oda@example.org>" in written
    assert "Oda Fenn here, to [REDACTED]." in written
    assert "Tom" not in written


def test_another_kind_of_number_with_her_digits_goes():
    assert redact("SSN 536-22-8741", ["+48 536 228 741"]) == "SSN [REDACTED]"


@pytest.mark.parametrize("firms", [[], [{"pattern": '"Morgan" "Stanley"', "label": "ORG"}]])
def test_a_person_goes_who_shares_a_word_with_a_listed_firm(firms):
    rules = macgraph.load([{"pattern": '"hired" [name]', "label": "CANDIDATE"}, *firms], never=["Morgan Stanley"])
    assert rules.redact("Morgan Stanley hired Morgan in May.") == "Morgan Stanley hired [REDACTED] in May."


def test_a_relatives_surname_goes_where_only_her_own_name_showed_it_to_be_one():
    record = {"first": "Tom", "last": "Fenn", "note": "Oda Fenn is his wife"}
    macgraph.apply([{"pattern": '"Oda" "Fenn"'}], [record], out="out.jsonl", redact=True, never=["Oda Fenn"])
    assert '"last": "[REDACTED]", "note": "Oda Fenn is his wife"' in Path("out.jsonl").read_text()
