"""What is not marked comes out as it went in, alone and in a folder."""

import io
import json
import mailbox
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from made_files import docx, mail, paragraph
from PIL import Image
from samples import letters, spanning

import macgraph
from macgraph.documents import limits
from macgraph.graph.apply import compile_apply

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
        ("Ask Ilse Varnok <iv@example.org>. Ilse knows.", "Ask [REDACTED] <[REDACTED]>. [REDACTED] knows."),
        ('> From: "Varnok, Ilse" <iv@example.org>\nIlse Varnok', '> From: "[REDACTED]" <[REDACTED]>\n[REDACTED]'),
        ("To: ilse varnok <iv@example.org>", "To: [REDACTED] <[REDACTED]>"),
        ("On Monday, Piet van der Holm <p@example.org> wrote:", "On Monday, [REDACTED] <[REDACTED]> wrote:"),
        ("iv@example.org (Ilse Varnok)", "[REDACTED] ([REDACTED])"),
        ("Billing <b@example.org>: Billing is due.", "Billing <[REDACTED]>: Billing is due."),
        ("Customer Support <help@example.org>", "Customer Support <[REDACTED]>"),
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


def test_studio_applies_a_run_s_corrections():
    macgraph.learn(letters(16), no_model=True, out="first")
    macgraph.correct("first", [spanning("Ask Heronwood.", "Heronwood")], out="second")
    assert (
        compile_apply().invoke({"constitution": "second", "text": "Heronwood rang."})["redacted"] == "[REDACTED] rang."
    )


def test_redaction_imports_no_reader_of_labels():
    Path("a.jsonl").write_text('{"text": "kim@example.org", "spans": [[0, 3]]}\n')
    program = f"""import macgraph, sys
macgraph.apply("{BUILT_IN}", "a.jsonl", out="b.jsonl", redact=True), macgraph.load("{BUILT_IN}").redact("a")
print([name for name in sys.modules if name.startswith("macgraph.labels")])"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
