"""Batches and trials take chunks of long documents."""

import pytest
from samples import ALL_RULES, labelled, letters

import macgraph
from macgraph.distill.traces import TeacherRun
from macgraph.readers.dataset import read
from macgraph.runtime.excerpts import Excerpts
from macgraph.runtime.parts import task_for
from macgraph.state.settings import Settings

CHUNKS = {"size": 100, "overlap": 20}


def files(count, first=0):
    """Ten letters each, in one line so that chunks begin in mid-sentence."""
    texts = (" ".join(letter["text"] for letter in letters(10, first + 10 * n)) for n in range(count))
    return [labelled(text, f"file-{first + n}") for n, text in enumerate(texts)]


def excerpts_of(records):
    settings = Settings(chunking=CHUNKS)
    return Excerpts(read(records).examples, task_for(settings), settings)


def phrases(examples):
    return {example.text[span.start : span.end] for example in examples for span in example.spans}


@pytest.fixture
def learn_files(learn):
    return lambda **settings: learn(files(8), val=files(1, 500), chunking=CHUNKS, gate="paired", **settings)


def test_a_budget_too_small_for_whole_documents_learns_every_rule_from_excerpts(learn_files, tmp_path):
    assert set(learn_files(max_calls=120).rules) == ALL_RULES
    assert not learn_files(max_calls=120, excerpts=False, out=tmp_path / "whole").rules


def test_excerpts_hold_every_span_whole_and_no_part_of_one():
    [document], excerpts = read(files(1)).examples, excerpts_of(files(1))
    assert phrases(excerpts.all) == phrases([document])
    edges = {int(edge) for part in excerpts.all for edge in part.id.removeprefix("file-0[").rstrip("]").split(":")}
    chunks = task_for(Settings(chunking=CHUNKS)).passages(document.text)
    inside = {at for span in document.spans for at in range(span.start + 1, span.end)}
    assert {chunk.start for chunk in chunks} & inside
    assert not edges & inside
    assert excerpts.named([part.id for part in excerpts.all]) == excerpts.all


def test_sparse_labels_are_not_drowned_in_chunks_with_nothing_to_mark():
    filler = "Nothing happened on that day, or so they said. " * 50
    excerpts = excerpts_of([labelled(f"Ms Roe wrote. {filler}", "sparse"), labelled(filler, "empty")])
    kept = [(excerpts.source_of(part.id), bool(part.spans)) for part in excerpts.all]
    assert kept == [("sparse", True), ("sparse", False), ("empty", False)]


def test_a_short_text_or_one_whose_spans_fit_no_chunk_stays_whole():
    records = [
        labelled("Ms Roe wrote.", "a[0:2]"),
        {"id": "a", "text": "word " * 80, "spans": [{"start": 5, "end": 299}]},
    ]
    excerpts = excerpts_of(records)
    assert excerpts.all == excerpts.named(["a[0:2]", "a"]) == read(records).examples


def test_no_excerpt_of_the_document_behind_a_rules_example_is_in_its_trial(learn_files, server, run):
    learn_files(start_from=["Mark people and dates."], batch_size=16, patience=1, max_calls=70)
    [source] = [step["edit"]["example_from"] for step in run.journal.steps() if step["verdict"] == "accepted"]
    [trial] = [step["trial"] for step in run.journal.steps() if step["verdict"] == "accepted"]
    tried = [call.text for call in server.of("annotator") if "Mark amounts." in call.rules][: trial["examples"]]
    sources = {file["id"] for file in files(8) for text in tried if text in file["text"]}
    assert len(sources) > 3
    assert source in {file["id"] for file in files(8)} - sources


def test_the_users_metric_sees_whole_documents_also_in_a_fork(learn_files, run, tmp_path):
    learn_files()
    seen = set()

    def metric(example, answer):
        seen.add(example["text"])
        return len(answer) / 30

    first = next(step["step"] for step in run.journal.steps() if step["verdict"] == "accepted")
    macgraph.fork(run.path, out=tmp_path / "fork", step=first, metric=metric)
    assert len(seen) > 1
    assert seen <= {file["text"] for file in files(8) + files(1, 500)}


@pytest.mark.parametrize("changes", [{"chunking": {"size": 200}}, {"preset": "paper", "epochs": 3}])
def test_a_fork_with_other_chunks_or_none_goes_on(learn_files, run, tmp_path, changes):
    learn_files()
    first = next(step["step"] for step in run.journal.steps() if step["verdict"] == "accepted")
    assert set(macgraph.fork(run.path, out=tmp_path / "fork", step=first, **changes).rules) == ALL_RULES


def test_every_call_on_an_excerpt_can_teach_a_student(learn_files, run, server):
    learn_files()
    assert len(TeacherRun(run, least_score=0).traces("annotator")) == len(server.of("annotator"))
