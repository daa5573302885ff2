"""Exports of annotation tools, as they really come."""

import json
from pathlib import Path

import pytest
from samples import write_lines

from macgraph import DataFile, InputError
from macgraph.labels.dataset import read_dataset

EXPORTS = Path(__file__).with_name("exports")
TOKENS = [{"tokens": ["Ms", "Roe", "paid"], "ner_tags": [1, 2, 0]}]


def phrases(source):
    return [(e.text[span.start : span.end], span.label) for e in read_dataset(source).examples for span in e.spans]


@pytest.mark.parametrize(
    ("name", "examples", "spans", "first"),
    [
        ("ls_unlabelled_csv.csv", 8, 8, ("Ms Roe", "PER")),
        ("kaggle_pii.json", 8, 4, ("Ms Roe", "NAME_STUDENT")),
        ("token_with_space.conll", 1, 1, ("Last Name", "PER")),
        ("ls_taxonomy.json", 8, 8, ("Ms Roe", "Name")),
        ("ls_clean_json_min.json", 9, 8, ("Ms Roe", "PER")),
        ("ls_paragraphs.json", 8, 8, ("Ms Roe", "PER")),
        ("ls_crlf.json", 1, 1, ("Ida Voss", "PER")),
        ("ls_completions.json", 1, 1, ("Ida Voss", "PER")),
        ("ls_html.json", 1, 1, ("Ida Voss", "PER")),
        ("blank_token.conll", 1, 1, ("Ida", "PER")),
        ("label_with_space.conll", 2, 2, ("Ida Voss", "Full name")),
        ("hf_tokens.parquet", 8, 8, ("Ms Roe", "PER")),
        ("spacy_to_json.jsonl", 8, 8, ("Ms Roe", "PER")),
        ("train.spacy", 8, 8, ("Ms Roe", "PER")),
        ("spacy_pairs.json", 2, 1, ("Ida Voss", "PER")),
        ("dataturks.jsonl", 1, 1, ("Ida Voss", "Name")),
    ],
)
def test_an_export_gives_its_spans(name, examples, spans, first):
    found = phrases(EXPORTS / name)
    assert (len(read_dataset(EXPORTS / name).examples), len(found), found[0]) == (examples, spans, first)


def test_a_task_that_nobody_annotated_is_counted():
    assert "1 record(s) have no submitted annotation" in read_dataset(EXPORTS / "ls_unlabelled_csv.csv").warnings[0]


def test_a_link_to_an_upload_is_not_a_text():
    with pytest.raises(InputError, match="only a link to an uploaded file"):
        read_dataset(EXPORTS / "ls_url.json")


def test_older_doccano_classes_are_read():
    assert [example.label for example in read_dataset(EXPORTS / "doccano_old_classes.jsonl").examples] == ["4", "6"]


def test_numbered_tags_ask_for_their_names_and_the_advice_works(cli):
    refused = cli("inspect", EXPORTS / "hf_tokens.jsonl")
    assert (refused.status, "--tag-names O,B-PER,I-PER" in refused.err) == (2, True)
    assert (
        json.loads(cli("inspect", EXPORTS / "hf_tokens.jsonl", "--tag-names", "O,B-PER,I-PER", "--json").out)["spans"]
        == 8
    )


def test_a_hugging_face_data_set_brings_its_names():
    from datasets import ClassLabel, Dataset, DatasetDict, Sequence

    tagged = Dataset.from_list(TOKENS).cast_column("ner_tags", Sequence(ClassLabel(names=["O", "B-PER", "I-PER"])))
    assert phrases(tagged) == [("Ms Roe", "PER")]
    classes = Dataset.from_list([{"text": "Hi", "label": 1}]).cast_column("label", ClassLabel(names=["no", "yes"]))
    assert read_dataset(classes).examples[0].label == "yes"
    with pytest.raises(InputError, match="choose one"):
        read_dataset(DatasetDict(train=tagged))


def test_spacy_pairs_are_read_from_python():
    assert phrases([("Ida rang.", {"entities": [(0, 3, "PER")]})]) == [("Ida", "PER")]


@pytest.mark.parametrize("gap", ["\t", " "])
def test_conll_may_have_comments_numbers_and_its_tag_in_any_column(gap):
    rows = [
        "# newdoc id = a",
        "# text = Ida's here, O",
        "1 Ida B-PER - kim",
        "2 's O - -",
        "3 here O - -",
        "4 , O - -",
        "5 O O - -",
    ]
    rows += ["", "# newdoc id = b", "1 # O - -", "2 Oslo B-LOC - kim"]
    Path("a.txt").write_text("\n".join(row if row.startswith("#") else row.replace(" ", gap) for row in rows))
    examples = read_dataset("a.txt").examples
    assert [(e.text, e.document) for e in examples] == [("Ida's here, O", "document-1"), ("# Oslo", "document-2")]
    assert phrases("a.txt") == [("Ida", "PER"), ("Oslo", "LOC")]


@pytest.mark.parametrize(
    "rows",
    [
        ["1 Ida B-PER O", "2 rang O O", "3 Oslo O B-LOC"],
        ["Ida B-PER NNP B-NP", "rang O VBD B-VP", "Oslo O NNP B-NP"],
        ["s1 1 Ida B-PER", "s1 2 rang O", "s1 3 Oslo O"],
        ["1-1 0-3 Ida B-PER", "1-2 4-8 rang O", "1-3 9-13 Oslo O"],
        ["B-PER Ida", "O rang", "O Oslo"],
    ],
)
def test_conll_columns_are_told_by_what_they_hold(rows):
    Path("a.conll").write_text("\n".join(rows))
    assert (read_dataset("a.conll").examples[0].text, phrases("a.conll")) == ("Ida rang Oslo", [("Ida", "PER")])


@pytest.mark.parametrize(
    "record",
    [
        {"text": "Ida rang", "labels": ["B-PER", "O"]},
        {"tokens": ["Ida", "rang"], "tags": ["NNP", "VBD"], "labels": ["b-PER", "o"]},
        {"tokens": ["Ida", "rang"], "ner_tags": ["B-PER", "O"], "spans": ["PER: Ida"]},
    ],
)
def test_tags_of_tokens_are_never_taken_for_classes_or_the_other_way(record):
    assert phrases([record]) == [("Ida", "PER")]


def test_a_skipped_task_is_not_a_text_with_nothing_private():
    span = {"start": 0, "end": 3, "labels": ["PER"]}
    done = {"data": {"text": "Ida"}, "completions": [{"result": [{"type": "labels", "value": span}]}]}
    exports = [
        [done, {"data": {"text": "Tom"}, "completions": [{"skipped": True, "result": []}]}],
        [{"id": 1, "text": "Ida", "label": [span]}, {"id": 2, "text": "Tom"}],
    ]
    assert [[example.text for example in read_dataset(export).examples] for export in exports] == [["Ida"]] * 2


def test_of_two_columns_of_tags_the_user_can_choose():
    Path("a.conll").write_text("Ida B-PER B-NP\nrang O B-VP\n")
    assert phrases(DataFile("a.conll", answer_column="2")) == [("Ida", "PER")]


def test_of_two_annotators_in_a_flat_export_one_is_read():
    rows = [
        {
            "id": 1,
            "text": "Ida rang Tom",
            "annotator": who,
            "annotation_id": who,
            "ner": [{"start": at, "end": at + 3, "labels": ["PER"]}],
        }
        for who, at in ((1, 0), (2, 9))
    ]
    write_lines(Path("a.jsonl"), rows)
    assert (phrases("a.jsonl"), phrases(DataFile("a.jsonl", annotator="2"))) == ([("Ida", "PER")], [("Tom", "PER")])


def test_the_user_says_which_labels_are_private():
    write_lines(Path("a.jsonl"), [{"text": "Ida of Oslo", "spans": [[0, 3, "PERSON"], [7, 11, "LOC"]]}])
    assert phrases(DataFile("a.jsonl", only_labels="person,EMAIL")) == [("Ida", "PERSON")]
    assert phrases(DataFile("a.jsonl", ignore_labels=["PERSON"])) == [("Oslo", "LOC")]
    with pytest.raises(InputError, match='no label "PER"'):
        read_dataset(DataFile("a.jsonl", only_labels="PER,LOC"))
