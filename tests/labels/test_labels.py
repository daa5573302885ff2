"""The exports of labelling tools and benchmarks, and the records of each task."""

import json
from pathlib import Path

import pytest
from samples import write_lines

from macgraph import InputError
from macgraph.documents.data_file import DataFile
from macgraph.labels.dataset import read_dataset
from macgraph.labels.texts import open_texts

pytestmark = pytest.mark.quick

TEXT = "Ms Roe left Oslo."
PHRASES = [("Ms Roe", "WHO"), ("Oslo", "WHERE")]
OFFSETS = [(0, 6, "WHO"), (12, 16, "WHERE")]
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
TOOL = {"name": "sky.forecast", "description": "The weather.", "parameters": SCHEMA}
CALL = {"name": "sky.forecast", "accepted": {"city": ["Oslo"]}, "optional": []}


def phrases(dataset):
    return [[(e.text[s.start : s.end], s.label) for s in e.spans] for e in dataset.examples]


def saved(name, content):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((content if isinstance(content, str) else json.dumps(content, indent=1)).encode())
    return path


def counted(dataset, words):
    return sum(int(warning.split()[0]) for warning in dataset.warnings if words in warning)


def mentions(*kinds):
    return [
        {"start_offset": start, "end_offset": end, "entity_type": label, "identifier_type": kind}
        for (start, end, label), kind in zip(OFFSETS, kinds, strict=False)
    ]


def studio(*results, text=TEXT, **more):
    return {"data": {"story": text}, "annotations": [{"completed_by": 1, "result": list(results), **more}]}


def region(start, end, label, **more):
    return {"type": "labels", "value": {"start": start, "end": end, "labels": [label], **more}}


EXPORTS = [
    ("doccano", {"text": TEXT, "label": OFFSETS}),
    ("doccano", {"data": TEXT, "labels": OFFSETS}),
    ("doccano", {"text": TEXT, "entities": [{"start_offset": a, "end_offset": b, "label": c} for a, b, c in OFFSETS]}),
    (
        "prodigy",
        {"text": TEXT, "answer": "accept", "spans": [{"start": a, "end": b, "label": c} for a, b, c in OFFSETS]},
    ),
    ("label-studio", studio(*(region(*span) for span in OFFSETS))),
    ("tab", {"text": TEXT, "entities": mentions("DIRECT", "QUASI")}),
    ("tab", {"text": TEXT, "annotations": {"ann": {"entity_mentions": mentions("DIRECT", "QUASI")}}}),
    (
        "presidio",
        {
            "full_text": TEXT,
            "spans": [{"start_position": a, "end_position": b, "entity_type": c} for a, b, c in OFFSETS],
        },
    ),
]


@pytest.mark.parametrize(("form", "record"), EXPORTS)
def test_an_export_is_known_by_its_content(form, record):
    for source in (saved("export.dat", [record]), write_lines(Path("lines"), [record]), [record]):
        dataset = read_dataset(source)
        assert (dataset.format, dataset.task, phrases(dataset), dataset.warnings) == (form, "spans", [PHRASES], [])
        assert [example.text for example in open_texts(source)] == [TEXT]


def test_tab_leaves_out_what_is_not_masked_and_reads_one_annotator():
    people = {"ann": {"entity_mentions": mentions("DIRECT", "NO_MASK")}, "bo": {"entity_mentions": mentions("NO_MASK")}}
    path = saved("cases.json", [{"doc_id": "c1", "text": TEXT, "annotations": people}])
    first = read_dataset(path)
    assert (first.examples[0].id, phrases(first)) == ("c1", [PHRASES[:1]])
    assert (counted(first, "NO_MASK"), counted(first, "--annotator")) == (1, 1)
    assert phrases(read_dataset(DataFile(path, annotator="bo"))) == [[]]
    with pytest.raises(InputError, match=r'not labelled by "cy".*"ann", "bo"'):
        read_dataset(DataFile(path, annotator="cy"))


def test_either_file_of_a_pair_finds_the_other():
    texts, entities = saved("texts.json", {"c1": TEXT, "c2": "Hm."}), saved("marks.json", {"c1": OFFSETS[::-1]})
    assert phrases(read_dataset(texts)) == phrases(read_dataset(entities)) == [PHRASES]
    assert counted(read_dataset(texts), "no entry") == 1
    assert [example.id for example in open_texts(texts)] == ["c1", "c2"]
    saved("more.json", {"c1": []})
    with pytest.raises(InputError, match="leave only one"):
        read_dataset(texts)


def test_label_studio_reads_only_what_a_person_submitted():
    kept = studio(
        region(0, 6, "WHO", text="Ms\u00a0Roe"), {"type": "relation"}, prediction={"result": [region(0, 2, "X")]}
    )
    dataset = read_dataset([kept, studio(text="Skipped.", was_cancelled=True)])
    assert phrases(dataset) == [PHRASES[:1]]
    assert [counted(dataset, words) for words in ("relation", "spacing alone", "no submitted")] == [1, 1, 1]


def test_label_studio_choices_are_classes():
    mood, topic = (
        {"type": "choices", "from_name": n, "value": {"choices": [c]}} for n, c in (("m", "Sad"), ("t", "Trip"))
    )
    assert read_dataset([studio(mood)]).examples[0].label == "Sad"
    assert (
        read_dataset(DataFile(saved("two.json", [studio(mood, topic)]), answer_column="t")).examples[0].label == "Trip"
    )


@pytest.mark.parametrize(
    ("asked", "classes", "left_out"), [("AAA", ["accept", "reject"], 1), ("ABA", ["A"], 2)], ids=["one", "several"]
)
def test_prodigy_s_answer_is_the_class_when_one_label_is_asked_about(asked, classes, left_out):
    answers = zip(asked, ("accept", "reject", "ignore"), strict=True)
    dataset = read_dataset([{"text": answer, "label": label, "answer": answer} for label, answer in answers])
    assert ([example.label for example in dataset.examples], counted(dataset, "left out")) == (classes, left_out)


def test_doccano_s_odd_records_are_counted():
    dataset = read_dataset([{"text": "a", "labels": ["y", "x"]}, {"text": "b", "labels": []}, {"labels": ["x"]}])
    assert [example.label for example in dataset.examples] == ["x + y"]
    assert [counted(dataset, words) for words in ("several classes", "no class", "no text")] == [1, 1, 1]


def test_presidio_s_template_is_the_document():
    records = [{"full_text": text, "spans": [], "template_id": 0} for text in "ab"]
    assert {example.document for example in read_dataset(records).examples} == {"template-0"}


def test_pupa_s_phrases_are_found_in_any_case_as_whole_words():
    dataset = read_dataset(
        saved("q.csv", "conversation_hash,user_query,pii_units\nh,Al saw AL in Alta.,al||||rome\nh,Hello.,\n")
    )
    assert (dataset.format, phrases(dataset)) == ("pupa", [[("Al", ""), ("AL", "")], []])
    assert [counted(dataset, words) for words in ("other letter case", "empty", "not in their text")] == [1, 1, 1]
    assert {example.document for example in dataset.examples} == {"h"}


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_brat_reads_entities_and_counts_the_rest(start, line_end):
    saved("notes/a.txt", f"{start}Hi.{line_end}left and right arm")
    marks = saved(
        "notes/a.ann", "T1\tSite 4 8;19 22\tleft arm\nT2\tSite 13 22\tright arm\t \nR1\tAnd Arg1:T1 Arg2:T2\n"
    )
    saved("notes/b.txt", "Not yet marked.")
    dataset = read_dataset("notes")
    assert (
        phrases(dataset) == phrases(read_dataset(marks)) == [[("left", "Site"), ("right arm", "Site"), ("arm", "Site")]]
    )
    assert [counted(dataset, words) for words in ("their pieces", "relation", "no .ann")] == [1, 1, 1]


def test_brat_refuses_a_text_that_changed():
    saved("a.txt", "Now " + TEXT)
    with pytest.raises(InputError, match=r"a\.ann, line 1: the offsets do not hold"):
        read_dataset(saved("a.ann", "T1\tWHO 0 6\tMs Roe\n"))


@pytest.mark.parametrize(
    "content",
    [
        "Ms\tB-WHO\nRoe\tI-WHO\nleft\tO\nOslo\tB-WHERE\n\t\n#\tO\n",
        "-DOCSTART- -X- O O\r\n\r\nMs N _ I-WHO\r\nRoe N _ I-WHO\r\nleft V _ O\r\nOslo N _ I-WHERE\r\n\r\n# S _ O",
        "# id 1\nMs B-WHO\nRoe L-WHO\nleft O\nOslo U-WHERE\n\n# O\n",
        "Ms|N|B-WHO Roe|N|I-WHO left|V|O Oslo|N|B-WHERE\n#|O\n",
    ],
    ids=["two columns", "iob1", "bilou", "sentence a line"],
)
def test_conll_in_its_layouts(content):
    dataset = read_dataset(saved("tagged.txt", content))
    assert (dataset.format, phrases(dataset)) == ("conll", [PHRASES, []])
    assert [example.text for example in dataset.examples] == ["Ms Roe left Oslo", "#"]


def test_a_token_without_a_tag_is_refused():
    with pytest.raises(InputError, match="line 2: no token with a tag"):
        read_dataset(saved("a.conll", "Ms\tB-WHO\nRoe\n"))


EMOJI = "😀😀 Kim and Lee left"


@pytest.mark.parametrize(
    "record",
    [studio(region(5, 8, "WHO", text="Kim"), text=EMOJI), {"text": EMOJI, "label": [[5, 8, "WHO"]]}],
    ids=["by its phrase", "by the edges of words"],
)
def test_utf16_offsets_are_converted(record):
    dataset = read_dataset([record])
    assert (phrases(dataset), counted(dataset, "UTF-16")) == ([[("Kim", "WHO")]], 1)


def test_native_offsets_are_moved_only_when_asked():
    path = write_lines(Path("a.jsonl"), [{"text": EMOJI, "spans": [{"start": 5, "end": 8}]}])
    assert (phrases(read_dataset(path)), counted(read_dataset(path), "--offsets")) == ([[("m a", "")]], 1)
    assert phrases(read_dataset(DataFile(path, offsets="utf-16"))) == [[("Kim", "")]]


WRAPPED = {"type": "function", "function": TOOL}
OPENAI_CALL = {"type": "function", "function": {"name": "sky.forecast", "arguments": '{"city": "Oslo"}'}}


@pytest.mark.parametrize(
    "record",
    [
        {"text": TEXT, "tools": [TOOL], "calls": [{"name": "sky.forecast", "arguments": {"city": "Oslo"}}]},
        {"text": TEXT, "tools": [WRAPPED], "tool_calls": [OPENAI_CALL]},
        {"text": TEXT, "tools": json.dumps([TOOL]), "calls": json.dumps([CALL])},
        {
            "tools": [WRAPPED],
            "messages": [{"role": "User", "content": TEXT}, {"role": "assistant", "tool_calls": [OPENAI_CALL]}],
        },
    ],
)
def test_tool_records_in_each_form(record):
    dataset = read_dataset([record])
    [example], [request] = dataset.examples, open_texts([record])
    assert (dataset.task, example.text, example.tools, example.calls) == ("tools", TEXT, [TOOL], [CALL])
    assert (request.text, request.tools, request.calls) == (TEXT, [TOOL], None)


def test_bfcl_is_joined_to_its_answers_and_translated():
    properties = {"type": {"type": "any"}, "at": {"type": "tuple", "items": {"type": "float"}}}
    function = {"name": "map.pin", "parameters": {"type": "dict", "properties": properties}}
    question = {"question": [[{"role": "user", "content": TEXT}]], "function": [function]}
    path = write_lines(Path("pins.json"), [question | {"id": "q1"}, question | {"id": "q2"}])
    with pytest.raises(InputError, match="possible_answer"):
        read_dataset(path)
    truth = [{"map.pin": {"at": [[1, 2], ""], "type": [[{"size": [1, 2], "red": [True, ""]}]]}}]
    saved("possible_answer/pins.json", json.dumps({"id": "q1", "ground_truth": truth}))
    dataset = read_dataset(path)
    [example] = dataset.examples
    plain = {"type": "object", "properties": {"type": {}, "at": {"type": "array", "items": {"type": "number"}}}}
    styles = [[{"size": 1, "red": True}], [{"size": 1}], [{"size": 2, "red": True}], [{"size": 2}]]
    assert example.tools == [{"name": "map.pin", "description": "", "parameters": plain}]
    assert example.calls == [{"name": "map.pin", "accepted": {"at": [[1, 2]], "type": styles}, "optional": ["at"]}]
    assert counted(dataset, "no answer") == 1


def test_too_many_right_values_are_refused():
    value = {f"key{n}": [0, 1] for n in range(60)}
    with pytest.raises(InputError, match="over 10,000 right values"):
        read_dataset([{"text": TEXT, "tools": [TOOL], "calls": [{"sky.forecast": {"city": [value]}}]}])


@pytest.mark.parametrize(
    ("answers", "task"),
    [
        ([{"label": 3}], "label"),
        ([{"spans": [], "category": "news"}], "spans"),
        ([{"spans": ["oslo"]}], "spans"),
        ([{"output": {"city": "Oslo"}}], "text"),
        ([{"answer": word} for word in ("yes", "no", "no", "yes")], "label"),
        ([{"answer": word} for word in ("one", "two", "six", "ten")], "text"),
        ([{"answer": n // 3} for n in range(60)], "text"),
    ],
)
def test_the_task_is_detected(answers, task):
    assert read_dataset([{"text": TEXT} | answer for answer in answers]).task == task


def test_an_output_may_be_missing_only_if_the_task_is_given():
    records = [{"text": "a", "output": "b"}, {"text": "c"}]
    assert [example.output for example in read_dataset(records, task="text").examples] == ["b", None]
    assert (len(read_dataset(records).examples), counted(read_dataset(records), "no output")) == (1, 1)


def test_inspect_takes_overrides_and_counts_classes(cli):
    path = saved("mail.csv", "Betreff;Ordner;Von\nHallo;privat;a\nRechnung;Privat;b\n")
    assert '"Betreff", "Ordner", "Von"' in cli("inspect", path).err
    options = ("--text-column", "betreff", "--answer-column", "Ordner", "--task", "label", "--json")
    found = json.loads(cli("inspect", path, *options).out)
    assert (found["format"], found["task"], found["labels"]) == ("csv", "label", {"privat": 1, "Privat": 1})
    assert found["warnings"] == ["1 label(s) look like another, but are kept apart (first: id 2)."]
