"""Tables and text files as people save them, streaming, and the limits."""

import datetime
import json
import os
import sys
import zipfile
from itertools import count, islice
from pathlib import Path
from types import SimpleNamespace

import openpyxl
import pytest

from macgraph import InputError
from macgraph.documents import limits
from macgraph.documents.data_file import DataFile
from macgraph.labels.dataset import read_dataset
from macgraph.labels.texts import open_texts

ROWS = [("Café, then; home", "trip"), ('He said "no"', "question")]
CLEAN = 'text,label\n"Café, then; home",trip\n"He said ""no""",question\n'
SEMICOLONS = 'text;label\n"Café, then; home";trip\n"He said ""no""";question\n'


def saved(content, name="table.csv"):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def rows(source):
    return [(example.text, example.label) for example in read_dataset(source).examples]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, content in sheets.items():
        sheet = book.create_sheet(title)
        for row in content:
            sheet.append(row)
    book.save("book.xlsx")
    return Path("book.xlsx")


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n,,,\n\n"),
        CLEAN.replace("text,label", " Text ,LABEL"),
        CLEAN.replace(",label", ", label").replace(",trip", ', "trip"'),
        SEMICOLONS,
        "sep=;\n" + SEMICOLONS,
        "Notes\nExported on, 3 May\n\n" + CLEAN,
        CLEAN.replace("trip\n", "trip\ntext,label\n"),
        'text\tlabel\nCafé, then; home\ttrip\nHe said "no"\tquestion\n',
        CLEAN.replace("text,label", "message,folder"),
    ],
    ids=count(),
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(content):
    assert rows(saved(content)) == ROWS
    assert [example.text for example in open_texts(saved(content))] == [text for text, _ in ROWS]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,label\nOne, two,trip\n", "line 2: 3 cells under a header of 2"),
        ('text,label\na,b\n"Open,trip\nc,d\n', "line 3: a cell's quotation marks"),
        ("Hello,trip\nWhy,question\n", 'line 1: no column is headed "text"'),
        ("text,Text,label\na,b,c\n", 'two columns are headed "text"'),
        ("body,message,label\na,b,c\n", "--text-column"),
        ("text,label\né,a\n".encode() + b"\xe9,b\n", "line 3: these bytes are not text"),
        ("text,label\n", "no records"),
        (b"\xd0\xcf\x11\xe0\xa1", "save it as docx or xlsx"),
        (b"PK\x03\x04 cut short", "damaged Office or zip file"),
    ],
    ids=count(),
)
def test_an_unclear_table_is_refused_with_the_cause(content, message):
    with pytest.raises(InputError, match=message):
        read_dataset(saved(content))


@pytest.mark.parametrize("title", ["Notes,,\n", "Note,exported today,\n,,\n"])
def test_a_title_that_could_name_a_column_is_not_the_header(title):
    assert [e.text for e in open_texts(saved(title + "name,comment,day\nKim,Call back,3\n"))] == ["Call back"]


def test_a_row_that_could_name_a_column_is_not_the_header():
    assert [e.text for e in open_texts(saved(",comment\n0,note\n1,Call back\n"))] == ["note", "Call back"]


@pytest.mark.parametrize("nested", [{"messages": [{"role": "user", "content": "Hi"}]}, {"data": {"from": "web"}}])
def test_the_named_text_is_read_whatever_stands_beside_it(nested):
    path = saved(json.dumps({"summary": "Kim rang"} | nested), "calls.jsonl")
    assert [example.text for example in open_texts(DataFile(path, text_column="summary"))] == ["Kim rang"]


def test_a_data_frame_s_missing_value_is_none():
    frame = SimpleNamespace(columns=["text", "n"], to_dict=lambda _: [{"text": "Kim", "n": float("nan")}])
    assert [example.source for example in open_texts(frame)] == [{"text": "Kim", "n": None}]


def test_overrides_are_heeded_and_checked():
    path = saved("text,label\nПривет,a\n".encode("cp1251"))
    assert rows(DataFile(path, encoding="cp1251")) == [("Привет", "a")]
    for wrong in ("encoding", "format", "offsets", "text_column", "answer_column"):
        with pytest.raises(InputError, match='"rot13"'):
            read_dataset(DataFile(path, **{wrong: "rot13"}))


def test_a_tsv_may_have_no_quoting():
    assert rows(saved('text\tlabel\n"Hi" she said\ta\n')) == [('"Hi" she said', "a")]


def test_spans_in_a_cell_are_json_or_as_a_data_frame_writes_them():
    dataset = read_dataset(saved(""",text,spans\n0,Kim,"[[0, 3]]"\n1,Lee,"[{'start': 0, 'end': 3}]"\n2,No,\n"""))
    assert [[(s.start, s.end) for s in example.spans] for example in dataset.examples] == [[(0, 3)], [(0, 3)], []]


def test_a_workbook_s_sheet_is_found_or_asked_for():
    table = [["Trips"], [], ["Text", "Label"], *ROWS]
    path = workbook(About=[["Made in May"]], Data=table)
    assert (rows(path), len(read_dataset(path).warnings)) == (ROWS, 2)
    path = workbook(Old=table[:4], New=table)
    with pytest.raises(InputError, match='--sheet one of "Old", "New"'):
        read_dataset(path)
    assert rows(DataFile(path, sheet="new")) == ROWS


def test_documents_keep_their_whole_row():
    stream = open_texts(
        workbook(Data=[["When", "Body", "n"], [datetime.date(2020, 5, 3), 42, None], [None, None, 1.5]])
    )
    assert (stream.records.format, stream.text_keys, stream.records.columns) == (
        "xlsx",
        ["body"],
        ["When", "Body", "n"],
    )
    assert [(e.text, list(e.source.values())) for e in stream] == [("42", ["2020-05-03", 42, ""]), ("", ["", "", 1.5])]


def test_a_file_is_read_only_as_far_as_it_is_asked_for():
    lines = "".join(json.dumps({"n": n, "Text" if n else "text": "word " * 200}) + "\n" for n in range(2000))
    stream = open_texts(saved(lines + "broken\n", "many.jsonl"))
    assert [len(example.text) for example in islice(stream, 2)] == [1000, 1000]
    assert 0 < stream.records.share_read() < 0.2
    with pytest.raises(InputError, match="line 2001: not valid JSON"):
        list(stream)


def test_python_values_are_streamed_and_a_lone_record_is_refused():
    assert [example.text for example in islice(open_texts(map(str, count())), 2)] == ["0", "1"]
    with pytest.raises(InputError, match="a list of records"):
        open_texts({"text": "Kim"})


@pytest.mark.parametrize(
    ("content", "form", "texts"),
    [
        (b'{"text": "Kim"}\n{"text": "Lee"}', "jsonl", ["Kim", "Lee"]),
        ("id;text\n1;Zoë\n".encode("cp1252"), "text", ["id;text\n1;Zoë\n"]),
        (b"Note, to self\nCall Kim, soon\n", "text", ["Note, to self\nCall Kim, soon\n"]),
        (b"[Draft] Call Kim", "text", ["[Draft] Call Kim"]),
    ],
)
def test_standard_input_is_known_by_its_content(monkeypatch, content, form, texts):
    reading_end, writing_end = os.pipe()
    os.write(writing_end, content)
    os.close(writing_end)
    with os.fdopen(reading_end) as pipe:
        monkeypatch.setattr(sys, "stdin", pipe)
        stream = open_texts("-")
        assert (stream.records.format, [example.text for example in stream], stream.records.share_read()) == (
            form,
            texts,
            None,
        )


def test_a_folder_gives_its_text_files_in_order():
    for name in ("b.txt", "a.TXT", "sub/c.md", "scan.pdf", ".hidden.txt"):
        saved("" if name == "b.txt" else "text,label\r\nKim,a", f"mail/{name}")
    stream = open_texts("mail")
    assert [(e.id, len(e.text)) for e in stream] == [("a.TXT", 17), ("b.txt", 0), ("sub/c.md", 17)]
    assert (stream.records.share_read(), "scan.pdf" in stream.reading.warnings()[0]) == (1, True)


def test_a_cell_may_be_longer_than_the_csv_module_s_own_limit():
    assert rows(saved(f'text,label\n"{"word " * 40_000}",a\n')) == [("word " * 40_000, "a")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"text": "' + "a" * 100_000 + '"}', "line 1: over 70,000 characters"),
        ("a " * 50_000, "over 70,000 characters; split it"),
        (json.dumps([{"text": "a"}] * 10_000), "save it as JSON Lines"),
        ('{"text": "a", "more": ' + "[" * 100 + "]" * 100 + "}", "nested too deeply"),
    ],
    ids=count(),
)
def test_input_past_a_limit_is_refused(monkeypatch, content, message):
    monkeypatch.setattr(limits, "LONGEST_RECORD", 70_000)
    monkeypatch.setattr(limits, "LONGEST_JSON", 70_000)
    with pytest.raises(InputError, match=message):
        list(open_texts(saved(content, "big")))


def test_a_workbook_that_unpacks_to_far_more_than_its_size_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "LONGEST_RECORD", 70_000)
    with zipfile.ZipFile(path := workbook(Data=[["text"], ["a"]]), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * 5_000_000)
    with pytest.raises(InputError, match="unpacks to"):
        open_texts(path)


def test_a_word_document_has_no_labels_to_read():
    with zipfile.ZipFile("letter.docx", "w") as archive:
        archive.writestr("word/document.xml", "")
    with pytest.raises(InputError, match="a document with no labels"):
        read_dataset("letter.docx")
