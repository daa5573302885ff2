"""Redaction reads every field and every name of a file, and leaves all else as it was."""

import base64
import json
import subprocess
from pathlib import Path

import openpyxl
import pytest
from samples import COMMAND, read_lines

import macgraph
from macgraph.documents import limits

RULES = [{"pattern": "title name"}, {"pattern": '"room" [number]'}, {"pattern": "email"}]
QUOTED_PRINTABLE = "From: a\nContent-Transfer-Encoding: quoted-printable\n\nMs R=F6e\n"
MAIL = "From: a\nContent-Transfer-Encoding: base64\n\nTXMgSmFuZSBSb2UgcGFpZC4=\n"


def redact(name, content, out=None, **options):
    Path(name).write_text(content, encoding="utf-8")
    macgraph.apply(RULES, name, out=(out := out or f"out-{name}"), redact=True, **options)
    return Path(out).read_text(encoding="utf-8")


def folder(files):
    for name, content in files.items():
        (path := Path("in", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    return "in"


def files_in(name):
    return {str(file.relative_to(name)): file.read_text() for file in Path(name).rglob("*") if file.is_file()}


def test_a_record_keeps_its_shape_and_its_other_values():
    line = (
        '{"id": 7, "messages": [{"role": "user", "content": "I am %s"}, {"role": "assistant", "content": null, '
        '"calls": [{"arguments": "{\\"to\\": \\"%s\\"}"}]}], "sums": [1.10, 1e400, 12345678901234567.89], '
        '"tokens": 12, "empty": [{}, [], ""], "ok": true}\n'
    )
    assert redact("a.jsonl", line % ("Ms Roe", "Roe")) == line % ("[REDACTED]", "[REDACTED]")


def test_a_json_file_of_one_object_stays_one():
    assert json.loads(redact("a.json", '{\n"guest": "Ms Roe"\n}')) == {"guest": "[REDACTED]"}


def test_keys_that_get_one_stand_in_keep_their_values():
    assert json.loads(redact("a.json", '{"Ms Roe": 1, "Mr Poe": 2}')) == {"[REDACTED]": 1, "[REDACTED] (2)": 2}


def test_a_table_needs_no_column_of_text_and_its_header_is_read():
    table = "Guests of May\nroom;Ms Poe;Varnok;zip\n12;a;b;01234\n14;Ms Varnok of room 14;d;1.50\n"
    assert redact("a.csv", table).splitlines() == [
        "Guests of May",
        "room;[REDACTED];[REDACTED] (2);zip",
        "[REDACTED];a;b;01234",
        "[REDACTED];[REDACTED] of room [REDACTED];d;1.50",
    ]


def test_a_broad_rule_leaves_the_names_of_ordinary_fields():
    macgraph.apply([{"pattern": "word+"}], [{"First Name": "Ida", "role": "user"}], out="out.jsonl", redact=True)
    assert read_lines(Path("out.jsonl")) == [{"id": "1", "First Name": "[REDACTED]", "role": "user"}]


def test_a_workbook_s_numbers_are_read_as_they_are_shown():
    book = openpyxl.Workbook()
    book.active.append(["guest", "zip", "phone", "sum"])
    book.active.append(["Ms Roe", 1234, 2125550144, 1234])
    for cell, layout in zip(
        book.active[2][1:], ["00000", r"[<=9999999]###\-####;\(###\)\ ###\-####", "0"], strict=True
    ):
        cell.number_format = layout
    book.save("in.xlsx")
    macgraph.apply(RULES, macgraph.DataFile("in.xlsx", sheet="Sheet"), out="out.xlsx", redact=True)
    assert list(openpyxl.load_workbook("out.xlsx").active.values)[1] == ("[REDACTED]", "01234", "(212) 555-0144", 1234)


def test_a_kept_field_is_neither_read_nor_changed(cli, server, tmp_path):
    record = {"id": "a", "Agent": "Mr Poe", "to": {"name": "Ms Roe"}, "by": {"name": "Ms Loe"}, "text": "Ms Roe"}
    (tmp_path / "in.jsonl").write_text(json.dumps(record))
    (tmp_path / "rules.md").write_text("- Mark people.")
    keep = ["--keep", "agent", "--keep", "by.name", "--keep", "typo"]
    result = cli("apply", "rules.md", "in.jsonl", "--redact", *keep, "--out", "-", "--base-url", server.url)
    assert json.loads(result.out) == record | {"to": {"name": "[REDACTED]"}, "text": "[REDACTED]"}
    assert [call.text for call in server.calls] == ["Ms Roe\n\na\n\nto\n\nname:\n\nMs Roe\n\nby"]
    assert 'No record has a field "typo"' in result.err
    assert cli("apply", "rules.md", "in.jsonl", *keep, "--out", "-").status == 2


def test_several_text_columns_give_spans_in_their_own_offsets(cli, tmp_path):
    (tmp_path / "in.csv").write_text("Subject,Body,Other\nFor Ms Roe,Ask Roe,Mr Poe\n")
    (tmp_path / "rules.json").write_text(json.dumps(RULES))
    cli("apply", "rules.json", "in.csv", "--text-column", "subject", "--text-column", "body", "--out", "out.jsonl")
    [record] = read_lines(tmp_path / "out.jsonl")
    assert [(span["field"], span["start"], span["end"]) for span in record["spans"]] == [
        ("Subject", 4, 10),
        ("Body", 4, 7),
    ]


def test_names_of_files_and_folders_are_redacted_and_stay_distinct():
    files = {"Varnok/a.txt": "Hello", "Varnok/b.md": "Ms Varnok", "Ms_Roe.txt": "One", "Mr-Poe.txt": "Two"}
    macgraph.apply(RULES, folder(files), out="out/", redact=True)
    assert files_in("out") == {
        "[REDACTED]/a.txt": "Hello",
        "[REDACTED]/b.md": "[REDACTED]",
        "[REDACTED].txt": "Two",
        "[REDACTED] (2).txt": "One",
    }
    macgraph.apply(RULES, "in", out="kept/", redact=True, keep=["id"])
    assert files_in("kept").keys() == files.keys()
    macgraph.apply(RULES, [{"id": "ida@example.org", "text": "Hello"}], out="records/", redact=True)
    assert list(files_in("records")) == ["[REDACTED].txt"]


@pytest.mark.parametrize("text", ["id,text\n1,%s\n2,ok\n", "%s O\nB B-PER\nC O\n"])
def test_plain_standard_input_is_never_a_table(text, tmp_path):
    (tmp_path / "rules.json").write_text(json.dumps([{"pattern": "email"}]))
    command = [*COMMAND, "apply", "rules.json", "-", "--redact", "--out", "-"]
    result = subprocess.run(command, input=text % "a@b.org", capture_output=True, text=True, check=True)
    assert result.stdout == text % "[REDACTED]"


def test_what_a_quoted_mail_has_encoded_is_replaced():
    assert redact("a.txt", MAIL).endswith("base64\n\n[REDACTED]\n")
    assert redact("a.txt", "CONTENT-TRANSFER-ENCODING: BASE64\n\nUm9l\n").endswith("\n\n[REDACTED]\n")
    assert redact("a.txt", "Subject: =?utf-8?Q?Ms_Roe?=\n") == "Subject: [REDACTED]\n"


@pytest.mark.parametrize(("name", "content"), [("a.txt", QUOTED_PRINTABLE), ("a.txt", r"{\rtf1 Ms R\'f6e}")])
def test_a_file_that_is_not_plain_text_is_refused(name, content):
    with pytest.raises(macgraph.InputError, match="cannot read"):
        redact(name, content, "out.txt")
    assert not Path("out.txt").exists()


def test_among_other_documents_one_that_cannot_be_read_is_withheld_and_named(monkeypatch):
    monkeypatch.setattr(limits, "LONGEST_TO_REDACT", 100)
    source = folder({"a.txt": QUOTED_PRINTABLE, "b.txt": "Ms Roe", "c.txt": "a " * 60, "d.pdf": "Ms Roe", "e.png": ""})
    result = macgraph.apply(RULES, source, out="out/", redact=True)
    assert [each["id"] for each in result["withheld"]] == ["a.txt", "c.txt", "d.pdf", "e.png"]
    assert files_in("out") == {"b.txt": "[REDACTED]"}


def test_a_file_in_base64_is_not_passed_on():
    picture, letter = base64.b64encode(bytes(range(256))).decode(), base64.encodebytes(b"Dear Ms Roe, " * 9).decode()
    assert redact("a.md", f"![](data:image/png;base64,{picture})\n\n{letter}\nOK") == (
        "![](data:image/png;base64,[REDACTED])\n\n[REDACTED]\n\nOK"
    )


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("title name", "guest-Ms Roe, /u/Mr_Tor_Brenn.pdf", "guest-[X], /u/[X].pdf"),
        ("title name", "https://x.example/?n=Ms%20Jane%20Roe&a=1", "https://x.example/?n=[X]&a=1"),
        ("link", "https://x.example/Ms%20Roe ok", "[X] ok"),
        ('"Mr" capitalised', "Mr. Roe, Mr Velde1", "[X], [X]1"),
        ("number month 4-digit", "3 May 2001-4 June 2002, 5-May-2003", "[X]-[X], [X]"),
        ("4-digit", "1990-1995, B-1234, 1234/05", "[X]-[X], B-1234, 1234/05"),
        ("<9-9-9>", "a,555-010-1234,14 555-010-9999x12", "a,[X],14 [X]x12"),
        ("number", "1,200.50 B-7", "[X] B-7"),
        ('"Ms" capitalised+', "Ms Jane\nRoe paid", "[X] paid"),
        ('"Ms" capitalised+', "Ms Roe\nPhone: 1", "[X]\nPhone: 1"),
        ('"Ms" capitalised+', "Ms Roe\nSales Manager\nSent today", "[X]\nSent today"),
    ],
)
def test_what_is_glued_together_hides_nothing(pattern, text, expected):
    macgraph.apply([{"pattern": pattern, "label": "x"}], [text], out="out.txt", redact=True)
    assert Path("out.txt").read_text().replace("REDACTED", "X") == expected


@pytest.mark.parametrize(
    "content",
    [
        '{"customer": "%s", "total": 9, "items": [{"sku": "x", "text": "Gift for %s"}]}\n',
        '[{"role": "user", "content": "I am %s"}, {"role": "assistant", "content": "Hello %s"}]\n',
    ],
)
def test_an_order_and_a_bare_chat_are_each_one_document(content):
    assert redact("a.json", content % ("Mr Tor Brenn", "Brenn")) == content % ("[REDACTED]", "[REDACTED]")


def test_a_name_that_is_also_a_word_goes_from_notes_fields_and_keys():
    line = '{"id": 1, "text": "%s called. %s to follow up.", "last": "%s", "%s": 3}\n'
    assert redact("a.jsonl", line % ("Ms Rose Green", "Rose", "green", "rose_green")) == line % (("[REDACTED]",) * 4)


def test_a_log_comes_out_as_text():
    assert redact("a.log", "Ms Roe paid.\n") == "[REDACTED] paid.\n"


def test_no_part_of_a_path_is_left_in_a_record():
    assert json.loads(redact("tor.brenn", "Mr Tor Brenn paid.", "out.jsonl"))["id"] == "[REDACTED]"
    files = folder({"brenn/a.txt": "Hi.", "brenn/b.txt": "Mr Tor Brenn paid."})
    macgraph.apply(RULES, files, out="out.jsonl", redact=True)
    assert [record["id"] for record in read_lines(Path("out.jsonl"))] == ["[REDACTED]/a.txt", "[REDACTED]/b.txt"]


def test_a_second_sheet_is_not_dropped():
    book = openpyxl.Workbook()
    for sheet, header in ((book.active, ["text"]), (book.create_sheet("sums"), ["who", "amount"])):
        sheet.append(header)
        sheet.append(["Ms Roe"])
    book.save("a.xlsx")
    with pytest.raises(macgraph.InputError, match="--sheet"):
        macgraph.apply(RULES, "a.xlsx", out="out.csv", redact=True)
