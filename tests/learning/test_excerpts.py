"""Batches and trials take chunks of long documents."""

import math
from contextlib import closing

import pytest
from samples import ALL_RULES, labelled, letters
from scripted import Say

import macgraph
from macgraph.distill.traces import TeacherRun
from macgraph.evals.benchmark import Benchmark
from macgraph.evals.data_sets import DataSet
from macgraph.evals.peers.harness import VALIDATIONS, Harness
from macgraph.labels.dataset import read_dataset
from macgraph.learning.excerpts import Excerpts
from macgraph.state.settings import Settings
from macgraph.tasks.registry import build_task

CHUNKS = {"size": 100, "overlap": 20}


def files(count, first=0):
    """Ten letters each, in one line so that chunks begin in mid-sentence."""
    texts = (" ".join(letter["text"] for letter in letters(10, first + 10 * n)) for n in range(count))
    return [labelled(text, f"file-{first + n}") for n, text in enumerate(texts)]


def excerpts_of(records, **settings):
    settings = Settings(chunking=CHUNKS, **settings)
    return Excerpts(read_dataset(records).examples, build_task(settings), settings)


def phrases(examples):
    return {example.text[span.start : span.end] for example in examples for span in example.spans}


@pytest.fixture
def learn_files(learn_prose):
    return lambda **settings: learn_prose(files(8), val=files(1, 500), chunking=CHUNKS, gate="paired", **settings)


def test_a_budget_too_small_for_whole_documents_learns_every_rule_from_excerpts(learn_files, tmp_path):
    assert set(learn_files(max_calls=120).rules) == ALL_RULES
    assert not learn_files(max_calls=120, preset="paper", out=tmp_path / "whole").rules


def test_excerpts_do_not_overlap_and_hold_every_span_whole():
    [document], excerpts = read_dataset(files(1)).examples, excerpts_of(files(1))
    assert phrases(excerpts.all) == phrases([document])
    edges = {int(edge) for part in excerpts.all for edge in part.id.removeprefix("file-0[").rstrip("]").split(":")}
    chunks = build_task(Settings(chunking=CHUNKS)).passages(document.text)
    inside = {at for span in document.spans for at in range(span.start + 1, span.end)}
    assert {chunk.start for chunk in chunks} & inside
    assert not edges & inside
    assert "".join(part.text for part in excerpts.all) == document.text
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
    assert excerpts.all == excerpts.named(["a[0:2]", "a"]) == read_dataset(records).examples


def test_no_excerpt_of_the_document_behind_a_rules_example_is_in_its_trial(learn_files, server, run, monkeypatch):
    for module in ("learning.learn_session", "nodes.learn.gate"):
        monkeypatch.setattr(f"macgraph.{module}.TRIAL_EXAMPLES", 200)
    monkeypatch.setattr("macgraph.nodes.learn.gate.gains", lambda trial: True)
    server.always("creator", Say({"rule": "Mark the weather."}))  # it changes nothing, so its trial goes on to the end
    learn_files(start_from=["Mark people and dates."], tries=1, max_calls=220)
    step = next(step for step in run.journal.steps() if step.get("trial"))
    calls = [call for call in server.of("annotator") if "Mark the weather." in call.rules][: step["trial"]["examples"]]
    tried = {file["id"] for file in files(8) for call in calls if call.text in file["text"]}
    assert {file["id"] for file in files(8)} - tried == {step["edit"]["example_from"]}


@pytest.mark.parametrize("settings", [{"program": "a.py:b"}, {"corpus_metric": "a.py:b"}, {"preset": "paper"}])
def test_documents_stay_whole_for_the_users_code_and_for_the_paper(settings):
    assert excerpts_of(files(1), **settings).all == read_dataset(files(1)).examples


def test_patience_and_validation_wait_for_as_much_text_as_they_would_uncut(learn_files, run):
    per_document = excerpts_of(files(8)).per_example
    summary = learn_files(patience=1, validate_every=1, epochs=3).summary
    steps = run.journal.steps()
    last_gain = max(step["batch"] for step in steps if step["verdict"] == "accepted")
    assert summary["batches"] - last_gain == per_document > 4
    assert [step["batch"] for step in steps if step["kind"] == "validation"] == [0, per_document]


def test_the_estimate_counts_the_batches_of_excerpts(monkeypatch):
    def calls():
        estimate = macgraph.Run.estimate(
            files(8), val=files(1, 500), gate="strict", epochs=1, chunking=CHUNKS, questions=False
        )
        return estimate["One try a batch"]["calls"]

    cut, further_batches = calls(), math.ceil(len(excerpts_of(files(8)).all) / 8) - 1
    monkeypatch.setattr(Settings, "cuts_documents", False)
    assert cut - calls() == 2 * further_batches > 0  # a decision and a wording each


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


def test_a_peer_learns_from_excerpts_and_validates_on_as_many_as_its_budget_suits(server, tmp_path):
    def given(train, val, calls):
        contest = Benchmark(DataSet(train, val, []), tmp_path, {"base_url": server.url, "seed": 0}, {})
        with closing(Harness(contest, calls)) as harness:
            return harness.train, harness.val

    long = [labelled(" ".join(file["text"] for file in files(10, first)), f"long-{first}") for first in (0, 500)]
    train, val = given(long[:1], long[1:], 3 * VALIDATIONS)
    assert len(train) > 3
    assert "".join(part.text for part in train) == long[0]["text"]
    assert [part.id.partition("[")[0] for part in val] == ["long-500"] * 3
    assert given(letters(8), letters(8, 50), 3 * VALIDATIONS)[1] == read_dataset(letters(8, 50)).examples
