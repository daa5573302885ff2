"""Grounding, chunking and scoring."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from macgraph.state.example import Example, Passage, Span
from macgraph.state.settings import Chunking
from macgraph.tasks.protocol import sum_counts
from macgraph.tasks.spans.chunking import chunk_text
from macgraph.tasks.spans.grounding import TextIndex
from macgraph.tasks.spans.task import SpanTask

pytestmark = pytest.mark.quick

TASK = SpanTask(1, Chunking())
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


@pytest.mark.parametrize(
    ("text", "phrase", "found"),
    [
        ("Ann met Anna and ANN.", "Ann", ["Ann", "ANN"]),
        ("Call Mr\u00a0 Tam\nRoe now", "mr tam roe", ["Mr\u00a0 Tam\nRoe"]),
        ("It is O’Dea’s car", "O'Dea", ["O’Dea"]),
        ("It is Ode's car", '"Ode",', ["Ode"]),
        ("He is a therapist", "the rapist", []),
        ("Room 1204", "120", []),
        ("Paid $ 40 and (7)", "$40", ["$ 40"]),
        ("田中さんは東京に住む", "東京", ["東京"]),
        ("สมชายไปตลาด", "สมชาย", ["สมชาย"]),
        ("Die Straße in İzmir", "STRASSE", ["Straße"]),
        ("Rene\u0301 left", "René", ["Rene\u0301"]),
        ("Rene\u0301 left", "Rene", ["Rene\u0301"]),
        ("Rene met René", "Rene", ["Rene"]),
        ("José García met Ms Roe", "Jose Garcia", ["José García"]),
        ("José García met Ms Roe", "Ms. Roe", ["Ms Roe"]),
        ("It cost 1.5", "15", []),
        ("😀 Kim", "Kim", ["Kim"]),
        ("a, b", ",", []),
        ("anything", "", []),
    ],
)
def test_grounding(text, phrase, found):
    assert [text[start:end] for start, end in TextIndex(text).find(phrase)] == found


@seeded
@given(st.text(), st.text(st.characters(categories=["Lu", "Ll", "Nd"]), min_size=1), st.text())
def test_a_word_is_found_where_it_stands(before, word, after):
    start = len(before) + 1
    assert (start, start + len(word)) in TextIndex(f"{before} {word} {after}").find(word)


@seeded
@given(st.lists(st.sampled_from(["word", "Mr. ", ". ", "\n", " ", "。", "字", "x" * 70]), max_size=200))
def test_no_short_phrase_is_lost_at_a_seam(pieces):
    text, size, overlap = "".join(pieces), 100, 20
    passages = chunk_text(text, size, overlap)
    assert all(len(p.text) <= size and text[p.start : p.end] == p.text for p in passages)
    for start in range(len(text)):
        end = min(len(text), start + overlap)
        assert text[start:end].isspace() or any(p.start <= start and end <= p.end for p in passages)


def test_chunks_end_at_sentences_and_not_after_titles():
    passages = chunk_text("The clerk then wrote to Mr. Roe again. " * 20, 200, 20)
    assert all(passage.text.endswith("again. ") for passage in passages)


def ground(text, *phrases):
    return TASK.ground(text, [(Passage(0, text), list(phrases))])


def test_phrases_not_in_the_text_are_dropped_and_counted():
    assert ground("Kim and Kim", "Kim", "Lee") == {"spans": [Span(0, 3), Span(8, 11)], "dropped": 1}


def test_a_phrase_that_a_seam_cut_short_gives_way_to_the_whole():
    text = "Seen on 3 May 2001 here"
    replies = [(Passage(0, text[:13]), ["3 May"]), (Passage(5, text[5:]), ["3 May 2001"])]
    assert TASK.ground(text, replies)["spans"] == [Span(8, 18)]


def test_figures_are_summed_over_the_corpus():
    first = Example("1", "Kim saw Kim in Rome", (Span(0, 3, "NAME"), Span(8, 11, "NAME"), Span(15, 19, "TOWN")))
    second = Example("2", "Lee ran far", (Span(0, 3, "NAME"),))
    answers = [(first, ground(first.text, "Kim")), (second, ground(second.text, "ran", "far", "Oslo"))]
    counts = sum_counts(TASK.match(example, answer) for example, answer in answers)
    assert SpanTask(2, Chunking()).report(counts) == {
        "precision": 33.3,
        "recall": 33.3,
        "f1": 33.3,
        "f_beta": 33.3,
        "offsets": {"precision": 50.0, "recall": 50.0, "f1": 50.0, "f_beta": 50.0, "beta": 2},
        "leakage": 53.8,
        "on_target": 50.0,
        "recall_by_label": {"NAME": 66.7, "TOWN": 0.0},
        "leakage_by_label": {"NAME": 33.3, "TOWN": 100.0},
        "dropped_phrases": 1,
    }


def test_beta_makes_a_miss_cost_more():
    task = SpanTask(2, Chunking())
    assert task.score({"tp": 1, "fn": 1}) == pytest.approx(500 / 9)
    assert task.score({"tp": 1, "fp": 1}) == pytest.approx(500 / 6)
