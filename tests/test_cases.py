"""Ordinary ways to leak or spoil a file. Each invented case has its rules, and what must be `gone` and `kept`.

A case's file is its `content`, or lies in cases/files. The cases are model-labelled.
"""

import email.policy
import json
import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pikepdf
import pytest
from fastapi.testclient import TestClient
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from made_files import mail, unzip
from PIL import Image
from samples import judgments, read_lines
from scripted import Say

import macgraph
from macgraph.langchain import RedactionMiddleware
from macgraph.web.service import build_service
from macgraph.web.workbench.app import build_workbench
from macgraph.web.workbench.bench import open_workbench

FOLDER = Path(__file__).parent / "cases"
CASES = read_lines(FOLDER / "leaks.jsonl")
TEXT_CASES = [case for case in CASES if "content" in case and not {"model_says", "or_withheld"} <= {*case}]
HAS_PDF_TOOLS = (shutil.which("pdftotext") and shutil.which("tesseract")) or os.environ.get(
    "MACGRAPH_TESTS_SKIP_NOTHING"
)


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    runs = tmp_path_factory.mktemp("runs")
    macgraph.learn(FOLDER / "tickets.jsonl", no_model=True, out=runs / "tickets")
    macgraph.learn(judgments(40), val=judgments(16, 100), no_model=True, out=runs / "judgments")
    return runs


def rules_for(case, learned):
    if "learn_from" in case:
        return str(learned / case["learn_from"])
    if not case.keys() & {"patterns", "model_says"}:
        return "builtin:identifiers"
    rules = [{"pattern": pattern} for pattern in case.get("patterns", ())] or ["Mark private details."]
    Path("rules.json").write_text(json.dumps(rules))
    return str(Path("rules.json").resolve())


def script_model(case, server):
    if "model_says" not in case:
        return {}
    said = Say({"phrases": case["model_says"]}, case.get("finish_reason", "stop"))
    # The service starts with a text of its own.
    server.script = lambda call: Say({"phrases": []}) if "Ready." in json.dumps(call.body) else said
    return {"base_url": server.url}


def save(case):
    (file := Path("in", case["file"])).parent.mkdir()
    has_content = "content" in case
    file.write_bytes(
        case["content"].encode(case.get("encoding", "utf-8"))
        if has_content
        else (FOLDER / "files" / file.name).read_bytes()
    )
    return file


def read_pdf(file, turn):
    """By Poppler and by Tesseract."""
    subprocess.run(["pdftoppm", "-scale-to", "1650", "-gray", "-singlefile", file, "page"], check=True)
    seen = [subprocess.check_output(["pdftotext", "-layout", file, "-"], text=True)]
    for angle in {0, turn}:
        Image.open("page.pgm").rotate(angle, expand=True).save("turned.pgm")
        command, one_thread = (
            ["tesseract", "turned.pgm", "stdout", "--psm", "6"],
            os.environ | {"OMP_THREAD_LIMIT": "1"},
        )
        seen.append("<OCR>" + subprocess.check_output(command, text=True, env=one_thread, stderr=subprocess.DEVNULL))
    with pikepdf.open(file) as pdf:
        return "\n".join(seen + [str(note.get("/Contents")) for page in pdf.pages for note in page.get("/Annots", [])])


def read_mail(content):
    parts = list(email.message_from_bytes(content, policy=email.policy.default).walk())
    headers = [f"{name}: {value}" for part in parts for name, value in part.items()]
    raw = [str(email.policy.default.header_factory("x", value)) for part in parts for _, value in part.raw_items()]
    return "\n".join(
        headers + raw + [(part.get_payload(decode=True) or b"").decode(errors="replace") for part in parts]
    )


def read_output(file, case):
    if file.suffix == ".pdf":
        return read_pdf(file, case.get("turn", 0))
    if file.suffix in (".docx", ".xlsx"):
        return "\n".join(unzip(file).values())
    return read_mail(file.read_bytes()) if file.suffix == ".eml" else file.read_text(encoding="utf-8")


@pytest.mark.parametrize("in_folder", [False, True], ids=["alone", "in a folder"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_nothing_private_is_left_and_nothing_else_is_lost(case, in_folder, learned, server):
    if case["file"].endswith(".pdf") and not HAS_PDF_TOOLS:
        pytest.skip("Poppler or Tesseract is not installed")
    source, model = save(case), script_model(case, server)
    given, out = (source.parent, "out/") if in_folder else (source, f"out-{source.name}")
    if macgraph.apply(rules_for(case, learned), given, out=out, redact=True, **model)["withheld"]:
        assert case.get("or_withheld")
        assert not Path(out).exists()
        return
    written = read_output(next(Path(out).iterdir()) if in_folder else Path(out), case)
    assert [phrase for phrase in case["gone"] if phrase in written] == []
    assert [phrase for phrase in case["kept"] if phrase not in written] == []
    for line in written.splitlines() if case.get("json") else ():
        json.loads(line, parse_constant=pytest.fail)


def through_file_doors(rules, source, model):
    macgraph.apply(rules, source, out=(alone := Path(f"out-{source.name}")), redact=True, **model)
    macgraph.apply(rules, source.parent, out="out/", redact=True, **model)
    Path("carrier.eml").write_bytes(bytes(mail("Attached.", (source.name, source.read_bytes()), From="desk")))
    macgraph.apply(rules, "carrier.eml", out="carried.eml", redact=True, **model)
    carried = email.message_from_bytes(Path("carried.eml").read_bytes(), policy=email.policy.default)
    with open_workbench(Path("project"), model or {"kinds": "pattern"}) as bench:
        with bench.deciding(None):
            bench.project.set("source", rules)
        client = TestClient(build_workbench(bench, "key"), "http://localhost", headers={"Authorization": "Bearer key"})
        binary = {"Content-Type": "application/octet-stream"}
        client.post("/api/files", params={"name": source.name}, content=source.read_bytes(), headers=binary)
        download = client.get("/api/files/1/redacted", params={"version": bench.version})
        bench.wait()
    return {
        "file": alone.read_bytes(),
        "folder": next(Path("out").iterdir()).read_bytes(),
        "attachment": next(carried.iter_attachments()).get_content(),
        "workbench": download.content,
    }


def through_studio(rules, text, model):
    return macgraph.applying_graph().invoke({"constitution": rules, "text": text} | model)


def through_text_doors(rules, text, model):
    loaded, sent = macgraph.load(rules, **model), []

    class Listening(GenericFakeChatModel):
        def _generate(self, messages, *arguments, **options):
            sent.append(messages[-1].content)
            return super()._generate(messages, *arguments, **options)

    agent = create_agent(Listening(messages=iter(["Noted."])), [], middleware=[RedactionMiddleware(loaded)])
    agent.invoke({"messages": [("user", text)]})
    assert sent == [loaded.redact(text, vault=macgraph.Vault())]
    service = TestClient(build_service(loaded, "localhost", None, 100_000), "http://localhost")
    studio = through_studio(rules, text, model)
    assert studio["spans"] == service.post("/find", json={"text": text}).json()["spans"]
    return {
        "redact": loaded.redact(text),
        "middleware": re.sub(r"\[(?!REDACTED\])[A-Z_]+_\d+\]", "[REDACTED]", sent[0]),
        "service": service.post("/redact", json={"text": text}).json()["text"],
        "Studio": studio["redacted"],
    }


def count_words(content, suffix):
    """Those that a reader sees. A file is written anew, so its escapes, folds and headers may be spelled otherwise."""
    if suffix == ".eml":
        content = read_mail(content.encode())
    elif suffix in (".json", ".jsonl"):
        # Labels that quote the text are left out of a file of records, and not marked.
        content = str([json.loads(line) | {"tokens": None} for line in content.splitlines()])
    elif suffix in (".vcf", ".ics"):
        content = re.sub(r"\r?\n ", "", content)
    return Counter(re.findall(r"(?<!</)[^\W_]+", content))


@pytest.mark.parametrize("case", TEXT_CASES, ids=lambda case: case["name"])
def test_every_door_gives_the_same_marks(case, learned, server):
    rules, source, model = rules_for(case, learned), save(case), script_model(case, server)
    files = through_file_doors(rules, source, model)
    texts = through_text_doors(rules, case["content"].removeprefix("\ufeff"), model)
    if source.suffix in (".json", ".jsonl"):  # alone, a record that has no id gets its number as one
        files["file"] = (
            re.sub(rb'(?m)^\{"id": "\d+", ', b"{", files["file"]) if b'"id"' not in files["folder"] else files["file"]
        )
    assert files == dict.fromkeys(files, files["file"])
    # A vault takes the line breaks and tags within a value with it, and the other doors leave them after the stand-in.
    assert len({re.sub(r"(?<=\[REDACTED\])(?:[\s>]|</\w+>)+", "", text) for text in texts.values()}) == 1
    assert texts["service"] == texts["Studio"] == texts["redact"]
    if source.suffix in (".txt", ".md", ".log"):
        assert files["file"].decode() == texts["redact"]
    written = {door: content.decode() for door, content in files.items()} | texts
    words = count_words(case["content"], source.suffix)
    marked = {door: words - count_words(text, source.suffix) for door, text in written.items()}
    assert len(marked) == 8
    assert marked == dict.fromkeys(marked, marked["redact"])
    assert [phrase for phrase in case["gone"] if phrase in texts["redact"]] == []
