"""Starting prompts, what counts as an atomic edit, and the figures."""

import json

import pytest

import macgraph
from macgraph.probing.atomic import find_edit_flaw, find_rewrite_flaw, move_spans, substitute_concept
from macgraph.probing.figures import measure_steering, self_bleu
from macgraph.probing.starting_prompts import read_prompts
from macgraph.probing.traces import ConceptEdit, EditTrace
from macgraph.state.example import Span

pytestmark = pytest.mark.quick

PARK = "A man and his son play in a park."


def edit(action, concept, new=""):
    return ConceptEdit(action=action, concept=concept, new=new)


@pytest.mark.parametrize(
    ("made", "after", "flaw"),
    [
        (edit("replace", "man", "woman"), "A woman and her son play in a park.", None),
        (edit("remove", "son"), "A man plays in a park.", None),
        (edit("add", "time", "at night"), "A man and his son play in a park at night.", None),
        (edit("add", "time", "at night"), PARK, "does not do"),
        (edit("add", "count", "in 20 words"), PARK + " In 50 words.", "does not do"),
        (edit("replace", "man", "woman"), "A man, a woman and his son play in a park.", "does not do"),
        (edit("replace", "man", "woman"), "A woman and her dog play in a park.", "more than one"),
        (edit("add", "length", "Be brief."), PARK + " Do not be brief.", "more than one"),
        (edit("add", "length", "Answer in one sentence."), PARK + " Answer in ten sentences.", "does not do"),
        (edit("remove", "son"), "A man plays.", "more than one"),
        (edit("add", "time", "at night"), PARK + " At night, owls hunt mice there.", "more than one"),
    ],
)
def test_a_rewrite_must_make_its_edit_and_no_other(made, after, flaw):
    found = find_rewrite_flaw(made, PARK, after)
    assert found is None if flaw is None else flaw in found


@pytest.mark.parametrize(
    "made", [edit("remove", "ark"), edit("remove", PARK), edit("replace", "man", "Man"), edit("add", "place", "a park")]
)
def test_an_edit_that_cannot_work_is_caught_before_the_mutator(made):
    assert find_edit_flaw(made, PARK)


@pytest.mark.parametrize(
    ("before", "made", "after"),
    [
        (PARK, edit("remove", "in a park"), "A man and his son play."),
        ("A1 = 12\nB = 2\nWhat is B?", edit("replace", "2", "2^3"), "A1 = 12\nB = 2^3\nWhat is B?"),
        ("A = 1\nC = 4 + A\nWhat is C?", edit("replace", "4 + A", "4 - A"), "A = 1\nC = 4 - A\nWhat is C?"),
        ("公園で犬が遊ぶ", edit("replace", "犬", "猫"), "公園で猫が遊ぶ"),
    ],
)
def test_a_substitution_is_atomic(before, made, after):
    assert substitute_concept(made, before) == after
    assert find_rewrite_flaw(made, before, after) is None


def test_spans_follow_an_edit_unless_it_touches_them():
    spans = [Span(8, 14, "GUEST")]
    assert move_spans(spans, "We told Ms Roe.", "We have told Ms Roe twice.") == [Span(13, 19, "GUEST")]
    assert move_spans(spans, "We told Ms Roe.", "We told Ms Roebuck.") is None


def test_self_bleu_runs_from_unlike_to_equal():
    assert self_bleu([PARK, PARK]) == 1
    assert self_bleu(["one two three four", "five six seven eight"]) == 0
    assert self_bleu([PARK]) is None


def test_success_is_counted_within_each_step_and_over_seeds():
    starts = [EditTrace(id=name, arm="start", start=name, prompt=name) for name in "ab"]
    ends = [("a", 0, 1, True), ("b", 0, 2, True), ("a", 1, 2, None), ("b", 1, 2, True)]
    traces = [EditTrace(id="", arm="guided", start=a, seed=b, depth=c, success=d) for a, b, c, d in ends]
    figures = measure_steering(starts, {"guided": traces, "unguided": traces}, steps=2, seeds=2)
    assert figures["guided"]["within"] == [{"mean": 25, "spread": 35.4}, {"mean": 75, "spread": 35.4}]
    assert (figures["guided"]["invalid"], figures["gain_interval"]) == (1, [0, 0])


def test_a_few_prompts_that_all_went_one_way_leave_doubt():
    starts = [EditTrace(id=name, arm="start", start=name, prompt=name) for name in "abcdefgh"]
    arms = {
        arm: [EditTrace(id="", arm=arm, start=start.id, seed=0, depth=1, success=arm == "guided") for start in starts]
        for arm in ("guided", "unguided")
    }
    figures = measure_steering(starts, arms, steps=1, seeds=1)
    assert (figures["guided"]["interval"], figures["unguided"]["interval"]) == ([63.1, 100], [0, 36.9])


CAPTIONS = [{"image_id": n, "caption": text} for n, text in ((1, " Why, café?"), (1, "Same image."), (2, "How, tea? "))]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("lines.txt", "Why, café?\r\n\r\nHow, tea?\r\nWhy, café?\r\n"),
        ("table.csv", "Id;Full Problem;Full Answer\r\n1;Why, café?;2\r\n2;How, tea?;3\r\n"),
        ("alpaca.json", '[{"instruction": "Why, café?", "input": ""}, {"Instruction": "How, tea?", "input": ""}]'),
        ("coco.json", json.dumps({"images": [], "annotations": CAPTIONS}, ensure_ascii=False)),
        ("list.json", '["Why, café?", "How, tea?"]'),
    ],
)
def test_prompts_are_read_as_people_save_them(tmp_path, name, content, encoding):
    (tmp_path / name).write_bytes(content.encode(encoding))
    assert read_prompts(tmp_path / name)[0] == ["Why, café?", "How, tea?"]


@pytest.mark.parametrize(
    ("records", "message"),
    [([{"a": "b"}], "holds no prompts"), ([{"prompt": 4}], "not a text"), (["x" * 5000], "shorten")],
)
def test_bad_prompts_are_refused(records, message):
    with pytest.raises(macgraph.InputError, match=message):
        read_prompts(records)
