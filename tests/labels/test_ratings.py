"""Rated answers, and conversations that end on the user's turn."""

from pathlib import Path

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from samples import write_lines

from macgraph import DataFile, InputError
from macgraph.labels.dataset import read_dataset
from macgraph.tasks.text.task import check_outputs

pytestmark = pytest.mark.quick

ASKED, SAID = {"role": "user", "content": "How far?"}, {"role": "assistant", "content": "3 miles"}


def rated(*ratings, key="score", answer="output", **more):
    return [{"text": f"Q{n}", answer: f"A{n}", key: rating, **more} for n, rating in enumerate(ratings)]


def verdicts(source, **options):
    return {e.text: "bad" if e.complaint else e.output or e.label for e in read_dataset(source, **options).examples}


@pytest.mark.parametrize(
    ("key", "good", "bad"),
    [
        ("score", 1, 0),
        ("score", 0.8, 0.25),
        ("score", "0,9", "0,1"),
        ("score", True, False),
        ("Score", 1, -1),
        ("score", 4, 2),
        ("score", "8/10", "3 out of 10"),
        ("score", "90%", "1%"),
        ("rating", 5.0, 1.0),
        ("rating", "4 stars", "1 star"),
        ("User Rating", "thumbs_up", "Thumbs-Down"),
        ("stars", "5", "2"),
        ("thumbs_up", "TRUE", "FALSE"),
        ("feedback", "👍🏽", "👎"),
        ("feedback", {"score": 1}, {"score": 0, "comment": "No."}),
        ("vote", "up", "down"),
    ],
)
def test_only_a_well_rated_output_is_a_right_answer(key, good, bad):
    assert verdicts(rated(good, bad, key=key)) == {"Q0": "A0", "Q1": "bad"}


def test_a_true_or_false_label_rates_an_output():
    assert verdicts(rated(True, False, key="label", answer="completion"), task="text") == {"Q0": "A0", "Q1": "bad"}


def test_what_is_unrated_middling_or_disputed_is_no_right_answer():
    records = [*rated("5E+00", 3, "NaN", 5, 3), {"text": "Q3", "output": "A3", "score": 1}]
    records[4]["comment"] = "Too long."
    assert verdicts(records) == {"Q0": "A0", "Q3": "bad", "Q4": "bad"}
    assert "2 answer(s) have no rating, or a middling one" in " ".join(read_dataset(records).warnings)
    assert verdicts(rated(1, 2, key="stars")) == {"Q0": "bad", "Q1": "bad"}


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        (rated(1, 2, 3), "runs from 1 to 3, which does not show its scale"),
        (rated(0, 5), "runs from 0 to 5"),
        (rated(2, 9), "runs from 2 to 9"),
        (rated(1, 1, key="rating"), "runs from 1 to 1"),
        (rated(1, "so-so"), 'item 2: "score" is "so-so"'),
        (rated(0, 4, key="stars"), 'item 1: "stars" is "0"'),
        (rated("7/5"), '"score" is "7/5"'),
        (rated(1, 0, rating=5), 'any of "rating", "score"'),
    ],
)
def test_an_ambiguous_rating_is_refused(records, cause):
    with pytest.raises(InputError, match=cause):
        read_dataset(records)


def test_a_table_with_a_comment_survives_a_run_folder():
    Path("r.csv").write_text("Question;Answer;Score;Comment;Correction\nQ0;A0;1;;\nQ1;A1;0;Use km.;\nQ2;A2;0;No.;B2\n")
    examples = read_dataset("r.csv", task="text").examples
    assert [(e.output, e.complaint) for e in examples] == [
        ("A0", None),
        (None, {"output": "A1", "comment": "Use km."}),
        ("B2", {"output": "A2", "comment": "No."}),
    ]
    assert (
        read_dataset(write_lines(Path("split.jsonl"), [e.record() for e in examples]), task="text").examples == examples
    )


def test_feedback_that_is_not_read_is_named():
    [warning] = read_dataset(rated(0, key="tone_score")).warnings
    assert warning == '1 key(s) were not read as feedback, which needs a "score" (first: "tone_score").'


def test_a_score_that_is_no_rating_is_left_alone():
    assert verdicts(DataFile(write_lines(Path("r.jsonl"), rated(153, 0)), format="native")) == {"Q0": "A0", "Q1": "A1"}
    for scores in [(0.9, 0.3), (1, 0), (5, 1)]:  # a classifier's confidence, a class as a number, a review's stars
        assert verdicts(rated(*scores, answer="label", reason="It says so.")) == {"Q0": "A0", "Q1": "A1"}
    assert verdicts(rated(1, 0, answer="expected_output")) == {"Q0": "A0", "Q1": "A1"}


def test_a_badly_rated_class_is_left_out_unless_it_was_corrected():
    records = [record | {"label": "loans"} for record in rated(1, 0, 0, answer="label")]
    records[2]["correction"] = "accounts"
    assert [(e.text, e.label) for e in read_dataset(records).examples] == [("Q0", "loans"), ("Q2", "accounts")]
    assert verdicts(rated(0.9, 0.1, answer="label", comment="Hm.")) == {"Q0": "A0"}


def test_a_conversation_may_end_on_the_users_turn():
    turns = [ASKED, SAID, {"role": "user", "content": "And back?"}]
    [answered] = read_dataset([{"messages": turns, "expected_output": "5 km"}]).examples
    assert (answered.turns, answered.output) == (turns, "5 km")
    assert answered.text == "user: How far?\n\nassistant: 3 miles\n\nuser: And back?"
    assert read_dataset([{"messages": turns, "label": "travel"}]).examples[0].label == "travel"
    open_ended = read_dataset([{"messages": turns}, {"messages": [ASKED, SAID]}], task="text").examples
    assert [example.output for example in open_ended] == [None, "3 miles"]
    check_outputs(open_ended)
    with pytest.raises(InputError, match="your own --metric"):
        check_outputs(open_ended[:1])
    with pytest.raises(InputError, match="--task text keeps them"):
        read_dataset([{"messages": turns, "comment": "Odd."}])
    assert read_dataset([{"messages": [ASKED, SAID], "label": "travel"}]).examples[0].output == "3 miles"


def test_a_conversations_rating_is_of_its_last_reply():
    used = [AIMessage("", tool_calls=[{"name": "map", "args": {}, "id": "1"}]), ToolMessage("3", tool_call_id="1")]
    conversations = [[ASKED, SAID], [ASKED, SAID, ASKED], [HumanMessage("How far?"), *used, AIMessage("3 miles")]]
    examples = read_dataset([{"messages": each, "score": 0, "comment": "Use km."} for each in conversations]).examples
    complaint = {"output": "3 miles", "comment": "Use km."}
    assert [(e.text, e.output, e.complaint) for e in examples] == [("How far?", None, complaint)] * 3
