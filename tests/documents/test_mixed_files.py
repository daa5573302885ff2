import datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from made_files import docx, mail, paragraph, pdf, saved, unzip
from samples import read_lines

import macgraph
from macgraph.documents.records import parquet
from macgraph.learning.guidelines import read_text_options

pytestmark = pytest.mark.quick


def test_html_is_redacted_in_text_attributes_comments_and_scripts(redact_file):
    page = (
        '<!doctype html><meta charset="windows-1252"><title>Vance</title><!-- by Vance -->'
        '<p>Ms <i>Ott</i>ilie Vance &amp; café &lt;b&gt;<img alt="Vance" src="data:image/png;base64,aGVsbG8hAAECAw==">'
        '<a href="mailto:ov%40example.org">mail</a><script>who = "Vance"</script></html><p>Vance again'
    )
    written = redact_file("a.html", page.encode("cp1252"))[0].read_text(encoding="utf-8")
    assert not [word for word in ("Vance", "Ott", "example.org", "aGVsbG8", "1252") if word in written]
    assert "[REDACTED]<i></i> &amp; café &lt;b&gt;" in written
    assert "[REDACTED] again" in written


def test_html_is_also_read_with_its_inline_elements_apart_and_loses_its_authors():
    page = '<meta name="Author" content="Ilse Brandt"><!--<o:LastAuthor>Tam Okoro</o:LastAuthor>-->'
    Path("a.html").write_text(page + "<span>Card</span><span>4111 1111 1111 1111</span><span>12/26</span>")
    macgraph.apply("builtin:identifiers", "a.html", out="b.html", redact=True)
    assert not [word for word in ("4111", "Brandt", "Okoro") if word in Path("b.html").read_text()]


def test_parquet_keeps_its_types_but_where_a_stand_in_needs_text(monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 1)
    columns = {
        "note": ["Hello.", "Write to kim@example.org"],
        "card": [7, 4111111111111111],
        "nights": pa.array([1, None], pa.int8()),
        "on": [datetime.date(2020, 1, 2)] * 2,
        "sum": [Decimal("1.50")] * 2,
        "more": [{"to": ["x"]}, {"to": ["kim@example.org"]}],
        "photo": [b"\xff\xd8", b"kim@example.org"],
    }
    pq.write_table(table := pa.table(columns), "a.parquet")
    result = macgraph.apply("builtin:identifiers", "a.parquet", out="b.parquet", redact=True)
    clean = pq.read_table("b.parquet")
    changed = {"note": ["Hello.", "Write to [REDACTED]"], "card": ["7", "[REDACTED]"], "photo": [None, b"[REDACTED]"]}
    assert clean.to_pydict() == table.to_pydict() | changed | {"more": [{"to": ["x"]}, {"to": ["[REDACTED]"]}]}
    assert clean.schema.field("nights").type == pa.int8()
    assert 'column "photo"' in result["warnings"][0]


def test_a_private_name_of_a_parquet_column_or_field_leaves_the_schema():
    pq.write_table(pa.table({"kim@example.org": [1], "by": [{"lee@example.org": 2}]}), "a.parquet")
    macgraph.apply("builtin:identifiers", "a.parquet", out="b.parquet", redact=True)
    assert pq.read_table("b.parquet").to_pylist() == [{"[REDACTED]": 1, "by": '{"[REDACTED]": 2}'}]


@pytest.fixture
def folder():
    files = {
        "letter.docx": docx(paragraph("Ms Vance paid.") + paragraph("Thanks.")),
        "Ms Roe.pdf": saved(pdf("Ms Roe paid.")),
        "inbox/1": bytes(mail("Mr Okoro paid.")),
        "note.txt": b"Mr Brandt paid.",
        "list.json": b'{"who": "Mr Lee", "n": 1.10}',
        "photo.jpg": b"\xff\xd8\xff",
    }
    Path("files/inbox").mkdir(parents=True)
    for name, content in files.items():
        Path("files", name).write_bytes(content)
    return "files"


def test_a_mixed_folder_comes_out_in_its_own_formats(cli, people, folder):
    done = cli("apply", people, folder, "--redact", "--out", "clean/")
    assert done.status == 1
    assert "Withheld photo.jpg: it is a picture; save it as a PDF, which is read as a scan." in done.err
    names = sorted(path.relative_to("clean").as_posix() for path in Path("clean").rglob("*") if path.is_file())
    assert names == ["[REDACTED].pdf", "inbox/1", "letter.docx", "list.json", "note.txt"]
    assert "[REDACTED] paid." in unzip("clean/letter.docx")["word/document.xml"]
    assert Path("clean/list.json").read_text() == '{"who": "[REDACTED]", "n": 1.10}\n'


def test_documents_are_read_for_labelling(people, folder):
    result = macgraph.apply(people, folder, out="marked.jsonl")
    records = {record["id"]: record for record in read_lines(Path("marked.jsonl"))}
    assert records["letter.docx"]["text"] == "Ms Vance paid.\n\nThanks."
    assert [span["text"] for span in records["Ms Roe.pdf"]["spans"]] == ["Ms Roe"]
    assert result["warnings"] == ["2 file(s) are not text files or documents, and were skipped (first: list.json)."]


def test_a_policy_can_be_a_word_file(folder):
    assert read_text_options({"policy": "files/letter.docx"}) == {"policy": "Ms Vance paid.\n\nThanks."}


def test_a_document_can_be_redacted_to_its_text_but_not_to_another_format(cli, people, folder):
    assert cli("apply", people, "files/letter.docx", "--redact", "--out", "-").out == "[REDACTED] paid.\n\nThanks."
    refused = cli("apply", people, "files/letter.docx", "--redact", "--out", "a.pdf")
    assert (refused.status, "end --out in .docx or .txt" in refused.err) == (2, True)
