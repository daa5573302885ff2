"""What is not marked comes out as it went in, alone and in a folder."""

import io
import json
import mailbox
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import openpyxl
import pyarrow.parquet as pq
import pytest
from made_files import docx, mail, paragraph, xlsx
from PIL import Image
from samples import letters, read_lines, spanning

import macgraph
from macgraph.documents import limits
from macgraph.graph.apply import applying_graph

pytestmark = pytest.mark.quick

BUILT_IN = "builtin:identifiers"


@pytest.fixture(params=["alone", "in a folder"])
def redact(request):
    def redacting(name, content):
        (file := Path("in", name)).parent.mkdir(exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        given, out = (file, Path(name)) if request.param == "alone" else ("in", Path("out", name))
        result = macgraph.apply(BUILT_IN, given, out=name if request.param == "alone" else "out/", redact=True)
        assert result["withheld"] == []
        return out.read_bytes().decode()

    return redacting


@pytest.mark.parametrize(
    "table",
    [
        "Staff list\n\nname,ssn\nAnn,<536228741>\n\nTotals\nregion,revenue,growth\nWest,2125550187,-3.5%\n",
        "\ufeffname;ssn;note\r\nZoë;<536228741>;+5\r\nBo\r\n",
        "sep=;\r\nssn;ssn;;x\r\n<536228741>;<536228742>;;-\r\n",
        "<kim@example.org>,12\n<lee@example.org>,14\n",
        "Prepared for,<kim@example.org>\nname,city,password\nAnn,Rome,<tulipgarden>\nname,city,password\n",
        'note,n\n"Two\nlines, to <kim@example.org>",1.50\n',
    ],
)
def test_a_table_changes_only_where_it_is_marked(redact, table):
    parts = table.replace(">", "<").split("<")
    assert redact("a.csv", "".join(parts)) == "".join("[REDACTED]" if at % 2 else part for at, part in enumerate(parts))


@pytest.mark.parametrize(
    "record",
    [
        {"person": {"ssn": {"value": "<>", "verified": True}}},
        {"fields": [{"name": "ssn", "value": "<>"}, {"name": "revenue", "value": "2125550187"}]},
        {"answers": [{"question": "What is your social security number?", "answer": "<>"}]},
        {"pairs": [["ssn", "<>"], ["city", "Rome"]]},
        {"key": "ssn", "value": "<>"},
        {"text": "hi", "ssn": ["<>"], "tokens": {"in": 5, "out": 7}, "annotations": {"owner": "desk"}},
    ],
)
def test_a_value_is_known_by_any_name_above_or_beside_it(redact, record):
    line = json.dumps({"id": "a"} | record) + "\n"
    assert redact("a.jsonl", line.replace("<>", "536228741")) == line.replace("<>", "[REDACTED]")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '["To <>", "b"]'),
        ("a.json", '"To <>"'),
        ("a.json", '[["<>", 1], ["b", 2]]'),
        ("a.json", '{"data": [{"id": 1, "text": "<>"}, {"id": 2, "text": "b"}]}'),
        ("a.json", '{"mail": "<>", "note": "%s"}' % ("a b " * 20_000)),
        ("a.jsonl", '["<>", 1]'),
        ("a.jsonl", '{"id": 1, "completions": [{"started_at": 1, "text": "<>"}]}'),
    ],
    ids=lambda value: value[:20],
)
def test_any_json_keeps_its_shape(redact, name, content):
    written = redact(name, content.replace("<>", "kim@example.org"))
    assert json.loads(written) == json.loads(content.replace("<>", "[REDACTED]"))


@pytest.mark.parametrize(
    "record",
    [
        {"text": "kim@example.org", "completions": [{"result": [{"value": {"start": 0, "end": 3, "text": "kim"}}]}]},
        {"text": "kim@example.org", "annotations": {"first": {"start_offset": 0, "text": "kim"}}},
        {"version": 1, "data": [{"text": "kim@example.org", "spans": [{"start": 0, "end": 3, "text": "kim"}]}]},
    ],
)
def test_no_annotation_quotes_a_piece_of_a_value(redact, record):
    assert "kim" not in redact("a.json", json.dumps(record))


@pytest.mark.parametrize(("name", "gap"), [("train", " "), ("train.bio", " "), ("train.tsv", "\t")])
def test_tagged_tokens_give_a_record_for_each_sentence(name, gap):
    Path(name).write_text("-DOCSTART- O\n\nCall O\n212 B-TEL\n555 I-TEL\n0187 I-TEL\n\nBye O\n".replace(" ", gap))
    macgraph.apply(BUILT_IN, name, out="b.jsonl", redact=True)
    assert read_lines(Path("b.jsonl")) == [{"id": "1", "text": "Call [REDACTED]"}, {"id": "2", "text": "Bye"}]


@pytest.mark.parametrize("name", ["a.txt", "a.conll", "a.tsv"])
@pytest.mark.parametrize(
    ("tagged", "left"),
    [
        ("Call O\n212 B-TEL\n555 I-TEL\n0187 I-TEL\n. O\n", "Call O\n[REDACTED] B-TEL\n_ I-TEL\n_ I-TEL\n. O\n"),
        ("token\ttag\r\n212\tO\r\n555\tO\r\n0187\tO\r\n", "token\ttag\r\n[REDACTED]\tO\r\n_\tO\r\n_\tO\r\n"),
        ("To O\nkim O\n@ O\nexample O\n. O\norg O\n. O\n", "To O\n[REDACTED] O\n_ O\n_ O\n_ O\n_ O\n. O\n"),
        ("word,tag\n212,B-TEL\n555,I-TEL\n0187,I-TEL\n", "word,tag\n[REDACTED],B-TEL\n_,I-TEL\n_,I-TEL\n"),
        ("To O\n212 TEL\n555 TEL\n0187 TEL\n", "To O\n[REDACTED] _\n_ _\n_ TEL\n"),
        ("Call|O 212|B-TEL 555|I-TEL 0187|I-TEL\n", "Call|O [REDACTED]|B-TEL _|I-TEL _|I-TEL\n"),
        (
            "# text = Call 212 555 0187\n1 Call VB O\n2 212 CD B-T\n3 555 CD I-T\n4 0187 CD I-T\n",
            "# text = Call [REDACTED]\n1 Call VB O\n2 [REDACTED] _ B-T\n3 _ _ I-T\n4 _ CD I-T\n",
        ),
        ("Call call O\n212 212 O\n555 555 O\n0187 0187 O\n", "Call call O\n[REDACTED] _ O\n_ _ O\n_ _ O\n"),
    ],
)
def test_a_value_is_found_across_tagged_tokens_which_keep_their_tags(redact, name, tagged, left):
    assert redact(name, tagged) == macgraph.load(BUILT_IN).redact(tagged) == left


def test_a_name_in_tagged_tokens_does_not_take_the_tags_with_it(people):
    tagged = "Ms B-PER\nVarnok I-PER\n\nAsk O\nVarnok B-PER\n"
    assert macgraph.load(people).redact(tagged) == "[REDACTED] B-PER\n_ I-PER\n\nAsk O\n[REDACTED] B-PER\n"


@pytest.mark.parametrize("word", ["I", "O", "E-Mail", "B-Team"])
def test_prose_with_what_may_be_a_tag_is_read_as_it_stands(word):
    text = f"So {word} rang {{0}}\nand {word} tried {{0}}"
    assert macgraph.load(BUILT_IN).redact(text.format("212 555 0187")) == text.format("[REDACTED]")


def test_a_table_of_blood_groups_is_no_sentence(redact):
    table = "name\tgroup\tssn\nAnn\tO\t{0}\nBo\tO\t{0}\nCy\tO\t{0}\nDi\tO\t{0}\n"
    assert redact("a.txt", table.format(536228741)) == table.format("[REDACTED]")


def test_of_an_annotation_tool_s_own_files_only_the_texts_are_written():
    spacy = pytest.importorskip("spacy")
    spacy.tokens.DocBin(docs=[spacy.blank("xx")("To kim@example.org")]).to_disk("a.spacy")
    Path("a.txt").write_text("To kim@example.org")
    Path("a.ann").write_text("T1\tMAIL 3 18\tkim@example.org\n")
    for name in ("a.spacy", "a.ann"):
        macgraph.apply(BUILT_IN, name, out="b.txt", redact=True)
        assert Path("b.txt").read_text() == "To [REDACTED]"


@pytest.mark.parametrize(("name", "content"), [("a.csv", "mail,n\n{},2\n"), ("a.json", '{{"mail": "{}", "n": 2}}')])
def test_a_folder_s_data_files_have_text(name, content):
    Path("in").mkdir()
    Path("in", name).write_text(content.format("kim@example.org"))
    macgraph.apply(BUILT_IN, "in", out="b.jsonl", redact=True)
    assert json.loads(Path("b.jsonl").read_text())["text"].split() == ["mail", "[REDACTED]", "n", "2"]


@pytest.mark.parametrize("name", ["a.log", "a.csv"])
def test_a_folder_s_files_are_read_in_the_encoding_given(name):
    Path("in").mkdir()
    Path("in", name).write_text("Zoë\n", "cp437")
    macgraph.apply(BUILT_IN, macgraph.DataFile("in", encoding="cp437"), out="out/", redact=True)
    assert Path("out", name).read_text() == "Zoë\n"


@pytest.mark.parametrize("text_column", [None, "text"])
def test_a_nested_text_alone_goes_into_a_text_file(text_column):
    Path("a.json").write_text('[{"id": 1, "data": {"text": "To kim@example.org"}, "project": 7}]')
    macgraph.apply(BUILT_IN, macgraph.DataFile("a.json", text_column=text_column), out="b.txt", redact=True)
    assert Path("b.txt").read_text() == "To [REDACTED]"


def test_a_header_that_no_row_was_read_with_is_not_written(capsys):
    Path("a.csv").write_text("kim@example.org,n\n{\\rtf1 a},2\n")
    assert len(macgraph.apply(BUILT_IN, "a.csv", out="-", redact=True)["withheld"]) == 1
    assert capsys.readouterr().out == ""


def test_a_title_is_not_counted_as_a_reused_document():
    Path("a.csv").write_text("Staff\n\nid,text\n1,a\n2,{\\rtf1 a}\n")
    assert [macgraph.apply(BUILT_IN, "a.csv", out="b.csv", redact=True)["reused"] for _ in range(2)] == [0, 1]


def test_a_sheet_s_rows_are_equally_wide_as_csv():
    Path("a.xlsx").write_bytes(xlsx([["mail", "n"], ["kim@example.org"]]))
    macgraph.apply(BUILT_IN, "a.xlsx", out="b.csv", redact=True)
    assert Path("b.csv").read_text() == "mail,n\n[REDACTED],\n"


def test_numbered_columns_and_deep_lists_can_be_written():
    deep = json.loads("[" * 90 + "]" * 90)
    macgraph.apply(BUILT_IN, [{0: "kim@example.org", 1: deep}], out="b.parquet", redact=True)
    assert pq.read_table("b.parquet").to_pylist() == [{"id": "1", "0": "[REDACTED]", "1": json.dumps(deep)}]


@pytest.mark.parametrize("key", ["title", "kind"])
def test_a_pair_reads_the_same_as_a_record_and_as_text(redact, key):
    line = json.dumps({"id": "a", "fields": [{key: "ssn", "value": "536228741"}]}) + "\n"
    assert redact("a.jsonl", line) == macgraph.load(BUILT_IN).redact(line) == line.replace("536228741", "[REDACTED]")


def test_a_file_of_settings_is_text(redact):
    assert redact("app.yaml", "owner: kim@example.org\n") == "owner: [REDACTED]\n"


def zipped(*names):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, "x")
    return packed.getvalue()


def picture(kind):
    Image.new("L", (8, 8)).save(saved := io.BytesIO(), kind)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pptx", zipped("ppt/presentation.xml"), "PowerPoint"),
        ("a.odt", zipped("mimetype", "content.xml"), "OpenDocument"),
        ("a.zip", zipped("a.txt"), "zip archive"),
        *((f"a.{kind}", picture(kind), "a picture") for kind in ("png", "jpeg", "gif", "tiff", "bmp", "webp")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_not_read_is_refused_with_its_cause(name, content, cause):
    Path(name).write_bytes(content)
    with pytest.raises(macgraph.InputError, match=cause):
        macgraph.apply(BUILT_IN, name, out=f"out-{name}", redact=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("> Ilse Varnok <\n> iv@example.org> wrote", "> [REDACTED] <\n> [REDACTED]> wrote"),
        ("Ask Ilse Varnok <iv@example.org>. Ilse knows.", "Ask [REDACTED] <[REDACTED]>. [REDACTED] knows."),
        ('> From: "Varnok, Ilse" <iv@example.org>\nIlse Varnok', '> From: "[REDACTED]" <[REDACTED]>\n[REDACTED]'),
        ("To: ilse varnok <iv@example.org>", "To: [REDACTED] <[REDACTED]>"),
        ("On Monday, Piet van der Holm <p@example.org> wrote:", "On Monday, [REDACTED] <[REDACTED]> wrote:"),
        ("iv@example.org (Ilse Varnok)", "[REDACTED] ([REDACTED])"),
        ("Billing <b@example.org>: Billing is due.", "Billing <[REDACTED]>: Billing is due."),
        ("Customer Support <help@example.org>", "Customer Support <[REDACTED]>"),
        ("It is in Leeds. Piet Holm <p@example.org> is there.", "It is in Leeds. [REDACTED] <[REDACTED]> is there."),
        ("Ilse M. Varnok, PhD <iv@example.org>", "[REDACTED], PhD <[REDACTED]>"),
        ("Ilse Varnok (Sales) <iv@example.org>", "[REDACTED] (Sales) <[REDACTED]>"),
        ("Ilse Varnok via Docs <iv@example.org>", "[REDACTED] via Docs <[REDACTED]>"),
        ("Bcc: <a@example.org>; Holm, Piet <p@example.org>", "Bcc: <[REDACTED]>; [REDACTED] <[REDACTED]>"),
        ("It was Bob <bob@example.org>.", "It was [REDACTED] <[REDACTED]>."),
        ("[Ilse Varnok](mailto:iv@example.org)", "[[REDACTED]](mailto:[REDACTED])"),
        ("From: the clerk on duty (iv@example.org)", "From: the clerk on duty ([REDACTED])"),
        ("Per E-Mail (iv@example.org)", "Per E-Mail ([REDACTED])"),
        ("iv@example.org (Primary Address)", "[REDACTED] (Primary Address)"),
        ("Bob <rk@example.org> wrote. Ask Bob.", "[REDACTED] <[REDACTED]> wrote. Ask [REDACTED]."),
        ('<a href="mailto:iv@example.org">Ilse Varnok</a>', '<a href="mailto:[REDACTED]">[REDACTED]</a>'),
        ('<a href="mailto:iv@example.org">Contact Us</a>', '<a href="mailto:[REDACTED]">Contact Us</a>'),
        ("Write to us (desk@example.org).", "Write to us ([REDACTED])."),
    ],
)
def test_a_name_beside_a_marked_address_goes_with_it(text, expected):
    assert macgraph.load(BUILT_IN).redact(text) == expected


def test_a_name_stays_beside_an_address_that_stays():
    text = "Ilse Varnok <iv@example.org>"
    assert macgraph.load(BUILT_IN, never=["iv@example.org"]).redact(text) == text


def test_an_author_goes_from_a_file_s_text_too():
    Path("a.docx").write_bytes(
        docx(paragraph("Ilse Varnok signed."), {"docProps/core.xml": "<a><creator>Ilse Varnok</creator></a>"})
    )
    macgraph.apply(BUILT_IN, "a.docx", out="a.txt", redact=True)
    assert Path("a.txt").read_text() == "[REDACTED] signed."


def test_a_mailbox_is_read_in_volumes_and_written_as_one(redact, monkeypatch):
    monkeypatch.setattr(limits, "VOLUME_CHARACTERS", 200)
    monkeypatch.setattr(limits, "LONGEST_TO_REDACT", 1000)
    messages = (bytes(mail(f"Note {n} for kim@example.org.")) for n in range(30))
    Path("read.mbox").write_text(
        redact("a.mbox", b"".join(b"From a Mon Jan  4 10:00:00 2027\n" + m + b"\n" for m in messages))
    )
    assert [each.get_payload().strip() for each in mailbox.mbox("read.mbox")] == [
        f"Note {n} for [REDACTED]." for n in range(30)
    ]


def large_mailbox(*middle):
    first = mail("Ask Varnok about billing.", From="Billing <billing@example.org>")
    last = mail("Regards", From="Ilse Varnok <iv@example.org>")
    messages = [first, *(mail(f"Note {n} on billing.") for n in range(10)), *middle, last, mail("Thank Varnok.")]
    return b"".join(b"From a Mon Jan  4 10:00:00 2027\n" + bytes(each) + b"\n" for each in messages)


def test_a_name_in_one_volume_goes_from_those_before_and_after_it(redact, monkeypatch):
    whole = redact("a.mbox", large_mailbox())
    shutil.rmtree("out", ignore_errors=True)
    monkeypatch.setattr(limits, "VOLUME_CHARACTERS", 50)
    assert redact("a.mbox", large_mailbox()) == whole
    assert ("Varnok" in whole, "Ask [REDACTED] about billing." in whole) == (False, True)


def test_a_mailbox_from_a_pipe_is_read_twice_too():
    program = "import macgraph; from macgraph.documents import limits; limits.VOLUME_CHARACTERS = 50\n"
    program += f"macgraph.apply('{BUILT_IN}', macgraph.DataFile('-', format='mbox'), out='-', redact=True)"
    written = subprocess.check_output([sys.executable, "-c", program], input=large_mailbox()).decode()
    assert (written.count("From MAILER-DAEMON"), "Varnok" in written) == (13, False)


def test_a_mailbox_is_not_written_if_one_volume_cannot_be_searched(monkeypatch):
    monkeypatch.setattr(limits, "VOLUME_CHARACTERS", 50)
    Path("a.mbox").write_bytes(large_mailbox(mail(r"{\rtf1 Ms Roe}")))
    with pytest.raises(macgraph.InputError, match="rich text"):
        macgraph.apply(BUILT_IN, "a.mbox", out="b.mbox", redact=True)
    assert not Path("b.mbox").exists()


def test_studio_applies_a_run_s_corrections():
    macgraph.learn(letters(16), no_model=True, out="first")
    macgraph.correct("first", [spanning("Ask Heronwood.", "Heronwood")], out="second")
    assert (
        applying_graph().invoke({"constitution": "second", "text": "Heronwood rang."})["redacted"] == "[REDACTED] rang."
    )


def test_redaction_imports_no_reader_of_labels():
    Path("a.jsonl").write_text('{"text": "kim@example.org", "spans": [[0, 3]]}\n')
    Path("a.conll").write_text("kim@example.org B-MAIL\nwrote O\n")
    program = f"""import macgraph, sys
macgraph.apply("{BUILT_IN}", "a.conll", out="c.jsonl", redact=True)
macgraph.apply("{BUILT_IN}", "a.jsonl", out="b.jsonl", redact=True), macgraph.load("{BUILT_IN}").redact("a")
print([name for name in sys.modules if name.startswith("macgraph.labels")])"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


@pytest.mark.parametrize(
    ("table", "left"),
    [
        ("kim@example.org,12\n", "[REDACTED],12\n"),
        ("name,password,joined\n", "name,password,joined\n"),
        ("password,joined\n,\noak,May\n\n", "password,joined\n,\n[REDACTED],May\n\n"),
        ("note,n\nkim@example.org\0,2\n", "note,n\n[REDACTED]\0,2\n"),
    ],
)
def test_a_table_may_have_one_line_or_blank_rows_or_a_nul(redact, table, left):
    assert redact("a.csv", table) == left


def test_the_name_of_an_empty_column_is_no_password():
    Path("a.xlsx").write_bytes(xlsx([["Name", "Password", "Hired"], ["Ann", "oak"]]))
    macgraph.apply(BUILT_IN, "a.xlsx", out="b.xlsx", redact=True)
    assert list(openpyxl.load_workbook("b.xlsx").active.values) == [
        ("Name", "Password", "Hired"),
        ("Ann", "[REDACTED]", None),
    ]


def test_a_mailbox_s_lines_may_end_in_a_lone_return(redact):
    box = large_mailbox()
    whole = redact("a.mbox", box)
    shutil.rmtree("out", ignore_errors=True)
    assert redact("a.mbox", box.replace(b"\n", b"\r")) == whole


def test_a_text_that_cannot_be_read_is_withheld_from_its_folder():
    Path("in").mkdir()
    Path("in/a.txt").write_text("Call\0 me")
    Path("in/b.txt").write_text("Hello")
    result = macgraph.apply(BUILT_IN, "in", out="out/", redact=True)
    assert (result["written"], [each["id"] for each in result["withheld"]]) == (1, ["a.txt"])


def test_a_tool_s_name_is_no_heading_of_its_reply(redact):
    line = json.dumps({"id": "a", "messages": [{"role": "tool", "name": "reset_password", "content": "Done"}]}) + "\n"
    assert redact("a.jsonl", line) == line
