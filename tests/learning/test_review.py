import json
import os
import pty
import subprocess

import pytest
from samples import ALL_RULES, COMMAND, PROSE, labelled, letters, read_json

import macgraph

APPROVE = {"decision": "approve"}


def answering(*answers):
    """A reviewer who gives these answers in turn and then approves; `.asked` holds the questions."""

    def reviewer(question):
        reviewer.asked.append(question)
        return answers[len(reviewer.asked) - 1] if len(reviewer.asked) <= len(answers) else APPROVE

    reviewer.asked = []
    return reviewer


def test_a_question_shows_the_diff_the_reasoning_the_scores_and_the_examples(learn):
    learn(reviewer=(reviewer := answering()), group_errors=False)
    question = reviewer.asked[0]
    assert question["diff"] == ["+ {new} Example: `{example}`".format(**question["edit"])]
    assert question["edit"]["reasoning"] == "A kind is missed."
    assert question["trial"]["after"] > question["trial"]["before"]
    assert {error["kind"] for error in question["trial"]["fixed"]} == {"missed", "false_alarm"}
    assert all(error["phrase"].startswith("Ms ") for error in question["trial"]["broke"])
    assert [q["kind"] for q in reviewer.asked] == ["edit"] * 3 + ["sign_off"]


def test_every_decision_is_logged_with_who_when_and_why(learn, run):
    learn(reviewer=answering(APPROVE | {"by": "privacy office", "reason": "fits the policy"}))
    log = run.audit_log()
    assert len(log) == 4
    assert (log[0]["by"], log[0]["reason"]) == ("privacy office", "fits the policy")
    assert all(entry["by"] and entry["when"].endswith("+00:00") for entry in log)
    stored = read_json(run.constitution_file)
    assert stored["rules"][0]["provenance"]["approved_by"] == "privacy office"
    assert stored["signed_off_by"] == log[-1]["by"]


def test_a_rewording_is_tried_and_shown_even_when_it_scores_lower(learn):
    reviewer = answering(
        {"decision": "reword", "text": "Mark towns."}, {"decision": "reword", "text": "Mark people, dates, amounts."}
    )
    assert learn(reviewer=reviewer).rules == ["Mark people, dates, amounts."]
    assert [question["trial"]["after"] for question in reviewer.asked[1:3]] == [0, 100]


def test_a_rewording_that_lint_refuses_cannot_be_approved(learn):
    reviewer = answering({"decision": "reword", "text": "Mark Zqaab."}, {"decision": "refuse", "reason": "no"})
    learn(reviewer=reviewer)
    assert "private value" in reviewer.asked[1]["problem"]
    assert "approve" not in reviewer.asked[1]["choices"]


def test_a_refusal_reaches_the_agents_and_the_rule_does_not_come_back(learn, server):
    reviewer = answering({"decision": "refuse", "reason": "these are public here"})
    constitution = learn(reviewer=reviewer, epochs=2)
    refused = reviewer.asked[0]["edit"]["new"]
    assert "these are public here" in server.of("decision")[1].prompt
    assert set(constitution.rules) == ALL_RULES - {refused}


@pytest.mark.parametrize(("decision", "rules"), [("approve", {"Mark people."}), ("latest", ALL_RULES)])
def test_sign_off_names_the_approved_rules_that_would_not_ship(learn, decision, rules):
    other_policy = [labelled(record["text"], kinds=["people"]) for record in letters(4, 500)]
    reviewer = answering(APPROVE, APPROVE, {"decision": decision})
    assert set(learn(val=other_policy, start_from=["Mark people."], reviewer=reviewer).rules) == rules
    lacks = reviewer.asked[-1]["lacks"]
    assert {lack["edit"] for lack in lacks} == {'add "Mark dates."', 'add "Mark amounts."'}
    assert "version 0 scored 100.0 on validation" in lacks[0]["why"]


def test_a_refused_sign_off_ships_nothing(learn, run):
    with pytest.raises(macgraph.MacgraphError, match="refused the constitution"):
        learn(reviewer=answering(APPROVE, APPROVE, APPROVE, {"decision": "refuse", "reason": "not yet"}))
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
    assert set(macgraph.resume(run.path, answer=APPROVE, reviewer=answering()).rules) == ALL_RULES


def test_with_no_terminal_the_run_exits_3_and_flags_answer(cli, server, data, run):
    paused = cli("learn", data, *PROSE, "--out", run.path, "--base-url", server.url, "--review")
    assert (paused.status, "Fixed:" in paused.out) == (3, True)
    assert json.loads(cli("review", run.path, "--json").out)["kind"] == "edit"
    reworded = cli("review", run.path, "--reword", "Mark people, dates and amounts.")
    assert (reworded.status, "-> 100.0" in reworded.out) == (3, True)
    assert "Sign-off" in cli("review", run.path, "--approve").out
    assert cli("review", run.path, "--approve", "--by", "legal").status == 0
    assert run.summary()["rules"] == ["Mark people, dates and amounts."]
    assert cli("review", run.path, "--approve").status == 2
    assert "legal" in cli("history", run.path).out


def test_at_a_terminal_it_asks_there_and_then(server, data, run):
    ours, theirs = pty.openpty()
    arguments = ["learn", data, *PROSE, "--out", run.path, "--base-url", server.url, "--review"]
    process = subprocess.Popen([*COMMAND, *arguments], stdin=theirs, stdout=subprocess.DEVNULL, stderr=theirs)
    os.close(theirs)
    for prompt, typed in [
        ("later]", "reword"),
        ("New wording", "Mark people, dates and amounts."),
        *[("later]", "approve"), ("(optional)", "")] * 2,
    ]:
        shown = b""
        while prompt.encode() not in shown:
            shown += os.read(ours, 4096)
        os.write(ours, typed.encode() + b"\n")
    assert process.wait(60) == 0
    os.close(ours)
    assert run.summary()["rules"] == ["Mark people, dates and amounts."]


def test_sign_off_warns_of_a_rule_that_quotes_the_data(learn):
    learn(start_from=["Mark people, dates and amounts, such as Ms Zqaab."], reviewer=(reviewer := answering()))
    assert "Rule 1 quotes a private value" in reviewer.asked[-1]["warnings"][0]
