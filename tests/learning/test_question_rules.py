import re
from collections import Counter
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from samples import labelled, letters, read_json, read_lines, referrals
from scripted import Say, annotate, find, say_yes

import macgraph

pytestmark = pytest.mark.quick

SMALL = "scripted-3B"


@pytest.fixture
def learn_questions(learn):
    def learning(examples=None, **settings):
        usual = {"val": letters(4, 500), "kinds": "prose", "model": SMALL, "epochs": 2}
        return learn(examples or letters(16), **usual | settings)

    return learning


def shipped(run):
    return {rule["text"]: rule.get("question") for rule in read_json(run.constitution_file)["rules"]}


def edits(run):
    return [(s["verdict"], s["edit"]["action"], s["edit"]["new"]) for s in run.journal.steps() if s.get("edit")]


def test_each_rule_gets_the_cheapest_finders_that_propose_its_phrases(learn_questions, run, server):
    constitution = learn_questions(referrals(16), val=referrals(4, 500))
    assert shipped(run) == {
        "Mark people.": "names >= 0.5",
        "Mark dates.": "figures >= 0.5",
        "Mark amounts.": "figures >= 0.5",
        "Mark illnesses.": "any phrase >= 0.5",
    }
    assert constitution.summary["validation"]["after"]["f1"] == 100
    assert len({call.key for call in server.calls}) == len(server.calls)


def test_of_several_wordings_the_one_that_tells_phrases_from_their_neighbours_wins(learn_questions, run, server):
    wordings = iter(["Mark people or towns.", "Mark people.", "Mark towns."] * 50)
    server.script = lambda call: Say({"rule": next(wordings)}) if call.role == "creator" else None
    learn_questions([labelled(record["text"], kinds=["people"]) for record in letters(16)], val=None)
    assert list(shipped(run)) == ["Mark people."]
    assert any(re.search(r'must not fit: "(Oslo|Lima|Cairo)"', call.prompt) for call in server.of("creator"))


def test_a_rule_gets_the_threshold_that_parts_its_phrases_from_the_others(learn_questions, run, server):
    def script(call):
        if call.body.get("logprobs") and "people" in call.prompt:
            sure = 0.4 if annotate(call) == "Yes" else 0.2
            return Say("No", tokens={"No": 1 - sure, "Yes": sure})
        return None

    server.script = script
    learn_questions()
    assert shipped(run)["Mark people."] == "names >= 0.3"


def test_a_wording_to_which_the_model_always_says_yes_is_no_rule(learn_questions, run, server):
    server.script = lambda call: say_yes(0.9) if call.body.get("logprobs") else None
    learn_questions([labelled(f"we wrote the letter for Ms Zq{a}e", kinds=["people"]) for a in "abcdefgh"], val=None)
    assert shipped(run) == {}
    assert "everyday words too" in next(step["reason"] for step in run.journal.steps() if step.get("edit"))


@pytest.fixture
def learn_people_then_towns(learn_questions, server):
    """The rule for people is as unsure of a few people as it is of towns."""

    def script(call):
        if asked := re.search(r'Is "(.*)" .*people\?', call.prompt):
            return say_yes(0.9 if re.fullmatch(r"Ms Zq[a-g]\w", asked[1]) else 0.4)
        return say_yes(0.01) if "people's names?" in call.prompt else None

    server.script = script
    texts = [
        f"we saw Ms Zq{a}{b} in {town}" for a in "abcdefgh" for b, town in zip("ef", ["Oslo", "Lima"], strict=True)
    ]
    records = [labelled(text, kinds=["people", "towns"]) for text in texts]
    val = [labelled("we saw Ms Zqhx in Oslo", kinds=["people", "towns"])]
    return lambda **settings: learn_questions(records, **{"val": val, "validate_start": False} | settings)


def test_a_threshold_comes_down_once_a_later_rule_marks_what_kept_it_high(learn_people_then_towns, run):
    constitution = learn_people_then_towns()
    steps = [s for s in run.journal.steps() if s["verdict"] == "accepted" and "people" in s["edit"]["new"]]
    assert [step["edit"]["question"] for step in steps] == ["names >= 0.5", "names >= 0.3"]
    assert [span["text"] for span in constitution.invoke("we met Ms Zqhy in Lima")] == ["Ms Zqhy", "Lima"]
    assert shipped(run) == {"Mark people.": "names >= 0.3", "Mark towns.": "names >= 0.5"}
    [rule, _] = read_json(run.constitution_file)["rules"]
    assert rule["provenance"]["proposed_by"] == "creator"
    gained = sum(step["trial"]["after"] - step["trial"]["before"] for step in steps)
    assert rule["provenance"]["gain"] == pytest.approx(gained, abs=0.1)


@pytest.mark.parametrize(("decision", "question"), [("approve", "names >= 0.3"), ("refuse", "names >= 0.5")])
def test_a_reviewer_is_asked_once_about_a_lower_threshold(learn_people_then_towns, run, decision, question):
    diffs = []

    def reviewer(asked):
        if asked["kind"] == "edit" and asked["edit"]["proposed_by"] == "tuning":
            diffs.append([line for line in asked["diff"] if line[0] != " "])
            return {"decision": decision, "reason": "It marks enough."}
        return {"decision": "approve"}

    learn_people_then_towns(reviewer=reviewer)
    assert diffs == [["- Mark people. Question: `names >= 0.5`", "+ Mark people. Question: `names >= 0.3`"]]
    assert shipped(run)["Mark people."] == question


def test_the_journal_knows_that_thresholds_follow_the_last_validation(learn_people_then_towns, run):
    learn_people_then_towns(validate_every=50)
    first = next(step["step"] for step in run.journal.steps() if step["kind"] == "validation")
    assert run.journal.state_after(first)["phase"] == "thresholds"


def test_the_sign_off_names_an_approved_threshold_that_validation_undid(learn_people_then_towns, run):
    asked = []
    val = [labelled(f"we met Ms Zqa{n} and Ms Zqh{n}", kinds=["people"]) for n in "klmnop"]
    val = [record | {"spans": record["spans"][:1]} for record in val]
    learn_people_then_towns(val=val, reviewer=lambda question: asked.append(question) or {"decision": "approve"})
    assert shipped(run)["Mark people."] == "names >= 0.5"
    assert [each["edit"] for each in asked[-1]["lacks"]] == ['edit "Mark people." to names >= 0.3']


def test_a_reviewer_can_choose_a_threshold_as_the_diff_shows_it(learn_people_then_towns, run):
    wordings, problems = ["nouns >= 2", "names >= 0.35"], []

    def reviewer(asked):
        problems.append(asked.get("problem"))
        if asked.get("problem") or asked.get("edit", {}).get("proposed_by") == "tuning":
            return {"decision": "reword", "text": f"Mark people. Question: `{wordings.pop(0)}`"}
        return {"decision": "approve"}

    learn_people_then_towns(reviewer=reviewer)
    assert shipped(run)["Mark people."] == "names >= 0.35"
    assert ["a threshold below 1" in problem for problem in problems if problem] == [True]


def test_an_exported_list_is_read_back_without_a_warning(learn_questions, run, cli):
    learn_questions()
    assert cli("export", run.path, "--out", "rules.md").status == 0
    assert "outside the list" not in cli("export", "rules.md").err


def test_a_labels_own_name_is_worded_as_one_thing_if_it_has_no_plural(learn_questions, server):
    def relabel(record):
        return record | {"spans": [span | {"label": "Lab_value"} for span in record["spans"]]}

    learn_questions([*map(relabel, letters(8))], val=[*map(relabel, letters(4, 500))], epochs=1)
    assert any(call.prompt.endswith('" a lab value?') for call in server.calls)


def test_false_alarms_go_to_the_rule_that_made_them(learn_questions, run, server):
    server.script = lambda call: Say({"rule": "Mark people."}) if call.role == "editor" else None
    start = [{"text": "Mark dates.", "question": "figures >= 0.5"}]
    start += [{"text": "Mark people and towns.", "question": "names >= 0.5", "label": "people"}]
    learn_questions(start_from=start)
    assert ("accepted", "edit", "Mark people.") in edits(run)
    assert server.of("editor")[0].prompt.endswith("Reword this rule: Mark people and towns.")
    assert "Mark people and towns." not in shipped(run)


@pytest.mark.parametrize("model", [SMALL, "scripted"])
def test_what_a_pattern_marks_wrongly_gets_an_exception_for_its_label(learn_questions, run, server, model):
    server.script = lambda call: Say({"rule": "Do not mark towns."}) if "Do not mark" in call.prompt else None
    start = [{"pattern": "capitalised+", "label": "people", "pinned": True}]
    texts = [
        f"we saw Ms Zq{a}{b} in {town}"
        for a in "abcd"
        for b, town in zip("efg", ["Oslo", "Lima", "Cairo"], strict=True)
    ]
    constitution = learn_questions([labelled(text) for text in texts], val=None, start_from=start, model=model)
    assert shipped(run)["Do not mark towns."] == 'marks labelled "people" >= 0.5'
    assert [span["text"] for span in constitution.invoke("we met Ms Fenn in Lima")] == ["Ms Fenn"]


def test_a_reviewers_wording_does_not_keep_the_finders_of_the_old_one(learn_questions, run):
    answers = iter([{"decision": "reword", "text": "Mark dates, amounts, people and illnesses."}])
    learn_questions(reviewer=lambda question: next(answers, {"decision": "approve"}))
    assert shipped(run) == {"Mark dates, amounts, people and illnesses.": "any phrase >= 0.5"}


def test_a_hand_edit_in_the_state_runs_as_it_reads(server, run):
    graph, config = macgraph.learning_graph(InMemorySaver()), {"configurable": {"thread_id": "1"}}
    context = {"base_url": server.url, "model": SMALL, "kinds": "prose", "batch_size": 4}
    state = graph.invoke({"data": letters(16), "val": letters(4, 500), "out": str(run.path)}, config, context=context)
    rules = [rule | {"text": rule["text"].replace("dates", "dates and illnesses")} for rule in state["rules"]]
    graph.update_state(config, {"rules": [*rules, "Never mark towns."]})
    state = graph.invoke(None, config, context=context)
    assert {rule["text"]: rule["question"] for rule in state["rules"]} == {
        "Mark people.": "names >= 0.5",
        "Mark amounts.": "figures >= 0.5",
        "Mark dates and illnesses.": "any phrase >= 0.5",
        "Never mark towns.": "any phrase >= 0.5",
    }


@pytest.mark.parametrize(
    "settings",
    [{"max_calls": 200}, {"start_from": ["Mark dates."]}, {"prompts": {"annotator": "Rules:\n$rules\nText: $text"}}],
)
def test_a_run_that_needs_the_listing_annotator_keeps_it(learn_questions, run, settings):
    learn_questions(**settings)
    assert set(shipped(run).values()) == {None}


def test_labels_that_no_finder_sees_keep_the_listing_annotator(learn_questions, run):
    learn_questions([labelled(record["text"], kinds=["illnesses"]) for record in referrals(16)], val=None)
    assert shipped(run) == {"Mark illnesses.": None}


def test_the_paper_lists_under_rules_that_were_questions(learn, run, server):
    learn(
        letters(8),
        val=letters(4, 500),
        preset="paper",
        start_from=[{"text": "Mark dates.", "question": "figures >= 0.5"}],
    )
    assert set(shipped(run).values()) == {None}
    assert not any(call.kinds for call in server.calls)


@pytest.mark.parametrize("teacher", [SMALL, "scripted"])
def test_a_student_is_taught_one_question_at_a_time_and_none_from_validation(learn_questions, run, cli, teacher):
    learn_questions(model=teacher)
    assert cli("distill", run.path, "--out", "student", "--collect-only", "--no-top-up").status == 0
    chats = [line["messages"] for line in read_lines(Path("student/data/annotator.jsonl"))]
    asked = [re.fullmatch(r'Text: (.*)\n\nIs "(.*)" (.*)\?', chat[-2]["content"]) for chat in chats]
    lessons = [(*each.groups(), chat[-1]["content"]) for each, chat in zip(asked, chats, strict=True) if each]
    assert {answer for *_, answer in lessons} == {"Yes", "No"}
    assert all((answer == "Yes") == (phrase in find(subject, phrase)) for _, phrase, subject, answer in lessons)
    assert {text for text, *_ in lessons} <= {letter["text"] for letter in letters(16)}


def test_where_not_all_lessons_fit_the_noes_go_first(learn_questions, run, cli):
    learn_questions(referrals(16), val=referrals(4, 500))

    def collect(out, most):
        cli("distill", run.path, "--out", out, "--collect-only", "--no-top-up", "--set", f"most_traces={most}")
        return Counter(line["messages"][-1]["content"] for line in read_lines(Path(out, "data/annotator.jsonl")))

    whole = collect("whole", 9999)
    assert whole["No"] > whole["Yes"] + 10
    assert collect("fewer", whole.total() - 10) == whole - Counter(No=10)
    few = collect("few", whole["Yes"] // 2)
    assert few["Yes"] / 2 <= few["No"] <= 2 * few["Yes"]


def test_a_rule_that_the_pool_bears_out_is_not_pruned_for_a_few_validation_examples(learn_questions, run):
    learn_questions(
        val=[labelled(record["text"], kinds=["people", "dates"]) for record in letters(4, 500)], validate_every=9
    )
    assert "Mark amounts." in shipped(run)


def test_the_budget_that_is_kept_for_scoring_grows_with_the_rules(learn_questions, run):
    val = letters(40, 500)
    learn_questions(val=val, questions=True, validate_start=False, max_calls=sum(len(e["text"]) for e in val) // 10)
    assert shipped(run)


def test_questions_do_not_ship_beside_patterns_where_the_model_is_not_asked(learn, run):
    """Validation has no illness, so the model gains nothing there."""
    constitution = learn(val=letters(4, 500), model=SMALL)
    assert ("accepted", "add", "Mark illnesses.") in edits(run)
    assert not read_json(run.constitution_file)["combination"]["model"]
    assert "Mark illnesses." not in constitution.rules
