import re

import pytest
from samples import letters, referrals
from scripted import Say, annotate

import macgraph
from macgraph.learning import combining

pytestmark = pytest.mark.quick


def edits(run):
    return [(step["verdict"], step["edit"]["new"]) for step in run.journal.steps() if step.get("edit")]


@pytest.fixture
def learn_draft(learn):
    def learning(examples=None, **settings):
        usual = {"val": letters(4, 500), "kinds": "prose", "candidates": 1, "questions": False}
        return learn(examples or letters(16), **usual | settings)

    return learning


def test_a_draft_has_a_rule_for_each_label_and_one_trial_for_all(learn_draft, run, server):
    constitution = learn_draft()
    assert set(constitution.rules) == {"Mark people.", "Mark dates.", "Mark amounts."}
    steps = [step for step in run.journal.steps() if step["verdict"] == "accepted"]
    assert [(step["batch"], step["trial"]["after"]) for step in steps] == [(0, 100)] * 3
    assert not server.of("decision")
    shown = [rule["example"] for rule in constitution.engine.stored.rules]
    assert len(set(shown)) == 3
    assert constitution.summary["uncovered"] == []


def test_a_draft_that_does_no_better_than_no_rules_is_not_kept(learn_draft, server):
    server.always("annotator", Say({"phrases": []}))
    constitution = learn_draft()
    assert constitution.rules == []
    assert constitution.summary["uncovered"] == ["amounts", "dates", "people"]


def test_a_wording_that_fails_lint_gives_way_to_the_labels_own_words(learn_draft, server):
    server.always("creator", Say({"rule": "Mark everything."}))
    assert set(learn_draft().rules) == {"Mark people's names.", "Mark dates.", "Mark amounts."}


def test_a_refused_rule_is_left_out_of_the_trials_that_follow(learn_draft):
    scores = []

    def reviewer(question):
        if question["kind"] == "edit":
            scores.append(question["trial"]["after"])
            if "dates" in question["edit"]["new"]:
                return {"decision": "refuse", "reason": "Dates are public."}
        return {"decision": "approve"}

    constitution = learn_draft(reviewer=reviewer)
    assert set(constitution.rules) == {"Mark people.", "Mark amounts."}
    assert scores[0] == 100 > scores[-1]
    assert "No rule covers dates" in " ".join(constitution.summary["warnings"])


def test_one_unusable_reply_is_asked_for_again(learn, server):
    server.script = lambda call: (
        Say({"rule": ""}) if call.role == "creator" and len(server.of("creator")) == 1 else None
    )
    assert learn().rules[-1] == "Mark illnesses."


def test_a_fork_goes_on_with_the_rule_that_a_budget_stopped(learn, run):
    assert "Mark illnesses." not in learn(max_calls=20).rules
    assert macgraph.fork(run.path, out="more", max_calls=2000).rules[-1] == "Mark illnesses."


def marks_too_much(call):
    if call.role == "annotator" and "Mark illnesses." in call.rules:
        return Say({"phrases": [*annotate(call)["phrases"], *re.findall(r"\b[a-z]{3,}\b", call.text)]})
    return None


def test_a_rule_that_marks_too_much_is_refined_with_its_false_alarms(learn, run, server):
    narrower = "Mark illnesses, but not other words."
    server.script = lambda call: Say({"rule": narrower}) if call.role == "editor" else marks_too_much(call)
    assert learn(questions=False).rules[-1] == narrower
    assert edits(run)[-2:] == [("rejected", "Mark illnesses."), ("accepted", narrower)]
    [asked] = server.of("editor")
    assert "Marked by mistake" in asked.prompt
    assert asked.prompt.endswith("Reword this rule: Mark illnesses.")


def test_the_same_words_are_not_tried_twice_and_learning_ends_without_the_model(learn, run, server):
    server.script = lambda call: Say({"rule": "Mark illnesses."}) if call.role == "editor" else marks_too_much(call)
    summary = learn(questions=False).summary
    assert edits(run)[-2:] == [("rejected", "Mark illnesses."), ("linted", "Mark illnesses.")]
    assert (summary["batches"], summary["combination"]["model"]) == (0, False)
    assert "earns the cost" in summary["stopped_early"]
    assert summary["uncovered"] == ["illnesses"]


def test_a_rule_that_mends_none_of_its_errors_costs_one_round(learn, server):
    server.always("creator", Say({"rule": "Mark comets."}))
    learn(referrals(60), questions=False)
    assert 0 < len(server.of("annotator")) <= 8


def test_the_model_is_not_shipped_for_less_than_its_price(learn, monkeypatch):
    monkeypatch.setattr(combining, "MODEL_PRICE", 90)
    constitution = learn()
    assert not constitution.summary["combination"]["model"]
    assert "Mark illnesses." not in constitution.rules


@pytest.mark.parametrize(
    ("model", "is_full"),
    [("gpt-5", True), ("Qwen3-30B-A3B", True), ("Qwen2.5-7B-1M", True), ("qwen3:0.6b", False), ("SmolLM2-135M", False)],
)
def test_prompts_are_sized_by_the_model(learn_draft, server, tmp_path, model, is_full):
    (tmp_path / "guide.md").write_text("\n\n".join(f"Part {n} is about people and dates." for n in range(100)))
    learn_draft(model=model, guidelines="guide.md")
    asked = server.of("creator")[0]
    assert ("where the phrase starts and ends" in asked.body["messages"][0]["content"]) == is_full
    assert (asked.prompt.count("is about people") == 100) == is_full
    assert ("kinds" in asked.body["response_format"]["json_schema"]["schema"]["properties"]) != is_full


def test_a_budget_that_is_held_back_is_not_called_spent(learn_prose):
    summary = learn_prose(max_calls=24).summary
    assert summary["usage"]["calls"] < 24
    assert summary["stopped_early"] == "the budget of calls is down to what is kept for scoring"


@pytest.mark.parametrize(
    ("written", "is_kept"),
    [
        ("Do not mark towns.", True),
        ("Do not mark towns or dates.", False),
        ("Do not mark towns, dates, or terms that describe a place.", False),
        ("Do not mark kinds of town, dates, or streets.", False),
    ],
)
def test_false_alarms_in_clean_texts_give_the_draft_an_exclusion(learn_draft, server, written, is_kept):
    def script(call):
        if call.role == "creator" and "Marked by mistake" in call.prompt:
            return Say({"rule": written})
        if call.role == "annotator":
            towns = [] if "Do not mark towns." in call.rules else re.findall("Oslo", call.text)
            return Say(
                {"phrases": [p for p in annotate(call)["phrases"] if p not in ("Oslo", "Lima", "Cairo")] + towns}
            )
        return None

    server.script = script
    clean = [{"text": f"The office in Oslo is closed for {n} days.", "spans": []} for n in range(2, 8)]
    rules = learn_draft([*letters(16), *clean], prompt_size="short").engine.stored.rules
    assert [rule["text"] for rule in rules[3:]] == [written] * is_kept
    assert all("[[" not in rule["example"] and rule["provenance"]["batch"] == 0 for rule in rules[3:])
