import json
from pathlib import Path

import pytest
from samples import letters, write_lines
from scripted import Fail, Say

import macgraph
from macgraph.learning.policy import split_policy
from macgraph.state.errors import InputError, MacgraphError
from macgraph.store.files import read_json

pytestmark = pytest.mark.quick

POLICY = """# Letters

This page is reviewed each May. The names of people must never leave the office.

Remove these too:

- dates
- amounts, e.g. fees
"""
UNUSED = ["This page is reviewed each May.", "Remove these too:"]
RULES = ["Mark people.", "Mark dates.", "Mark amounts."]


def read_sentence(call):
    if call.role != "creator" or "Sentence: " not in call.prompt:
        return None
    kind = next((kind for kind in ("people", "dates", "amounts") if kind in call.prompt.split("Sentence: ")[1]), None)
    return Say({"asks": "remove" if kind else "neither", "rule": f"Mark {kind}." if kind else ""})


def unlabelled(count=20):
    return [{"id": record["id"], "text": record["text"]} for record in letters(count)]


@pytest.fixture
def draft(server, run):
    Path("policy.md").write_text(POLICY)
    server.script = read_sentence

    def drafting(documents=None, **settings):
        usual = {"out": run.path, "base_url": server.url, "policy": "policy.md", "kinds": "prose"}
        return macgraph.learn(documents or unlabelled(), **usual | settings)

    return drafting


def read_labels(run):
    return [json.loads(line) for line in run.labels_file.read_text().splitlines()]


def test_rules_cite_their_sentences_and_no_score_is_claimed(draft, run):
    summary = draft().summary
    stored = read_json(run.constitution_file)
    assert {rule["text"]: rule["provenance"]["cites"] for rule in stored["rules"]} == {
        "Mark people.": "The names of people must never leave the office.",
        "Mark dates.": "dates",
        "Mark amounts.": "amounts, e.g. fees",
    }
    assert summary["policy"]["unused"] == UNUSED
    assert (stored["scores"], summary["validation"], summary["test"], summary["agreement"]) == ({}, None, None, None)
    for made, right in zip(read_labels(run), letters(20), strict=True):
        assert made["labelled_by"] == "model"
        assert [(s["start"], s["end"]) for s in made["spans"]] == sorted((s["start"], s["end"]) for s in right["spans"])


@pytest.mark.parametrize(
    ("rule", "question"),
    [
        ("Mark any date, year or case number.", "figures >= 0.3"),
        ("Mark any name of a person (with its title).", "names >= 0.3"),
        ("Mark any name of a customer (including usernames).", "any phrase >= 0.3"),
        ("Mark any town or sum of money.", "names, figures >= 0.3"),
        ("Mark any town or illness.", "any phrase >= 0.3"),
        ("Never mark any profession.", "any phrase >= 0.95"),
    ],
)
def test_a_drafted_rule_has_the_model_list_only_what_no_finder_sees(draft, server, run, rule, question):
    server.always("creator", Say({"asks": "keep" if "Never" in rule else "remove", "rule": rule}))
    Path("policy.md").write_text("This is what we do.")
    draft(unlabelled(2), model="scripted-3B")
    assert [(each["text"], each["question"]) for each in read_json(run.constitution_file)["rules"]] == [
        (rule, question)
    ]


def test_the_estimate_counts_a_small_models_questions(draft, server):
    estimate = macgraph.Run.estimate(
        unlabelled(), policy="policy.md", base_url=server.url, model="scripted-3B", kinds="pattern"
    )
    draft(model="scripted-3B")
    assert 0.5 < estimate["Drafting and labelling"]["calls"] / len(server.calls) < 2


def test_the_command_takes_a_folder_of_texts_and_reports_the_unused_sentences(draft, cli, server, run):
    Path("texts").mkdir()
    Path("texts/one.txt").write_text("Ms Roe paid $12, and wrote from roe@example.com.")
    arguments = "learn", "texts", "--policy", "policy.md", "--base-url", server.url, "--out", run.path
    assert "Drafting and labelling" in cli(*arguments, "--dry-run").out
    result = cli(*arguments)
    assert result.status == 0
    page = macgraph.Run(run.path).report().read_text()
    for shown in (result.out, page):
        assert all(words in shown for words in (*UNUSED, "must never leave the office", "no score"))
    assert len(read_labels(run)[0]["spans"]) == 3  # the built-in rule for addresses too


def test_a_policy_compiles_into_rules_that_need_no_model(draft, run, server):
    constitution = draft(unlabelled(40), kinds="pattern")
    summary, calls = constitution.summary, len(server.calls)
    assert [span["text"] for span in macgraph.load(run.path).invoke("It cost $77.")] == ["$77"]
    assert len(server.calls) == calls
    assert (summary["agreement"]["f1"], summary["agreement"]["metric"]) == (100, "agreement with the model")
    assert (summary["test"], read_json(run.constitution_file)["scores"]) == (None, {})
    assert [rule["text"] for rule in summary["policy"]["rules"]] == RULES
    assert "Agreement with the model" in macgraph.Run(run.path).report().read_text()


def test_a_score_on_peoples_labels_is_not_called_agreement(draft):
    scores = draft(unlabelled(40), kinds="pattern", test=letters(4, 900)).scores
    assert scores["test"]["metric"] == "F1"


def test_it_compiles_into_concepts_too(tiny_encoder, draft, run):
    draft(unlabelled(40), kinds="concept", encoder=tiny_encoder, quick=True)
    assert {rule["kind"] for rule in read_json(run.constitution_file)["rules"]} == {"concept"}


def test_the_models_labels_earn_no_score_in_another_run_either(draft, run, caplog):
    draft(unlabelled(40))
    fast = macgraph.learn(run.labels_file, no_model=True, out="fast")
    assert (fast.summary["test"], fast.summary["agreement"]["f1"]) == (None, 100)
    fast.evaluate(run.labels_file)
    assert "only agreement" in caplog.text


def test_a_persons_labels_give_a_score(draft):
    assert draft(val=letters(4, 500)).summary["validation"]["after"]["f1"] == 100


def test_with_labelled_data_the_policy_is_the_start_of_learning(draft, run):
    Path("policy.md").write_text("Remove the names of people. Remove dates.")
    summary = draft(write_lines(Path("labelled.jsonl"), letters(40))).summary
    assert summary["rules"] == RULES
    assert summary["test"]["before"]["f1"] < summary["test"]["after"]["f1"] == 100
    assert not run.labels_file.exists()


def test_a_document_without_an_answer_is_left_out_and_not_taken_for_clean(draft, run, server):
    lost = unlabelled()[3]
    server.script = lambda call: Say("no JSON") if call.text == lost["text"] else read_sentence(call)
    assert draft().summary["policy"].items() >= {"documents": 20, "labelled": 19}.items()
    assert lost["id"] not in [record["id"] for record in read_labels(run)]


def test_a_sentence_without_a_usable_reply_becomes_a_rule_as_it_is(draft, server):
    server.script = lambda call: Say("no JSON") if call.prompt.endswith("the office.") else read_sentence(call)
    assert draft().rules[0] == "The names of people must never leave the office."


def test_lint_drops_no_demand_of_a_policy_and_a_quoted_value_is_named(draft, server):
    name = letters(40)[0]["text"].split(" wrote")[0]
    Path("policy.md").write_text(f"Cut {'very ' * 100}long names. Cut the names of people like {name}.")
    server.script = lambda call: Say("no JSON") if call.prompt.endswith("long names.") else read_sentence(call)
    summary = draft(letters(40), write_prose=False).summary
    assert (len(summary["rules"]), summary["policy"]["unused"]) == (2, [])
    assert "Rule 2 quotes a private value" in " ".join(summary["warnings"])


def test_an_exclusion_that_names_nothing_is_dropped(draft, server):
    sweeping = Say({"asks": "keep", "rule": "Do not mark any text."})
    server.script = lambda call: sweeping if call.prompt.endswith("Sentence: " + UNUSED[0]) else read_sentence(call)
    summary = draft().summary
    assert (summary["rules"], summary["policy"]["unused"]) == (RULES, UNUSED)


def test_a_fork_labels_what_a_budget_left(draft, run):
    summary = draft(unlabelled(40), max_calls=30).summary
    assert summary["policy"]["labelled"] == 16
    assert "--step 3" in summary["warnings"][-1]
    assert macgraph.fork(run.path, step=3, out="all", max_calls=100).summary["policy"]["labelled"] == 40
    assert macgraph.fork(run.path, out="same").summary["policy"] == summary["policy"]


def test_a_reviewer_decides_on_each_rule_before_anything_is_labelled(draft, server):
    def reviewer(question):
        if question["kind"] == "sign_off":
            return {"decision": "approve"}
        assert not server.of("annotator")
        answers = {"Mark dates.": {"decision": "refuse", "reason": "No."}}
        answers["Mark amounts."] = {"decision": "reword", "text": "Mark all amounts."}
        return answers.get(question["edit"]["new"], {"decision": "approve"})

    constitution = draft(reviewer=reviewer)
    assert constitution.rules == ["Mark people.", "Mark all amounts."]
    assert "dates" in constitution.summary["policy"]["unused"]


def test_an_outage_costs_no_call_twice(draft, run, server):
    server.script = lambda call: Fail(500) if call.number > 12 else read_sentence(call)
    with pytest.raises(MacgraphError):
        draft(retries=0, concurrency=1)
    paid, server.script = {call.key for call in server.calls[:12]}, read_sentence
    server.calls.clear()
    assert macgraph.resume(run.path).summary["policy"]["labelled"] == 20
    assert paid.isdisjoint(call.key for call in server.calls)


def test_half_a_policy_is_never_shipped(draft, run):
    with pytest.raises(MacgraphError, match="before the whole policy was read"):
        draft(max_calls=3)
    assert macgraph.resume(run.path, max_calls=100).rules == RULES
    with pytest.raises(InputError, match="--max-rules 4"):
        draft(out="tight", max_rules=2)
    assert macgraph.fork("tight", out="roomy", max_rules=4).rules == RULES


@pytest.mark.parametrize(
    ("policy", "settings", "cause"),
    [
        ("Be kind.", {}, "No sentence of the policy gave a rule"),
        ("---", {}, "holds no sentence"),
        (POLICY, {"kinds": None, "no_model": True}, "Only a model can read a policy"),
        (POLICY, {"preset": "paper"}, "--policy is for spans"),
        (POLICY, {"shots": 3}, "has none"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(draft, policy, settings, cause):
    Path("policy.md").write_text(policy)
    with pytest.raises(InputError, match=cause):
        draft(**settings)


@pytest.mark.parametrize(
    ("policy", "sentences"),
    [
        ("Ask Dr. A. Roe, e.g. by\nphone. Cut names!", ["Ask Dr. A. Roe, e.g. by phone.", "Cut names!"]),
        ("Cut:\r\n• names\r\n• dates", ["Cut:", "names", "dates"]),
        ("|Kind|Action|\n|-|-|\n|Names|cut|\n|Towns|keep|", ["Names | cut", "Towns | keep"]),
        ("<table><tr><td>Names</td><td>cut</td></tr><tr><td>R&amp;D</td></tr></table>", ["Names cut", "R&D"]),
        ("删除姓名。保留城市。", ["删除姓名。", "保留城市。"]),
        ("# Title\n## Cut salaries\n## Towns\nKeep them.\n## Cut ages", ["Cut salaries", "Keep them.", "Cut ages"]),
        ("    Cut names, indented.", ["Cut names, indented."]),
    ],
)
def test_sentences(policy, sentences):
    assert [sentence.text for sentence in split_policy(policy)] == sentences


def test_an_item_is_read_with_its_heading_and_lead_in():
    *_, inner, outer = split_policy("# Files\nIntro. Always cut:\n- places:\n  - towns\n- dates")
    assert (inner.context, outer.context) == ("Files: Always cut: places:", "Files: Always cut:")


def test_a_paragraph_beside_a_list_of_rules_is_named(caplog):
    Path("rules.md").write_text("# Rules\n\nNever show salaries.\n\nThe list:\n\n- Mark people.\n")
    assert macgraph.load("rules.md").rules == ["Mark people."]
    assert [record.args[1] for record in caplog.records] == ["Never show salaries."]


def test_a_reworded_rule_of_a_policy_still_errs_towards_marking(draft, server, run):
    server.always("creator", Say({"asks": "remove", "rule": "Mark any illness."}))
    Path("policy.md").write_text("This is what we do.")
    answers = iter([{"decision": "reword", "text": "Mark any illness or disability."}])
    draft(unlabelled(2), model="scripted-3B", reviewer=lambda _: next(answers, {"decision": "approve"}))
    assert [rule["question"] for rule in read_json(run.constitution_file)["rules"]] == ["any phrase >= 0.3"]
