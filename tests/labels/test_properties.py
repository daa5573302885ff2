"""What must hold for any input, tried on a fixed series of generated ones."""

import csv
import json
from pathlib import Path

from generated import filled, marked, seeded, texts, words
from hypothesis import given, settings
from hypothesis import strategies as st

from macgraph import InputError
from macgraph.documents.data_file import DataFile
from macgraph.documents.sources import FORMATS
from macgraph.labels.dataset import read_dataset


def values(keys):
    leaves = (
        st.none() | st.booleans() | st.integers(-1, 9) | st.sampled_from([0.5, "", "[1]", "accept", "user"]) | words
    )
    return st.recursive(leaves, lambda v: st.lists(v, max_size=3) | st.dictionaries(keys, v, max_size=3), max_leaves=6)


tools = st.lists(st.fixed_dictionaries({"name": words}), max_size=2)
calls = st.lists(st.fixed_dictionaries({"name": words, "arguments": st.dictionaries(words, values(words))}), max_size=2)
RECORDS = {
    "spans": marked().map(lambda pair: {"text": pair[0], "spans": pair[1]}),
    "label": st.fixed_dictionaries({"text": texts, "label": filled | st.integers()}, optional={"id": texts}),
    "tools": st.fixed_dictionaries({"text": texts, "tools": tools, "calls": calls}),
    "text": st.fixed_dictionaries({"text": texts, "output": values(words)}, optional={"doc_id": texts}),
}


def written(records, encoding="utf-8"):
    lines = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    (path := Path("records.jsonl")).write_bytes(lines.encode(encoding))
    return path


@settings(seeded, max_examples=100)
@given(st.sampled_from(list(RECORDS)), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.data())
def test_examples_read_back_equal(task, encoding, data):
    examples = read_dataset(data.draw(st.lists(RECORDS[task], min_size=1, max_size=3)), task=task).examples
    assert read_dataset(written([example.record() for example in examples], encoding), task=task).examples == examples


@seeded
@given(st.lists(st.tuples(filled, words), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_a_table_gives_back_its_cells(rows, delimiter):
    with Path("table.csv").open("w", encoding="utf-8", newline="") as out:
        csv.writer(out, delimiter=delimiter).writerows([("text", "label"), *rows])
    assert [(example.text, example.label) for example in read_dataset("table.csv").examples] == rows


@seeded
@given(marked())
def test_utf16_offsets_mark_the_same_phrases(pair):
    text, ranges = pair
    units = [[len(text[:at].encode("utf-16-le")) // 2 for at in edges] for edges in ranges]
    converted = read_dataset(DataFile(written([{"text": text, "spans": units}]), offsets="utf-16"))
    assert converted.examples == read_dataset([{"text": text, "spans": ranges}]).examples


SOUND = [
    {"text": "Kim left", "spans": [{"start": 0, "end": 3, "label": "A", "text": "Kim"}], "answer": "accept"},
    {"text": "Kim left", "label": [[0, 3, "A"]], "relations": []},
    {"text": "Kim left", "annotations": {"a": {"entity_mentions": [{"start_offset": 0, "end_offset": 3}]}}},
    {"data": {"text": "Kim"}, "annotations": [{"result": [{"type": "choices", "value": {"choices": ["A"]}}]}]},
    {"user_query": "Kim left", "pii_units": "kim"},
    {"text": "Kim", "tools": [{"name": "f"}], "calls": [{"name": "f", "accepted": {"x": [1]}, "optional": ["x"]}]},
    {
        "messages": [{"role": "user", "content": "Kim"}, {"role": "assistant", "tool_calls": [{"name": "f"}]}],
        "tools": [],
    },
    {
        "question": [[{"role": "user", "content": "Kim"}]],
        "function": [{"name": "f", "parameters": {"type": "dict", "properties": {"x": {"type": "any"}}}}],
        "ground_truth": [{"f": {"x": [{"y": [1, ""]}]}}],
    },
]


def damaged(value, draw):
    if not isinstance(value, dict | list) or not value or not draw(st.integers(0, 4)):
        return draw(values(st.sampled_from(["name", "start", "end", "text", "type", "function"])))
    copy = value.copy()
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy[key] = damaged(value[key], draw)
    return copy


def is_sound_or_refused(source, labelled):
    try:
        examples = read_dataset(source, labelled).examples
    except InputError as error:
        return "\n" not in str(error)
    return all(0 <= span.start < span.end <= len(example.text) for example in examples for span in example.spans)


@settings(seeded, max_examples=150)
@given(st.sampled_from(SOUND), st.booleans(), st.data())
def test_a_damaged_record_is_read_soundly_or_refused(record, labelled, data):
    assert is_sound_or_refused([damaged(record, data.draw), record], labelled)


PIECES = [
    b"text",
    b"label",
    b"sep=",
    b"B-X",
    b"O",
    b'{"text":',
    b"\xff\xfe",
    *(bytes([b]) for b in b'\0\xe9,;\t\r\n"| []}'),
]


@settings(seeded, max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=12), st.sampled_from([None, *FORMATS]), st.booleans())
def test_any_bytes_are_read_soundly_or_refused(pieces, form, labelled):
    Path("data").write_bytes(b"".join(pieces))
    assert is_sound_or_refused(DataFile("data", format=form), labelled)
