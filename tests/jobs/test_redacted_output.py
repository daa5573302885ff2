"""What a redacted output holds, and what it must not."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import letters, read_lines, write_lines
from scripted import Say

import macgraph
from macgraph.engine.treatments.rewriting import redact_text
from macgraph.engine.treatments.stand_ins import KEY_VARIABLE, mask, placeholder
from macgraph.state.example import Span

pytestmark = pytest.mark.quick

RULES = [{"pattern": '"Ms" capitalised'}, {"pattern": "7-digit"}, {"pattern": "4-digit"}]


def redact(records, style=True, rules=RULES, **options):
    result = macgraph.apply(rules, records, out="out.jsonl", redact=style, **options)
    return read_lines(Path("out.jsonl")), result


def pseudonyms(texts):
    records, _ = redact([{"text": text} for text in texts], "pseudonym")
    return [re.fullmatch(r"\[REDACTED-([0-9a-f]{12})\]", record["text"])[1] for record in records]


def test_a_mask_keeps_the_length_and_the_lines():
    assert redact([{"text": "To Ms\nRoe."}], "mask")[0][0]["text"] == "To **\n***."


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 19), st.integers(1, 8))))
def test_exactly_the_marked_characters_go_however_marks_overlap(places):
    text, marks = "abcdefghijklmnopqrstuvwxyz0", [(start, start + length, "") for start, length in places]
    expected = ("*" if any(start <= n < end for start, end, _ in marks) else char for n, char in enumerate(text))
    assert redact_text(text, [Span(*mark) for mark in marks], mask) == "".join(expected)


def test_overlapping_marks_take_the_label_of_the_longest():
    assert redact_text("Ms Roe Street 4", [Span(0, 6, "person"), Span(3, 15, "place")], placeholder) == "[PLACE]"


def test_a_value_has_one_pseudonym_in_a_job_and_another_in_the_next(monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    first, *others, last = pseudonyms(["Ms Roe", *["Ms Poe"] * 1100, "MS  Roe"])
    assert first == last
    assert len({first, *others}) == 2
    assert pseudonyms(["Ms Roe"]) != [first]


def test_a_key_carries_pseudonyms_from_job_to_job(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "one key of enough length")
    first = pseudonyms(["Ms Roe"])
    assert pseudonyms(["Ms Roe"]) == first
    monkeypatch.setenv(KEY_VARIABLE, "another key of enough length")
    assert pseudonyms(["Ms Roe"]) != first
    monkeypatch.setenv(KEY_VARIABLE, "secret")
    with pytest.raises(macgraph.InputError, match="short enough to guess"):
        pseudonyms(["Ms Roe"])


def test_typed_stand_ins_name_their_label(cli, data, tmp_path):
    macgraph.learn(data, no_model=True, out="run")
    assert cli("apply", "run", data, "--typed", "--redact-with", "pseudonym", "--out", "out.jsonl").status == 0
    text = read_lines(tmp_path / "out.jsonl")[0]["text"]
    assert re.findall(r"\[(\w+)-[0-9a-f]{12}\]", text) == ["PEOPLE", "DATES", "AMOUNTS"]


def test_no_other_field_repeats_the_text_or_a_marked_phrase():
    text = "Ms Quill rang 5550123 in 1998."
    record = {
        "id": "a",
        "Text": text,
        "spans": [{"start": 0, "end": 8, "text": "Ms Quill"}],
        "tokens": text.split(),
        "copy": f"> {text}",
        "meta": {"subject": "Re: MS QUILL", "tags": ["urgent"]},
        "surname": "Quill",
        "phone": 5550123,
        "letters": list("Ms Quill"),
        "desk": 12,
    }
    [written], result = redact([record])
    assert written == {
        "id": "a",
        "Text": "[REDACTED] rang [REDACTED] in [REDACTED].",
        "copy": "> [REDACTED] rang [REDACTED] in [REDACTED].",
        "meta": {"subject": "Re: [REDACTED]", "tags": ["urgent"]},
        "surname": "[REDACTED]",
        "phone": "[REDACTED]",
        "letters": ["[REDACTED]", *[""] * 7],
        "desk": 12,
    }
    named = {warning.split('"')[1] for warning in result["warnings"]}
    assert named == {"spans", "tokens"}


def test_a_list_or_object_that_a_cell_spells_is_redacted_too():
    cells = {"meta": json.dumps({"to": "Dear\nMs Zoë"}), "words": "['Ms', 'Zoë']", "tags": "['urgent']"}
    [written], _ = redact([{"text": "Ms Zoë rang."} | cells])
    assert json.loads(written["meta"]) == {"to": "Dear\n[REDACTED]"}
    assert ("Zo" in written["words"], written["tags"]) == (False, "['urgent']")


def test_a_phrase_joined_into_a_file_name_or_an_address_is_redacted_too():
    redact([{"text": "Ms Quill rang.", "file": "Ms_Quill_2.pdf", "from": "ms.quill@example.org"}])
    [record] = read_lines(Path("out.jsonl"))
    assert (record["file"], record["from"]) == ("[REDACTED]_2.pdf", "[REDACTED]@example.org")


def test_offsets_under_a_class_s_key_are_left_out():
    written, _ = redact([{"text": "Ms Roe", "label": [[0, 6, "P"]]}, {"text": "Hello", "label": ["greeting"]}])
    assert [record.get("label") for record in written] == [None, ["greeting"]]


def test_a_text_nested_by_an_annotation_tool_is_redacted_in_place():
    marked = {
        "from_name": "label",
        "type": "labels",
        "value": {"start": 0, "end": 6, "text": "Ms Roe", "labels": ["P"]},
    }
    record = {"id": 1, "data": {"text": "Ms Roe rang.", "desk": "B"}, "annotations": [{"result": [marked]}]}
    assert redact([record])[0] == [{"id": 1, "data": {"text": "[REDACTED] rang.", "desk": "B"}}]


def test_nothing_beside_an_output_that_lacks_a_document_holds_any_text(server, tmp_path):
    server.script = lambda call: Say("", "content_filter") if "Zqaad" in call.text else None
    _, result = redact(letters(5), rules=["Mark people."], base_url=server.url)
    assert len(result["withheld"]) == 1
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert len(files) > 1
    assert [file for file in files if b"Zqaa" in file.read_bytes() or file.stat().st_mode & 0o077] == []


def test_measured_recall_and_leakage_are_printed_or_said_to_be_missing(cli, data, tmp_path):
    macgraph.learn(data, no_model=True, out="run")
    assert "100.0% of private mentions and leaked 0.0%" in cli("apply", "run", data, "--redact", "--out", "a.jsonl").err
    (tmp_path / "rules.json").write_text(json.dumps(RULES))
    assert "No recall or leakage was measured" in cli("apply", "rules.json", data, "--redact", "--out", "a.jsonl").err


def test_a_class_is_written_beside_the_text_and_cannot_be_redacted(server, tmp_path):
    rules = {"task": "label", "labels": ["bill", "other"], "rules": ["A sum makes it a bill."]}
    server.always("annotator", Say({"label": "bill"}))
    notes = write_lines(tmp_path / "notes.jsonl", [{"id": "a", "text": "Pay $5."}])
    assert redact(notes, False, rules, base_url=server.url)[0] == [{"id": "a", "text": "Pay $5.", "label": "bill"}]
    with pytest.raises(macgraph.InputError, match="no phrases to redact"):
        redact(notes, True, rules, base_url=server.url)
