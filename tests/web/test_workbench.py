import zipfile
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from made_files import extract_text, pdf, saved
from samples import letters, spanning, write_lines

import macgraph
from macgraph.learning.next_document import choose_document, list_features
from macgraph.web.workbench.app import build_workbench
from macgraph.web.workbench.bench import open_workbench
from macgraph.web.workbench.decisions import apply_decisions


@pytest.fixture
def client(tiny_encoder):
    with open_workbench(Path("project"), {"encoder": tiny_encoder}) as bench:
        connected = TestClient(
            build_workbench(bench, "key"), "http://localhost", headers={"Authorization": "Bearer key"}
        )
        connected.bench = bench
        yield connected
        bench.wait()


def send(client, path, name, content):
    reply = client.post(
        f"/api/{path}", params={"name": name}, content=content, headers={"Content-Type": "application/octet-stream"}
    )
    client.bench.wait()
    return reply


def test_it_needs_its_token_and_its_own_host_and_origin(client):
    sent = [{}, {"Authorization": ""}, {"Host": "site.example"}, {"Origin": "http://site.example"}]
    assert [client.get("/api/status", headers=headers).status_code for headers in sent] == [200, 401, 403, 403]
    assert "default-src 'self'" in client.get("/", headers={"Authorization": ""}).headers["Content-Security-Policy"]
    assert Path("project").stat().st_mode & 0o777 == 0o700


def test_the_sample_starts_with_learned_rules(client):
    client.post("/api/sample")
    client.bench.wait()
    assert client.bench.rules.constitution.redact("It is for room 318.") == "It is for room [REDACTED]."


def test_a_second_workbench_on_one_folder_is_refused(client):
    with pytest.raises(macgraph.InputError, match="in use"), open_workbench(Path("project"), {}):
        pass


def test_concepts_are_learned_without_the_documents_kept_apart_and_can_be_taken_away(client):
    send(client, "uploads/labels", "a.jsonl", write_lines(Path("a.jsonl"), letters(40)).read_bytes())
    status, draft = client.get("/api/status").json(), Path(client.bench.rules.source)
    apart = [example.text for example in client.bench.project.list_examples("done", True)]
    assert (status["notice"], status["estimate"]["documents"]) == (None, len(apart))
    assert apart
    assert not any(text in file.read_text() for text in apart for file in draft.glob("*.jsonl"))
    send(client, "files", "note.txt", b"Ask Heronwood.")
    shown = client.get("/api/files/1").json()
    client.put(
        "/api/files/1", json={"spans": spanning(shown["text"], "Heronwood")["spans"], "revision": shown["revision"]}
    )
    Path("rules.zip").write_bytes(client.get("/api/rules/archive").content)
    zipfile.ZipFile("rules.zip").extractall("taken")
    taken = macgraph.load("taken/constitution.json")
    assert "Heronwood" not in taken.redact("Ask Heronwood.")
    assert [check.text.splitlines()[0] for check in taken.engine.corrections.checks] == ["Ask Heronwood."]
    assert taken.rules == client.bench.rules.constitution.rules
    assert "concept" in [rule["kind"] for rule in client.get("/api/rules").json()["rules"]]
    assert client.get("/api/files/1/redacted", params={"version": shown["version"]}).status_code == 409


def test_a_correction_says_nothing_of_what_a_person_left_alone(client):
    send(client, "files", "note.txt", b"Ask Heronwood. Mr Quillon rang.")
    client.put("/api/files/1", json={"spans": [{"start": 4, "end": 13}], "revision": 0})
    client.post("/api/rules", json={"revision": 1, "version": 0, "kind": "pattern", "definition": "title name"})
    assert client.bench.rules.constitution.redact("Heronwood, Mr Quillon") == "[REDACTED], [REDACTED]"
    client.delete("/api/corrections/0", params={"revision": 2})
    assert client.bench.rules.constitution.redact("Heronwood") == "Heronwood"


def unmark(client, phrase):
    """Takes the mark off a phrase of the first file, and gives the phrases that are then marked."""
    shown = client.get("/api/files/1").json()
    places = spanning(shown["text"], phrase)["spans"]
    client.put("/api/files/1", json={"spans": [], "unmarked": places, "revision": shown["revision"]})
    return [shown["text"][span["start"] : span["end"]] for span in client.get("/api/files/1").json()["spans"]]


def test_a_mark_that_only_a_far_heading_made_can_be_taken_off(client):
    send(client, "files", "a.json", b'{"ssn": {"old": "536228741", "new": "536228742"}}')
    assert unmark(client, "536228742") == ["536228741"]


def test_a_correction_from_an_earlier_release_can_be_taken_back(client):
    send(client, "files", "a.txt", b"Ask Heronwood and Quillon.")
    earlier = spanning("Ask Heronwood and Quillon.\n\nThe file is called: a", "Heronwood", "Quillon")
    with client.bench.deciding(0, on="correction", decision="correct", file="a.txt"):
        client.bench.project.set("checks", [earlier | {"id": "a.txt", "unmarked": []}])
    assert unmark(client, "Heronwood") == ["Quillon"]


def test_what_a_pdf_hides_is_neither_shown_nor_written(client):
    Path("a.pdf").write_bytes(content := saved(pdf("Statement", "Heronwood", more="0 g 15 133 120 22 re f")))
    send(client, "files", "a.pdf", content)
    shown = client.get("/api/files/1").json()
    Path("b.pdf").write_bytes(client.get("/api/files/1/redacted", params={"version": shown["version"]}).content)
    texts = [shown["text"], extract_text("b.pdf")]
    for out, redact in ("b.txt", True), ("b.jsonl", True), ("c.jsonl", False):
        macgraph.apply("builtin:identifiers", "a.pdf", out=out, redact=redact)
        texts.append(Path(out).read_text())
    assert [("Statement" in text, "Heronwood" in text) for text in texts] == [(True, False)] * 5


def test_passages_of_one_document_stay_on_one_side(client):
    records = [letter | {"document": "case-A"} for letter in letters(20)]
    send(client, "uploads/documents", "a.jsonl", write_lines(Path("a.jsonl"), records).read_bytes())
    assert sorted(len(client.bench.project.list_examples("new", side)) for side in (True, False)) == [0, 20]


def test_every_fourth_document_is_one_to_keep_apart(client):
    send(client, "uploads/documents", "a.jsonl", write_lines(Path("a.jsonl"), letters(60)).read_bytes())
    apart = []
    for _ in range(8):
        document = client.get(f"/api/documents/{client.get('/api/next').json()['id']}").json()
        apart.append(document["apart"])
        client.put(f"/api/documents/{document['id']}", json={"spans": [], "state": "done", "revision": 0})
    assert apart == [False, False, False, True] * 2


def test_the_next_document_has_most_that_is_new():
    texts = ["Ms Roe paid 40 in Oslo and Bergen.", "Mr Okoro lost badge 4471."]
    assert choose_document(list(map(list_features, texts)), [list_features("Ms Roe paid 75 in Oslo and Bergen.")]) == 1


def test_a_removed_concept_does_not_come_back_within_another_rule():
    def concept(names):
        return {"id": names, "text": "Mark them.", "kind": "concept", "concept": f"{names} >= 0.3"}

    [left] = apply_decisions([concept("LOC|ORG"), concept("ORG")], [], [concept("ORG")], ["LOC", "ORG"])
    assert (left["concept"], left["text"]) == ("LOC >= 0.3", "Mark places.")
