"""The forms that `apply` writes."""

import csv
import json
import subprocess
from pathlib import Path

import openpyxl
import pytest
from samples import COMMAND, letters, read_json, read_lines
from scripted import Say

import macgraph
from macgraph.documents.records import writing as tables

RULES = [{"pattern": '"Ms" capitalised'}]
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "＝1"]


@pytest.fixture
def rules(tmp_path):
    (path := tmp_path / "rules.json").write_text(json.dumps(RULES))
    return path


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "notes/old").mkdir(parents=True)
    (tmp_path / "notes/a.txt").write_bytes(b"Dear Ms Zqaad\r\nThanks\r\n")
    (tmp_path / "notes/old/b.md").write_text("Ms Poe agrees.")
    return tmp_path / "notes"


def rows_in(name, delimiter=","):
    with Path(name).open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter=delimiter))


def cells_in(name):
    return [list(row) for row in openpyxl.load_workbook(name).active.iter_rows()]


def files_in(name):
    return {str(f.relative_to(name)): f.read_bytes() for f in Path(name).rglob("*") if f.is_file()}


def test_a_table_keeps_its_columns_their_order_and_its_delimiter(cli, rules, tmp_path):
    (tmp_path / "in.csv").write_text('Desk;Note;Sum\n007;"Ms Roe said:\n""no""; twice";-5,20\n8;Nobody came;3\n')
    assert cli("apply", rules, "in.csv", "--text-column", "Note", "--redact", "--out", "out.csv").status == 0
    assert rows_in("out.csv", ";") == [
        ["Desk", "Note", "Sum"],
        ["007", '[REDACTED] said:\n"no"; twice', "-5,20"],
        ["8", "Nobody came", "3"],
    ]


def test_a_table_gets_the_fields_that_only_later_records_have():
    records = [{"id": "a", "text": "Ms Roe"}, {"id": "b", "text": "Nobody", "tags": ["x"]}]
    macgraph.apply(RULES, records, out="out.tsv")
    header, first, second = rows_in("out.tsv", "\t")
    assert (header, second) == (["id", "text", "spans", "tags"], ["b", "Nobody", "[]", '["x"]'])
    assert (json.loads(first[2])[0]["end"], first[3]) == (6, "")


def test_a_table_s_rows_get_ids_when_they_become_records(tmp_path):
    (tmp_path / "in.csv").write_text("text\nHello\n")
    macgraph.apply(RULES, "in.csv", out="out.jsonl", redact=True)
    assert read_lines(tmp_path / "out.jsonl") == [{"id": "1", "text": "Hello"}]


def test_a_json_file_holds_one_list():
    macgraph.apply(RULES, letters(3), out="out.json")
    assert [record["id"] for record in read_json(Path("out.json"))] == ["letter-0", "letter-1", "letter-2"]


def test_no_text_in_a_csv_file_or_a_workbook_is_a_formula():
    records = [{"id": "a", "text": formula, "=head": "#N/A"} for formula in FORMULAS]
    macgraph.apply(RULES, records, out="out.csv", redact=True)
    assert rows_in("out.csv") == [["id", "text", "'=head"], *(["a", f"'{formula}", "#N/A"] for formula in FORMULAS)]
    macgraph.apply(RULES, records, out="out.xlsx", redact=True)
    assert [row[1].value for row in cells_in("out.xlsx")[1:]] == FORMULAS
    assert {cell.data_type for row in cells_in("out.xlsx") for cell in row} == {"s"}


def test_a_workbook_keeps_numbers_and_escapes_what_xml_cannot_hold():
    macgraph.apply(RULES, [{"id": 1, "text": "a\x0cb", "sum": 2.5, "card": 10**16 + 1}], out="a.xlsx", redact=True)
    assert [cell.value for cell in cells_in("a.xlsx")[1]] == [1, "a_x000C_b", 2.5, "10000000000000001"]
    macgraph.apply(RULES, "a.xlsx", out="b.xlsx")
    assert [cell.value for cell in cells_in("b.xlsx")[0]] == ["id", "text", "sum", "card", "spans"]


@pytest.mark.parametrize(("texts", "limit"), [(["a " * 16_384], "32,767 characters"), (["a", "b", "c"], "3 rows")])
def test_what_a_workbook_cannot_hold_is_refused_and_not_cut(monkeypatch, texts, limit):
    monkeypatch.setattr(tables, "XLSX_ROWS", 3)
    with pytest.raises(macgraph.InputError, match=limit):
        macgraph.apply(RULES, [{"text": text} for text in texts], out="out.xlsx")
    assert not Path("out.xlsx").exists()


def test_text_files_come_out_as_text_files(notes):
    macgraph.apply(RULES, notes, out="clean", redact=True)
    assert files_in("clean") == {"a.txt": b"Dear [REDACTED]\r\nThanks\r\n", "old/b.md": b"[REDACTED] agrees."}
    macgraph.apply(RULES, notes / "old/b.md", out="b.txt", redact=True)
    assert Path("b.txt").read_text() == "[REDACTED] agrees."


def test_an_id_cannot_lead_out_of_the_folder_or_overwrite_another():
    macgraph.apply(RULES, [{"id": "../up", "text": "Hello"}], out="clean/", redact=True)
    assert files_in(".") == {"clean/..%2Fup.txt": b"Hello"}
    with pytest.raises(macgraph.InputError, match="its own id"):
        macgraph.apply(RULES, [{"id": "a", "text": "One"}, {"id": "a", "text": "Two"}], out="twice/", redact=True)


def test_a_folder_that_lacks_a_document_is_completed_but_other_files_in_it_are_not_lost(server, notes, tmp_path):
    def attempt():
        return macgraph.apply(["Mark people."], notes, out="clean", redact=True, base_url=server.url)

    server.script = lambda call: Say("", "content_filter") if "Zqaad" in call.text else None
    assert ([each["id"] for each in attempt()["withheld"]], list(files_in("clean"))) == (["a.txt"], ["old/b.md"])
    server.script = lambda call: None
    (mine := tmp_path / "clean/mine.txt").write_text("Keep me")
    with pytest.raises(macgraph.InputError, match="would be lost"):
        attempt()
    mine.unlink()
    assert (attempt()["written"], len(files_in("clean")), len(server.calls)) == (2, 2, 3)


@pytest.mark.parametrize(
    ("out", "redact", "message"),
    [
        ("notes/clean", True, "is inside"),
        (".", True, "also an input"),
        ("taken", True, "not an empty folder"),
        ("all.txt", True, "holds one document"),
        ("clean", False, "no place for answers"),
        ("out.pdf", True, "does not write"),
    ],
)
def test_an_output_that_cannot_work_is_refused(notes, tmp_path, out, redact, message):
    (tmp_path / "taken/by").mkdir(parents=True)
    with pytest.raises(macgraph.InputError, match=message):
        macgraph.apply(RULES, notes, out=out, redact=redact)
    assert not Path(out).is_file()


def test_it_works_in_a_pipe(rules):
    command = [*COMMAND, "apply", rules, "-", "--redact", "--out", "-"]
    result = subprocess.run(command, input="Für Ms Roe\n".encode(), capture_output=True, check=True)
    assert result.stdout.decode() == "Für [REDACTED]\n"


def test_standard_output_holds_only_the_records(cli, rules, data, tmp_path):
    cli("apply", rules, data, "--out", "out.jsonl")
    printed = cli("apply", rules, data, "--out", "-").out
    assert list(map(json.loads, printed.splitlines())) == read_lines(tmp_path / "out.jsonl")
