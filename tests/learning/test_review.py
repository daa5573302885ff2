import json
import os
import pty
import subprocess

import pytest
from samples import BY_MEANING, COMMAND, WITHOUT_CONCEPTS, labelled, read_json, referrals
from scripted import Say

import macgraph

APPROVE = {"decision": "approve"}


def answering(*answers):
    """A reviewer who approves patterns, and gives these answers to the other questions, which `.asked` holds."""

    def reviewer(question):
        if question.get("edit", {}).get("proposed_by") == "search":
            return APPROVE
        reviewer.asked.append(question)
        return answers[len(reviewer.asked) - 1] if len(reviewer.asked) <= len(answers) else APPROVE

    reviewer.asked = []
    return reviewer


def test_a_question_shows_the_diff_the_reasoning_the_scores_and_the_examples(learn, server):
    server.always("creator", Say({"rule": "Mark illnesses and towns."}))
    learn(reviewer=(reviewer := answering()), draft=False)
    question = reviewer.asked[0]
    assert question["diff"][-1] == "+ Mark illnesses and towns. Question: `any phrase >= 0.5`"
    assert question["edit"]["reasoning"] == "A kind is missed."
    assert question["trial"]["after"] > question["trial"]["before"]
    assert {(error["kind"], error["phrase"][-4:]) for error in question["trial"]["fixed"]} == {("missed", "itis")}
    assert {error["phrase"] for error in question["trial"]["broke"]} == {"Oslo", "Lima", "Cairo"}
    assert [q["kind"] for q in reviewer.asked] == ["edit", "sign_off"]


def test_a_question_shows_a_rules_example_and_the_false_alarms_that_it_ends(learn_prose):
    learn_prose(reviewer=(reviewer := answering()))
    question = reviewer.asked[0]
    assert question["diff"] == ["+ {new} Example: `{example}`".format(**question["edit"])]
    assert {error["kind"] for error in question["trial"]["fixed"]} == {"false_alarm"}


def test_every_decision_is_logged_with_who_when_and_why(learn, run):
    learn(reviewer=answering(APPROVE | {"by": "privacy office", "reason": "fits the policy"}))
    log = run.audit_log()
    assert len(log) == 5
    assert (log[3]["by"], log[3]["reason"]) == ("privacy office", "fits the policy")
    assert all(entry["by"] and entry["when"].endswith("+00:00") for entry in log)
    stored = read_json(run.constitution_file)
    assert stored["rules"][-1]["provenance"]["approved_by"] == "privacy office"
    assert stored["signed_off_by"] == log[-1]["by"]


def test_a_rewording_is_tried_and_shown_even_when_it_scores_lower(learn):
    reviewer = answering(
        {"decision": "reword", "text": "Mark towns."}, {"decision": "reword", "text": "Mark all illnesses."}
    )
    assert learn(reviewer=reviewer).rules[-1] == "Mark all illnesses."
    assert [round(question["trial"]["after"]) for question in reviewer.asked[1:3]] == [71, 100]


def test_a_rewording_that_lint_refuses_cannot_be_approved(learn):
    reviewer = answering({"decision": "reword", "text": "Mark Zqaab."}, {"decision": "refuse", "reason": "no"})
    learn(reviewer=reviewer)
    assert "private value" in reviewer.asked[1]["problem"]
    assert "approve" not in reviewer.asked[1]["choices"]


def test_a_refusal_reaches_the_agents_and_the_rule_does_not_come_back(learn, server):
    reviewer = answering({"decision": "refuse", "reason": "these are public here"})
    constitution = learn(reviewer=reviewer, epochs=2, draft=False)
    assert reviewer.asked[0]["edit"]["new"] == BY_MEANING
    assert "these are public here" in server.of("decision")[1].prompt
    assert BY_MEANING not in constitution.rules
    assert constitution.summary["verdicts"]["pattern accepted"] == 3


@pytest.mark.parametrize(("decision", "is_shipped"), [("approve", False), ("latest", True)])
def test_sign_off_names_the_approved_rules_that_would_not_ship(learn, decision, is_shipped):
    other_policy = [labelled(record["text"], kinds=["people", "dates", "amounts"]) for record in referrals(4, 500)]
    reviewer = answering(APPROVE, {"decision": decision})
    assert (BY_MEANING in learn(val=other_policy, reviewer=reviewer).rules) == is_shipped
    [lack] = reviewer.asked[-1]["lacks"]
    assert lack["edit"] == f'add "{BY_MEANING}"'
    assert "version 3 scored 100.0 on validation" in lack["why"]


def test_a_refused_sign_off_ships_nothing(learn, run):
    with pytest.raises(macgraph.MacgraphError, match="refused the constitution"):
        learn(reviewer=answering(APPROVE, {"decision": "refuse", "reason": "not yet"}))
    assert not run.constitution_file.exists()


def test_a_paused_run_is_answered_later_and_a_bad_answer_loses_nothing(learn, run, server):
    with pytest.raises(macgraph.Paused) as first:
        learn(review=True)
    calls = len(server.calls)
    with pytest.raises(macgraph.InputError, match="needs a reason"):
        macgraph.resume(run.path, answer={"decision": "refuse"})
    with pytest.raises(macgraph.Paused) as again:
        macgraph.resume(run.path)
    assert (again.value.question, len(server.calls)) == (first.value.question, calls)
    assert macgraph.resume(run.path, answer=APPROVE, reviewer=answering()).rules[-1] == BY_MEANING


@pytest.mark.quick
def test_with_no_terminal_the_run_exits_3_and_flags_answer(cli, server, referrals_file, run):
    paused = cli("learn", *WITHOUT_CONCEPTS, referrals_file, "--out", run.path, "--base-url", server.url, "--review")
    assert (paused.status, "Fixed:" in paused.out) == (3, True)
    assert json.loads(cli("review", run.path, "--json").out)["kind"] == "edit"
    assert [cli("review", run.path, "--approve").status for _pattern in range(3)] == [3, 3, 3]
    reworded = cli("review", run.path, "--reword", "Mark all illnesses.")
    assert (reworded.status, "-> 100.0" in reworded.out) == (3, True)
    assert "Sign-off" in cli("review", run.path, "--approve").out
    assert cli("review", run.path, "--approve", "--by", "legal").status == 0
    assert run.summary()["rules"][-1] == "Mark all illnesses."
    assert cli("review", run.path, "--approve").status == 2
    assert "legal" in cli("history", run.path).out


def test_at_a_terminal_it_asks_there_and_then(server, referrals_file, run):
    ours, theirs = pty.openpty()
    arguments = ["learn", *WITHOUT_CONCEPTS, referrals_file, "--out", run.path, "--base-url", server.url, "--review"]
    process = subprocess.Popen([*COMMAND, *arguments], stdin=theirs, stdout=subprocess.DEVNULL, stderr=theirs)
    os.close(theirs)
    for prompt, typed in [
        *[("later]", "approve"), ("(optional)", "")] * 3,
        ("later]", "reword"),
        ("New wording", "Mark all illnesses."),
        *[("later]", "approve"), ("(optional)", "")] * 2,
    ]:
        shown = b""
        while prompt.encode() not in shown:
            shown += os.read(ours, 4096)
        os.write(ours, typed.encode() + b"\n")
    assert process.wait(60) == 0
    os.close(ours)
    assert run.summary()["rules"][-1] == "Mark all illnesses."


def test_sign_off_warns_of_a_rule_that_quotes_the_data(learn):
    learn(start_from=["Mark people, dates and amounts, such as Ms Zqaab."], reviewer=(reviewer := answering()))
    assert "Rule 1 quotes a private value" in reviewer.asked[-1]["warnings"][0]
