"""A person edits the state, answers an old question, or branches a thread."""

import pytest
from langgraph.types import Command
from samples import ALL_RULES, read_json
from scripted import Say

import macgraph


def shipped(state):
    stored = read_json(macgraph.Run(state["run"]).path / "constitution.json")
    assert stored["rules"] == state["rules"]
    return {rule["text"]: rule["provenance"] for rule in stored["rules"]}


@pytest.mark.quick
def test_a_reworded_rule_is_tried_as_a_persons_and_keeps_no_gain_or_approval(thread, run):
    thread.start()
    [rule] = thread.answer("approve", by="legal")["rules"]
    assert (rule["provenance"]["gain"], rule["provenance"]["approved_by"]) == (10, "legal")
    thread.edit(rules=[rule | {"text": "Mark people and towns."}])
    provenance = shipped(thread.approve_until())["Mark people and towns."]
    assert provenance == {"proposed_by": "person", "batch": 2, "gain": -10}
    [logged] = [made for made in run.audit_log() if made["decision"] == "by hand"]
    assert (logged["edit"]["old"], logged["edit"]["new"]) == ("Mark people.", "Mark people and towns.")


@pytest.mark.parametrize("when", ["edit", "sign_off", None])
def test_an_added_rule_ships_though_it_lowers_the_score(thread, when):
    thread.start()
    state = thread.approve_until(when)
    thread.edit(rules=[{"text": "Mark towns."}, *state["rules"]])
    assert "Mark towns." in [rule["text"] for rule in thread.approve_until("sign_off")["rules"]]
    assert thread.question["version"]["rules"] == thread.state["rules"]
    assert list(shipped(final := thread.approve_until())) == [
        "Mark towns.",
        "Mark people.",
        "Mark dates.",
        "Mark amounts.",
    ]
    assert macgraph.load(final["run"]).scores["validation"]["f1"] == pytest.approx(85.7, abs=0.1)


def test_a_useless_rule_is_not_pruned_in_a_run_without_review(thread):
    thread.context["review"] = False
    thread.graph.invoke(thread.given, thread.config, context=thread.context, interrupt_before=["create"])
    assert set(shipped(thread.edit(rules=["Mark illnesses."]))) == ALL_RULES | {"Mark illnesses."}


def test_a_removed_rule_does_not_come_back(thread):
    thread.start()
    thread.answer("approve")
    thread.edit(rules=[])
    assert "Mark people." not in shipped(thread.approve_until())
    assert [veto["edit"]["new"] for veto in thread.state["vetoes"]] == ["Mark people."]


def test_a_forged_provenance_is_put_back(thread):
    thread.start()
    [rule] = thread.answer("approve", by="legal")["rules"]
    assert thread.edit(rules=[rule | {"provenance": {"approved_by": "the board", "gain": 99}}])["rules"] == [rule]


def test_an_edited_proposal_is_tried_and_asked_about_anew(thread):
    proposal = thread.start()["proposal"]
    thread.graph.update_state(thread.config, {"proposal": proposal | {"new": "Mark towns."}})
    thread.answer("approve", by="blind")  # meant for the wording that is gone
    assert (thread.question["edit"]["new"], thread.question["trial"]["after"]) == ("Mark towns.", 0)
    provenance = shipped(thread.approve_until())["Mark towns."]
    assert (provenance["proposed_by"], provenance["approved_by"], provenance["gain"]) == ("person", "legal", -40)


def test_an_answer_that_comes_with_an_edit_is_not_taken_for_the_new_question(thread, run):
    thread.start()
    thread.invoke(Command(resume={"decision": "approve"}, update={"rules": ["Mark dates."]}))
    assert (thread.question["edit"]["new"], thread.question["trial"]["before"]) == ("Mark people.", 50)
    assert [made["decision"] for made in run.audit_log()] == ["by hand"]


def test_a_dropped_proposal_is_a_rejection(thread):
    thread.start()
    [rejection] = thread.edit(proposal=None)["rejections"]
    assert (rejection["edit"]["new"], rejection["reason"]) == ("Mark people.", "it was dropped by hand")


@pytest.mark.parametrize(
    ("values", "says"),
    [
        ({"rules": ["Mark dates.", "Mark Zqaab."]}, "Rule 2 .*quotes a private value"),
        ({"rules": [{"pattern": "((("}]}, "pattern of rule 1 is not valid"),
        ({"rules": [{"text": " "}]}, 'rule 1 has no "text"'),
        ({"rules": ["Mark dates.", "Mark dates."]}, "repeats another"),
        ({"rules": "Mark dates."}, "must be a list"),
        ({"proposal": {"action": "edit", "rule_id": "r9", "new": "Mark dates."}}, '"rule_id" of a rule'),
    ],
)
def test_a_bad_edit_is_refused_and_can_be_put_right(thread, run, values, says):
    before = thread.start()
    with pytest.raises(macgraph.InputError, match=says):
        thread.edit(**values)
    assert not run.audit_log()
    thread.edit(rules=["Mark dates."], proposal=before["proposal"])
    assert set(shipped(thread.approve_until())) == ALL_RULES


@pytest.mark.parametrize(
    ("field", "change"), [("trial", {"after": 99}), ("best", {"score": 99}), ("settings", {"beta": 2})]
)
def test_an_edit_of_the_record_is_refused(thread, field, change):
    value = thread.start()[field]
    with pytest.raises(macgraph.InputError, match=f'"{field}" was edited'):
        thread.edit(**{field: value | change})
    assert thread.edit(**{field: value})["proposal"]["new"] == "Mark people."


def test_a_patterns_sentence_follows_its_definition(thread):
    thread.context = {"no_model": True, "review": True}
    thread.start()
    *others, rule = thread.approve_until("sign_off")["rules"]
    with pytest.raises(macgraph.InputError, match='runs by its "pattern"'):
        thread.edit(rules=[*others, rule | {"text": "Mark nothing."}])
    with pytest.raises(macgraph.InputError, match="needs a model"):
        thread.edit(rules=[*others, rule, "Mark towns."])
    edited = thread.edit(rules=[*others, rule | {"pattern": '"Oslo"'}])["rules"][-1]
    assert (edited["id"], "Oslo" in edited["text"]) == (rule["id"], True)
    assert "Oslo" not in macgraph.load(thread.approve_until()["run"]).redact("She wrote from Oslo.")


def test_a_refused_constitution_leaves_no_rules_in_the_state(thread):
    thread.start()
    thread.approve_until("sign_off")
    state = thread.answer("refuse", reason="Too broad.")
    assert (state["rules"], state["summary"]["status"]) == ([], "refused")


@pytest.mark.quick
@pytest.mark.parametrize("by_id", [False, True])
@pytest.mark.parametrize("finished", [False, True])
def test_another_answer_at_an_old_checkpoint_takes_effect_and_each_branch_keeps_its_result(thread, finished, by_id):
    asked = thread.start()["__interrupt__"][0]
    paused = thread.checkpoint
    thread.answer("approve", by="legal")
    tip = thread.checkpoint
    first = thread.approve_until() if finished else None

    refusal = {"decision": "refuse", "reason": "Staff are public."}
    thread.invoke(Command(resume={asked.id: refusal} if by_id else refusal), paused)
    second = thread.approve_until()
    if not finished:
        thread.answer("approve", tip, by="legal")
        first = thread.approve_until()
    assert (set(shipped(first)), set(shipped(second))) == (ALL_RULES, ALL_RULES - {"Mark people."})
    assert [macgraph.Run(state["run"]).decisions[0]["decision"] for state in (first, second)] == ["approve", "refuse"]
    assert "refused" not in [step["verdict"] for step in macgraph.Run(first["run"]).steps]


def by_pattern(state):
    return [rule["pattern"] for rule in state["rules"] if rule["provenance"]["proposed_by"] != "macgraph"]


@pytest.mark.parametrize("how", ["dropped", "proposal redefined", "rule redefined", "removal proposed"])
def test_a_pattern_that_a_person_took_away_is_not_found_again(thread, how):
    thread.context = {"no_model": True, "review": True}
    proposal = thread.start()["proposal"]
    if how.startswith("r"):
        *others, rule = thread.answer("approve")["rules"]
    if how == "rule redefined":
        thread.edit(rules=[*others, rule | {"pattern": '"Oslo"'}])
    elif how == "removal proposed":
        thread.edit(proposal={"action": "remove", "rule_id": rule["id"]})
    else:
        thread.edit(proposal=None if how == "dropped" else proposal | {"pattern": '"Oslo"'})
    learned = by_pattern(thread.approve_until())
    assert learned
    assert proposal["pattern"] not in learned


def test_a_verdict_of_lint_cannot_be_edited_away(thread, server):
    server.always("creator", Say({"rule": "Mark dates, and Zqaab too."}))
    thread.graph.invoke(thread.given, thread.config, context=thread.context, interrupt_before=["commit"])
    with pytest.raises(macgraph.InputError, match='"refusal" was edited'):
        thread.edit(refusal=None)


def test_two_labellings_by_hand_get_a_folder_each_and_a_report(thread, cli):
    thread.start()
    first, *others = thread.approve_until("sign_off")["rules"]
    paused, tips = thread.checkpoint, []
    for label in ("AAA", "BBB"):
        edited = thread.graph.update_state(paused, {"rules": [first | {"label": label}, *others[:1], "Mark towns."]})
        tips.append((thread.invoke(None, edited), thread.checkpoint))
    for label, (state, tip) in zip(("AAA", "BBB"), tips, strict=True):
        final = thread.answer("approve", tip)
        assert macgraph.Run(final["run"]).evidence["version"] == state["version"]
        assert final["rules"][0]["label"] == label
        assert "by hand" in macgraph.Run(final["run"]).report().read_text(encoding="utf-8")
        assert "labelled by hand" in cli("history", final["run"]).out
    assert tips[0][0]["run"] != tips[1][0]["run"]


def test_a_branch_with_another_budget_leaves_a_finished_runs_settings(thread, run):
    thread.start()
    paused, _, settings = thread.checkpoint, thread.approve_until(), run.manifest().settings
    thread.context["max_calls"] = 777
    assert thread.answer("refuse", paused, reason="No.")["settings"]["max_calls"] == 777
    assert run.manifest().settings == settings


@pytest.mark.parametrize(("before", "skipped"), [("gate", "gate"), ("review", "sign_off"), ("commit", "commit")])
def test_an_update_cannot_skip_a_node(thread, before, skipped):
    thread.context["review"] = before == "review"
    last = thread.graph.invoke(thread.given, thread.config, context=thread.context, interrupt_before=[before])[
        "last_node"
    ]
    thread.graph.update_state(thread.config, {}, as_node=skipped)
    with pytest.raises(macgraph.InputError, match=f'as_node="{last}"'):
        thread.invoke(None)
    thread.graph.update_state(thread.config, {}, as_node=last)
    thread.invoke(None)
    assert set(shipped(thread.approve_until())) == ALL_RULES


def test_rules_can_be_edited_before_the_first_step(thread):
    thread.graph.invoke(thread.given, thread.config, context=thread.context, interrupt_before=["validate"])
    thread.edit(rules=["Mark towns."])
    assert "Mark towns." in shipped(thread.approve_until())


def test_an_answer_of_the_wrong_form_is_an_error_and_the_question_stands(thread):
    thread.start()
    with pytest.raises(macgraph.InputError, match="The answer is not valid"):
        thread.invoke(Command(resume="approve"))
    assert thread.answer("approve")["rules"][0]["text"] == "Mark people."
