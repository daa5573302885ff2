"""Learning pattern rules, alone and before prose rules."""

import json

import pytest
from samples import labelled, letters, read_json, read_lines, spanning
from scripted import Say

import macgraph
from macgraph.learning import demo
from macgraph.models import roles as parts
from macgraph.rules.pattern.builtin import KINDS
from macgraph.state.rules import is_built_in


@pytest.fixture
def induce(run, monkeypatch):
    monkeypatch.setattr(parts, "connect", lambda *_: pytest.fail("a model was asked for"))

    def learning(examples=None, **settings):
        usual = {"out": run.path, "val": letters(4, 500), "no_model": True}
        return macgraph.learn(examples or letters(16), **usual | settings)

    return learning


def patterns(run):
    return [rule["pattern"] for rule in read_json(run.constitution_file)["rules"] if not is_built_in(rule)]


def test_patterns_are_learned_and_applied_with_no_model(induce, cli, data, run, tmp_path):
    assert cli("learn", data, "--no-model", "--out", run.path).status == 0
    assert (run.summary()["test"]["after"]["f1"], run.summary()["usage"]["calls"]) == (100, 0)
    assert cli("apply", run.path, data, "--redact", "--out", "redacted.jsonl").status == 0
    assert (
        read_lines(tmp_path / "redacted.jsonl")[0]["text"]
        == "[REDACTED] wrote from Oslo on [REDACTED] about [REDACTED]."
    )
    assert json.loads(cli("eval", run.path, data, "--json").out)["f1"] == 100


def test_a_house_policy_is_learned_from_its_context(induce):
    constitution = induce(demo.TRAIN, val=demo.VAL)
    assert [span["text"] for span in constitution.invoke("The 120 chairs cost $95; ask room 731.")] == ["$95", "731"]


def test_a_word_list_holds_no_private_value(induce, run, monkeypatch):
    # Three documents name this illness: enough to tempt a word list, and few enough to be private.
    notes = [spanning(f"Note {n} is of plain {word} again.") for n, word in enumerate(["rain", "wind", "snow"] * 19)]
    notes += [spanning(f"Note {n} is of plain lupus again.", "lupus") for n in range(3)]
    notes += [spanning(f"Note {n} is of plain fever again.", "fever") for n in range(20)]
    induce(notes, val=notes[54:66])
    proposed = json.dumps([step.get("edit") for step in run.journal.steps()])
    assert ("fever" in proposed, "lupus" in proposed) == (True, False)
    monkeypatch.setattr("macgraph.rules.private_values.PrivateValues._is_rare", lambda *_: False)
    assert "lupus" in " ".join(induce(notes, val=notes[54:66], out="unguarded").rules)


def test_a_word_that_many_documents_label_may_be_listed(induce, run):
    notes = [
        spanning(f"Note {n} is of {word} again.", *[word] * (word == "fever"))
        for n, word in enumerate(["rain", "fever"] * 8)
    ]
    induce(notes, val=notes[-4:])
    assert patterns(run) == ['"fever"']


def test_the_rule_budget_holds(induce, run):
    induce(max_rules=2)
    assert len(patterns(run)) == 2


def test_a_pinned_pattern_gets_an_exception_and_only_a_learned_useless_one_goes(induce, run):
    notes = [spanning(f"See page {n + 40} about patient {n + 50} today.", str(n + 50)) for n in range(8)]
    constitution = induce(
        notes,
        val=notes[:4],
        start_from=[
            {"pattern": "number", "pinned": True},
            {"pattern": "email"},
            {"pattern": "link", "provenance": {"proposed_by": "search"}},
        ],
    )
    assert [pattern.split()[0] for pattern in patterns(run)] == ["number", "email", "except"]
    assert [span["text"] for span in constitution.invoke("See page 3 about patient 4 today.")] == ["4"]


def test_what_a_reviewer_refuses_does_not_return_as_another_pattern(induce):
    def reviewer(question):
        fixed = [error["phrase"] for error in question["trial"]["fixed"]] if question["kind"] == "edit" else []
        about_money.append(any("$" in phrase for phrase in fixed))
        return {"decision": "refuse", "reason": "Sums are public."} if about_money[-1] else {"decision": "approve"}

    about_money = []
    constitution = induce(reviewer=reviewer)
    assert about_money.count(True) == 1
    assert [span["text"] for span in constitution.invoke(letters(1)[0]["text"])] == ["Ms Zqaaa", "1 May 1900"]


def test_a_reviewer_rewords_a_pattern_with_a_pattern(induce, run):
    with pytest.raises(macgraph.Paused) as paused:
        induce(review=True)
    assert "Pattern: `" in paused.value.question["diff"][0]
    with pytest.raises(macgraph.Paused) as paused:
        macgraph.resume(run.path, answer={"decision": "reword", "text": "Mark sums."})
    assert "not a pattern" in paused.value.question["problem"]
    with pytest.raises(macgraph.Paused) as paused:
        macgraph.resume(run.path, answer={"decision": "reword", "text": '"about" ["$" number]'})
    assert paused.value.question["trial"]["after"] == 50
    macgraph.resume(run.path, reviewer=lambda question: {"decision": "approve"})
    assert patterns(run)[0] == '"about" ["$" number]'


def test_a_pattern_that_a_reviewer_typed_loosely_keeps_its_scores_and_its_sign_off(induce, run):
    answers = [{"decision": "reword", "text": '"Ms" [ name ]'}]
    constitution = induce(reviewer=lambda _: answers.pop() if answers else {"decision": "approve"})
    assert constitution.scores
    assert patterns(run)[0] == '"Ms" [name]'


def test_the_search_does_not_undo_a_rewording(induce, run):
    def reviewer(question):
        edit = question.get("edit", {})
        if edit.get("proposed_by") == "search" and question["trial"]["fixed"][0]["phrase"].startswith("$"):
            reworded.append(edit)
            assert len(reworded) == 1
            return {"decision": "reword", "text": '"owes" ["$" number]'}
        return {"decision": "approve"}

    reworded = []
    induce(reviewer=reviewer)
    assert '"owes" ["$" number]' in patterns(run)


def test_a_pattern_that_a_person_took_out_stays_out(induce, run):
    induce()
    kept = read_json(run.constitution_file)["rules"][1:]
    assert macgraph.fork(run.path, out="shorter", start_from=kept).rules == [rule["text"] for rule in kept]


@pytest.mark.parametrize(("text", "phrase"), [("Case {} is stage Ⅲ now.", "Ⅲ"), ("Go {} \x01 zone now.", "zone")])
def test_tokens_with_no_written_form_do_not_stop_the_search(induce, text, phrase):
    notes = [spanning(text.format(n), phrase) for n in range(8)] + [spanning(f"A zone or B{n}.") for n in range(8)]
    assert induce(notes, val=notes[:2]).summary["validation"]["after"]["f1"] == 100


def test_patterns_are_tried_without_the_model_however_good_it_is(learn, server):
    def notes(first, count):
        return [
            labelled(f"Ms Roe of Oslo paid ${n}.", kinds=["people", "towns", "amounts"])
            for n in range(first, first + count)
        ]

    def note_calls(step):
        calls.append((step["verdict"], len(server.calls)))

    calls = []
    learn(notes(0, 8), val=notes(50, 2), on_step=note_calls)
    assert calls[:3] == [("best", 0), ("accepted", 0), ("accepted", 0)]


def test_accepted_patterns_do_not_hide_agents_that_always_fail(learn, server):
    server.always("creator", Say("garbled"))
    with pytest.raises(macgraph.ModelError, match="No reply from the agents"):
        learn()


def test_a_fork_searches_again(induce, run):
    induce(max_rules=1)
    assert len(macgraph.fork(run.path, out="wider", max_rules=5).rules) == 3 + len(KINDS)


def test_a_run_that_finds_no_pattern_says_so_and_cannot_pass_for_a_redactor(induce, run, caplog):
    constitution = induce([spanning("Only Zed knows.", "Zed"), spanning("Nothing here.")], start_from=[])
    assert "No pattern helped" in caplog.text
    with pytest.raises(macgraph.InputError, match="marks anything"):
        constitution.invoke("Zed")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"start_from": ["Mark dates."]}, "Rule 1 is prose"),
        ({"model": "some"}, "uses no model"),
        ({"preset": "paper"}, "paper has no pattern"),
    ],
)
def test_what_needs_a_model_is_refused(induce, settings, cause):
    with pytest.raises(macgraph.InputError, match=cause):
        induce(**settings)


def test_prose_rules_take_over_where_patterns_end(learn, server, run):
    def notes(first, count):
        towns = ("Oslo", "Paris", "Lima", "Rome", "Cairo", "Bern")
        return [labelled(f"{towns[n % 6]} paid ${n}.", kinds=["towns", "amounts"]) for n in range(first, first + count)]

    server.script = lambda call: Say({"phrases": []}) if "identify" in "".join(call.rules) else None
    constitution = learn(notes(0, 12), val=notes(50, 6), max_rules=4, protect=False)
    assert constitution.rules[-1] == "Mark towns."
    assert constitution.summary["validation"]["after"]["f1"] == 100
    assert not any("currency" in call.prompt for call in server.calls)
