"""The learning graph does what the paper's Algorithm 1 says."""

import re
from collections import Counter

import pytest
from samples import ALL_RULES, BY_MEANING, labelled, letters, read_json, referrals
from scripted import Say

import macgraph


def verdicts(run):
    return [step["verdict"] for step in run.journal.steps() if step["kind"] == "edit"]


def decide(action, number):
    return Say({"reasoning": "Because.", "action": action, "rule_number": number})


@pytest.mark.quick
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_it_learns_the_policy_and_gains_on_held_out_data(learn_prose, run, preset):
    constitution = learn_prose(preset=preset, test=letters(5, 600))
    assert set(constitution.rules) == ALL_RULES
    test = constitution.summary["test"]
    assert (test["before"]["f1"], test["after"]["f1"]) == (40, 100)
    stored = read_json(run.constitution_file)
    assert stored["format"] == 3
    assert [rule["id"] for rule in stored["rules"]] == ["r1", "r2", "r3"]
    assert stored["rules"][0]["provenance"].items() >= {"proposed_by": "creator", "batch": 1, "gain": 10}.items()


def test_the_paper_preset_is_three_epochs_of_eight_validated_every_five_and_at_the_end(server, run):
    macgraph.learn(letters(32), val=letters(2, 500), out=run.path, base_url=server.url, preset="paper")
    assert run.summary()["batches"] == 12
    assert [step["batch"] for step in run.journal.steps() if step["kind"] == "validation"] == [0, 5]


def test_a_change_after_the_last_scheduled_validation_is_validated_at_the_end(learn_prose, run):
    learn_prose(validate_every=3, start_from=["Mark towns."], examples=letters(16), batch_size=8)
    assert [step["batch"] for step in run.journal.steps() if step["kind"] == "validation"] == [0, 2]


@pytest.mark.quick
def test_an_edit_that_only_ties_is_rejected_and_retried_hotter(learn_prose, server, run):
    server.always("creator", Say({"rule": "Mark nothing."}))
    constitution = learn_prose(letters(4), preset="paper", start_from=["Mark people."])
    assert constitution.rules == ["Mark people."]
    assert verdicts(run) == ["rejected"] * 3
    assert [call.body["temperature"] for call in server.of("creator")] == [1.0, 1.1, 1.2]
    assert {call.body["temperature"] for call in server.of("annotator")} == {0}


def test_agents_see_errors_in_context_the_trend_and_what_was_rejected(learn_prose, server):
    server.always("creator", Say({"rule": "Mark towns."}))
    learn_prose(letters(8), start_from=["Mark people."], preset="paper")
    for role in ("decision", "creator"):
        prompt = server.of(role)[-1].prompt
        assert re.search(r'- "\d+ May \d+" \(.* on _ about', prompt)
        assert "Earlier batches: false alarm 0; missed 8" in prompt
        assert 'add "Mark towns." (scored lower)' in prompt


def test_the_editor_rewords_a_rule_and_its_id_stays(learn_prose, server, run):
    server.always("decision", decide("edit", 2))
    assert learn_prose(start_from=["Mark amounts.", "Mark people."]).rules == [
        "Mark amounts.",
        "Mark people and dates.",
    ]
    assert read_json(run.constitution_file)["rules"][1]["id"] == "r2"
    assert server.of("editor")[0].prompt.endswith("Mark people.")


def test_removing_a_rule_asks_no_writer(learn_prose, server):
    server.always("decision", decide("remove", 1))
    assert learn_prose(letters(4), start_from=["Mark towns.", "Mark people."]).rules == ["Mark people."]
    assert not server.of("creator") + server.of("editor")


def test_a_full_rule_budget_allows_no_addition(learn_prose, server):
    assert len(learn_prose(max_rules=2).rules) == 2
    offered = server.of("decision")[-1].body["response_format"]["json_schema"]["schema"]["properties"]["action"]
    assert offered["enum"] == ["edit", "remove"]


def test_a_pinned_rule_cannot_be_changed(learn_prose, server, run):
    server.always("decision", decide("remove", 1))
    with pytest.raises(macgraph.ModelError):
        learn_prose(start_from=[{"text": "Mark towns.", "pinned": True}, "Mark people."])
    assert set(verdicts(run)) == {"unusable"}
    assert run.journal.state_after()["rules"][0]["text"] == "Mark towns."


@pytest.mark.quick
def test_the_start_wins_when_learning_does_worse_on_validation(learn_prose, run):
    other_policy = [labelled(record["text"], kinds=["people"]) for record in letters(4, 500)]
    assert learn_prose(val=other_policy, start_from=["Mark people."]).rules == ["Mark people."]
    assert verdicts(run).count("accepted") == 2


def test_without_validate_start_the_start_cannot_win(learn_prose):
    other_policy = [labelled(record["text"], kinds=["people"]) for record in letters(4, 500)]
    assert (
        set(learn_prose(val=other_policy, start_from=["Mark people."], validate_start=False, preset="paper").rules)
        == ALL_RULES
    )


@pytest.mark.parametrize(("skip", "asked"), [(True, 0), (False, 3)])
def test_a_clean_batch_costs_no_agent_call(learn_prose, server, skip, asked):
    learn_prose(letters(4), start_from=sorted(ALL_RULES), skip_clean_batches=skip)
    assert len(server.of("decision")) == asked


def test_the_default_preset_refuses_a_rule_that_quotes_the_data(learn_prose, server, run):
    server.always("creator", Say({"rule": "Mark dates, and Zqaab too."}))
    assert learn_prose(letters(8)).rules == []
    assert set(verdicts(run)) == {"linted"}
    assert "Mark dates, and" not in server.of("creator")[-1].prompt


def test_the_paper_preset_warns_of_a_rule_that_quotes_the_data(learn_prose, server, caplog):
    server.always("creator", Say({"rule": "Mark dates, and Zqaab too."}))
    assert learn_prose(letters(8), preset="paper").rules == ["Mark dates, and Zqaab too."]
    assert "Rule 1 quotes a private value" in caplog.text


@pytest.mark.quick
def test_by_default_patterns_take_what_has_a_shape_and_prose_takes_the_rest(learn, server, run):
    test = learn(test=referrals(5, 600)).summary["test"]
    assert (test["before"]["f1"], test["after"]["f1"]) == (0, 100)
    learned = [(rule["kind"], rule["provenance"]["proposed_by"]) for rule in read_json(run.constitution_file)["rules"]]
    assert learned[-4:] == [("pattern", "search")] * 3 + [("prose", "creator")]
    assert [call.role for call in server.calls[:2]] == ["decision", "creator"]
    assert server.of("annotator")[0].rules == [BY_MEANING]


def test_test_data_is_sent_only_after_the_last_choice(learn, server):
    held_out = referrals(3, 600)
    learn(test=held_out, weigh_prose=False)
    is_test = [call.text in {record["text"] for record in held_out} for call in server.calls]
    assert is_test == [False] * (len(is_test) - 3) + [True] * 3


@pytest.mark.quick
def test_no_request_is_sent_twice_and_all_are_counted(learn, server):
    usage = learn(epochs=3).summary["usage"]
    assert max(Counter(call.key for call in server.calls).values()) == 1
    assert usage["calls"] == len(server.calls)
    assert usage["by_role"]["creator"]["calls"] == len(server.of("creator"))


def test_a_users_prompt_is_used_and_travels_with_the_constitution(learn, server, run):
    learn(prompts={"annotator": "Costs $$5.\nRules:\n$rules\nText: $text"})
    macgraph.load(run.path, base_url=server.url).invoke("Hello.")
    assert server.calls[-1].text == "Hello."
    assert all(call.body["messages"][0]["content"].startswith("Costs $5.\nRules:") for call in server.of("annotator"))


def test_a_prompt_that_lacks_the_text_is_refused(learn):
    with pytest.raises(macgraph.InputError, match=r"annotator prompt lacks \$text"):
        learn(prompts={"annotator": "$rules"})


def test_state_holds_no_document(learn, run):
    learn()
    assert run.journal.steps()
    for step in run.journal.steps():
        state = str(run.journal.state_after(step["step"]) | {"batch": [], "exchanges": []})  # which show excerpts
        assert not any(record["text"] in state for record in referrals(16))
