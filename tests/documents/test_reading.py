"""Examples and rules from files, and the split."""

import json

import pytest
from samples import labelled, letter, letters, write_lines

from macgraph import InputError
from macgraph.labels.dataset import read_dataset
from macgraph.learning.split import split_examples
from macgraph.rules.files import read_constitution

pytestmark = pytest.mark.quick

RECORDS = [labelled("Café: Ms Roe paid $5.", "a"), labelled("Nothing here.", "b")]
LINES = [json.dumps(record, ensure_ascii=False) for record in RECORDS]
CLEAN = "\n".join(LINES)


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        ("\r\n" + "\r\n\r\n".join(LINES) + "\r\n").encode(),
        CLEAN.replace('"text"', '"Text"').replace('"start"', '"START"').encode(),
        CLEAN.replace('"start": 6', '"start": "6"').replace('"end": 12', '"end": 12.0').encode(),
        json.dumps(RECORDS, indent=2).encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    (path := tmp_path / "data.jsonl").write_bytes(content)
    assert read_dataset(path).examples == read_dataset(RECORDS).examples


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "abc", "spans": [', "not valid JSON"),
        ('{"spans": []}', '"text" is missing'),
        ('{"text": "abc"}', '"spans" is missing'),
        ('{"text": "abc", "spans": [{"start": 1, "end": 9}]}', "span 1-9 is empty or outside the text"),
        ('{"text": "abc", "spans": [{"start": 0.5, "end": 2}]}', "whole-number"),
        ('{"text": "abc", "spans": [{"start": 0, "end": 2, "text": "bc"}]}', "do not hold"),
        ('"abc"', "must be an object"),
        ('{"text": ' + "[" * 100_000, "nested too deeply"),
    ],
    ids=range(8),
)
def test_a_bad_line_gets_one_sentence_before_any_call(cli, server, tmp_path, line, message):
    (tmp_path / "bad.jsonl").write_text(f"{LINES[1]}\n\n{line}\n")
    result = cli("learn", "bad.jsonl", "--out", "run", "--base-url", server.url)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "bad.jsonl, line 3: " in result.err
    assert message in result.err
    assert (server.calls, (tmp_path / "run").exists()) == ([], False)


def test_inspect_says_what_was_read_and_what_was_odd(cli, tmp_path):
    padded = {"id": "p", "text": "Hi Kim ", "spans": [{"start": 2, "end": 7}]}
    found = json.loads(cli("inspect", write_lines(tmp_path / "d.jsonl", [*RECORDS, padded]), "--json").out)
    assert (found["format"], found["task"], found["examples"], found["spans"]) == ("jsonl", "spans", 3, 3)
    assert found["warnings"] == ["1 span(s) have outer spaces, which were trimmed (first: id p)."]


def sides(records, seed):
    parts = split_examples(read_dataset(records), None, None, seed)
    return [[example.text for example in side] for side in (parts.train, parts.val, parts.test)]


def test_the_split_is_fixed_by_the_seed_and_loses_nothing():
    assert sides(letters(200), 1) == sides(letters(200), 1) != sides(letters(200), 2)
    assert [len(side) for side in sides(letters(200), 1)] == [160, 20, 20]


@pytest.mark.parametrize("seed", range(10))
def test_where_few_documents_have_a_span_each_side_gets_one(seed):
    records = letters(4) + [{"text": f"Nothing private, {n} times.", "spans": []} for n in range(8)]
    assert all(any(text.startswith("Ms") for text in side) for side in sides(records, seed))


@pytest.mark.parametrize("seed", range(5))
def test_equal_texts_and_parts_of_one_document_stay_together(seed):
    parts = [letter(n) | {"id": f"case-{n // 2}@{n}"} for n in range(40)]
    copies = [letter(n) | {"id": f"copy-{n}", "text": letter(n)["text"].upper()} for n in range(40)]
    side_of = {text: n for n, side in enumerate(sides(parts + copies, seed)) for text in side}
    for n in range(40):
        assert side_of[parts[n]["text"]] == side_of[parts[n ^ 1]["text"]] == side_of[copies[n]["text"]]


def test_a_markdown_list_gives_rules_and_pins(tmp_path):
    markdown = (
        "# Policy\r\n\r\nIntro.\r\n\r\n1. Mark dates,\r\n   and years. [pinned]\r\n* Mark people.\r\n\r\nThe end."
    )
    (path := tmp_path / "rules.md").write_bytes(markdown.encode("utf-8-sig"))
    rules = [(rule["id"], rule["text"], rule.get("pinned")) for rule in read_constitution(path).rules]
    assert rules == [("r1", "Mark dates, and years.", True), ("r2", "Mark people.", None)]


@pytest.mark.parametrize(
    ("content", "message"),
    [('{"format": 99, "rules": []}', "upgrade macgraph"), ('{"rules": [{}]}', "rule 1 has no"), ("Prose.", "no rules")],
)
def test_bad_rules_are_refused_with_the_cause(tmp_path, content, message):
    (path := tmp_path / "rules").write_text(content)
    with pytest.raises(InputError, match=message):
        read_constitution(path)
