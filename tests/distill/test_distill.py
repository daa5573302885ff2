"""Collecting, serving by name, and comparing, against the scripted server."""

import json
import stat

import pytest
from samples import PROSE, labelled, letters, read_json, read_lines, write_lines
from scripted import Fail, Say

import macgraph
from macgraph.distill import job
from macgraph.distill.chats import read_chats
from macgraph.distill.loss_curve import write_curve
from macgraph.state.endpoints import ROLES

FEW = ["--set", "fewest_traces=1"]


@pytest.fixture
def distill(cli, run):
    return lambda *flags: cli("distill", run.path, "--out", "plus", *flags)


@pytest.fixture
def untrained(monkeypatch):
    """Leaves an adapter's files without training one, which test_training.py does."""

    def leave_files(chats, settings, target):
        target.mkdir()
        (target / "adapter_model.safetensors").write_text(json.dumps(chats))
        write_curve(target, [{"step": 1, "loss": 1.0}])

    monkeypatch.setattr("macgraph.distill.sft.train_sft", leave_files)


@pytest.fixture
def served(learn_prose, distill, server, untrained, tmp_path):
    """The adapters' names, on a server that offers them beside their base model."""
    learn_prose()
    assert distill(*FEW).status == 0
    names = read_json(tmp_path / "plus/adapters.json")["names"]
    server.models, server.calls = ["base", *names.values()], []
    return names


def chats_of(role, tmp_path):
    return [line["messages"] for line in read_lines(tmp_path / f"plus/data/{role}.jsonl")]


def replies_of(role, tmp_path):
    return [json.loads(chat[-1]["content"]) for chat in chats_of(role, tmp_path)]


def every_first_rule_is_useless(call):
    return Say({"rule": "Mark towns."}) if call.role == "creator" and "Already rejected" not in call.prompt else None


@pytest.mark.quick
def test_only_what_succeeded_is_kept(learn_prose, distill, server, run, tmp_path):
    server.script = every_first_rule_is_useless
    learn_prose(test=letters(4, 700))
    accepted = [step["edit"]["new"] for step in run.journal.steps() if step["verdict"] == "accepted"]
    assert len(server.of("creator")) > len(accepted) > 1

    result = distill("--collect-only", "--no-top-up", "--json", "--set", "least_score=100")
    assert sorted(reply["rule"] for reply in replies_of("creator", tmp_path)) == sorted(accepted)
    assert len(replies_of("decision", tmp_path)) < len(server.of("decision"))
    answers = {letter["text"]: len(letter["spans"]) for letter in letters(16)}
    for chat in chats_of("annotator", tmp_path):
        assert len(json.loads(chat[-1]["content"])["phrases"]) == answers[chat[-2]["content"].split("Text: ")[-1]]
        assert {turn.get("weight") for turn in chat[:-1] if turn["role"] == "assistant"} == {0}
    roles = json.loads(result.out)["roles"]
    assert 0 < roles["annotator"]["samples"] == len(chats_of("annotator", tmp_path)) < roles["annotator"]["calls"]
    assert roles["creator"]["mean_input_tokens"] == round(roles["creator"]["input_tokens"] / len(accepted), 1) > 0
    assert "memorise" in result.err
    assert stat.S_IMODE((tmp_path / "plus").stat().st_mode) == 0o700


def test_a_fork_adds_no_copies_and_the_cap_holds(learn_prose, cli, distill, run, tmp_path):
    learn_prose()
    distill("--collect-only", "--all-traces", "--no-top-up")
    alone = chats_of("annotator", tmp_path)
    macgraph.fork(run.path, out="fork")
    assert distill("fork", "--collect-only", "--all-traces", "--no-top-up").status == 0
    assert sorted(map(json.dumps, chats_of("annotator", tmp_path))) == sorted(map(json.dumps, alone))
    distill("--collect-only", "--no-top-up", "--set", "most_traces=5")
    assert len(chats_of("annotator", tmp_path)) == 5 < len(alone)


def test_a_fork_teaches_what_its_own_model_did(learn_prose, cli, server, run, tmp_path):
    learn_prose(model="weak")
    server.calls = []
    macgraph.fork(run.path, out="fork", step=1, model="strong", tries=5)
    roles = json.loads(cli("distill", "fork", "--out", "plus", "--collect-only", "--no-top-up", "--json").out)["roles"]
    assert roles["creator"]["calls"] == len(server.of("creator")) >= roles["creator"]["samples"] > 1


def test_no_held_out_text_is_learned_when_halved_or_in_another_run(learn_prose, distill, server, tmp_path):
    heading = {"text": "THE FACTS", "spans": []}
    long = labelled("THE FACTS\n" + "Ms Heldout wrote on 3 May 1950. " * 20 + "THE FACTS")
    server.script = lambda call: Say("", "length") if call.role == "annotator" and len(call.text) > 500 else None
    learn_prose([*letters(15), heading], val=[*letters(3, 500), long], test=[long])
    learn_prose(letters(16, 500), val=letters(4, 900), out="other")
    assert distill("other", "--collect-only", "--all-traces", "--no-top-up").status == 0
    asked = [chat[-2]["content"] for chat in chats_of("annotator", tmp_path)]
    assert any(letters(1, 503)[0]["text"] in turn for turn in asked)
    assert not [turn for turn in asked if "Heldout" in turn or letters(1, 500)[0]["text"] in turn]


def test_topping_up_takes_neither_another_model_nor_junk(learn_prose, distill, server):
    learn_prose()
    server.models = ["tiny"]
    assert "it was scripted, and the server now offers tiny" in distill("--collect-only").err
    server.models, server.script = ["scripted"], lambda call: Say({"error": call.number})
    assert json.loads(distill("--collect-only", "--json").out)["roles"]["creator"]["topped_up"] == 0


def test_a_fork_validates_again_with_an_adapter_that_was_trained_anew(served, learn_prose, server, tmp_path):
    learn_prose(out="student", adapters="plus", preset="paper")
    stored = read_json(tmp_path / "plus/adapters.json")
    (tmp_path / "plus/adapters.json").write_text(json.dumps(stored | {"names": {"annotator": "anew"}}))
    server.models = ["base", "anew"]
    server.script = lambda call: (
        Say({"phrases": []}) if call.role == "annotator" and "identify" not in call.rules[0] else None
    )
    scores = macgraph.fork("student", out="again").summary["validation"]
    assert scores["after"]["score"] == scores["before"]["score"] > 0

    server.calls = []
    macgraph.fork("student", out="large", model="large")
    assert {call.body["model"] for call in server.calls} == {"large"}


def test_a_role_with_few_traces_is_topped_up_once_or_keeps_the_base_model(learn_prose, distill, server, untrained):
    learn_prose()
    server.script = lambda call: Say({"rule": f"Mark kind {call.number}."}) if call.role == "creator" else None
    result = distill("--set", "fewest_traces=8")
    assert "creator: adapter creator-" in result.out
    assert "decision: keeps the base model, as it has too few traces" in result.out  # it only repeats itself
    assert "editor: keeps the base model, as it has no call" in result.out
    assert server.calls[-1].body["temperature"] == 1
    server.close()
    creator = json.loads(distill("--set", "fewest_traces=8", "--json").out)["roles"]["creator"]
    assert (creator["samples"], creator["topped_up"]) == (8, 5)


def test_a_teacher_that_is_gone_is_named_with_a_way_on(learn_prose, distill, server):
    learn_prose()
    server.close()
    result = distill("--collect-only")
    assert (result.status, "--no-top-up" in result.err) == (2, True)
    assert distill("--collect-only", "--no-top-up").status == 0


def test_shared_documents_are_warned_of_before_training_and_in_use(served, distill, cli, server, tmp_path):
    shouted = {"text": letters(1)[0]["text"].upper(), "spans": []}
    a_passage = {**letters(1, 900)[0], "id": "letter-3@40"}
    write_lines(tmp_path / "judged.jsonl", [shouted, a_passage, *letters(2, 800)])
    assert "2 of 4 test example(s) share" in distill(*FEW, "--test", "judged.jsonl").err
    using = ["--adapters", "plus", "--base-url", server.url]
    assert "2 of 4 labelled example(s) share" in cli("eval", "run", "judged.jsonl", *using).err
    learning = ["learn", "judged.jsonl", "--val", "judged.jsonl", "--out", "again", *using]
    assert "2 of 4 validation example(s) share" in cli(*learning, *PROSE).err
    write_lines(tmp_path / "judged.jsonl", letters(2, 800))
    assert "share" not in distill(*FEW, "--test", "judged.jsonl").err


def test_each_role_is_asked_by_its_adapters_name(served, learn_prose, server, cli, tmp_path):
    server.script = lambda call: (
        Say({"reasoning": "", "action": "edit", "rule_number": 1}) if call.role == "decision" and call.rules else None
    )
    constitution = learn_prose(out="student", adapters="plus", preset="paper")
    assert {(call.role, call.body["model"]) for call in server.calls} == {(r, served.get(r, "base")) for r in ROLES}
    constitution.invoke("Mr New wrote.")
    assert server.calls[-1].body["model"] == served["annotator"]

    write_lines(tmp_path / "new.jsonl", letters(1, 900))
    applying = ["apply", "student", "new.jsonl", "--out", "out.jsonl"]
    assert "name its folder with --adapters" in cli(*applying).err
    assert "may not hold" in cli(*applying, "--base-url", server.url).err
    assert "may not hold" not in cli(*applying, "--base-url", server.url, "--adapters", "plus").err
    assert [call.body["model"] for call in server.calls[-2:]] == ["base", served["annotator"]]


def test_a_role_with_a_model_of_its_own_keeps_it(served, learn_prose, server):
    learn_prose(out="student", adapters="plus", agent_model="large")
    assert {call.body["model"] for call in server.calls} == {served["annotator"], "large"}


def test_a_run_resumes_with_its_adapters_from_another_folder(served, learn_prose, server, monkeypatch, tmp_path):
    server.script = lambda call: Fail(401) if call.number > 6 else None
    with pytest.raises(macgraph.MacgraphError):
        learn_prose(out="student", adapters="plus")
    server.script = lambda call: None
    monkeypatch.chdir(tmp_path / "student")
    assert macgraph.resume(".").rules
    assert "base" not in {call.body["model"] for call in server.calls}


def test_a_server_without_the_adapter_is_refused(served, learn_prose, server):
    server.models = ["base"]
    with pytest.raises(macgraph.InputError, match=f"--lora-modules {served['annotator']}="):
        learn_prose(out="student", adapters="plus")
    assert server.calls == []


@pytest.mark.parametrize(
    ("judge", "outcome"),
    [
        (lambda call: {"better": "A"}, "tie"),
        (lambda call: {"better": "A" if "Mark well." in call.prompt.split("Reply B:")[0] else "B"}, "adapter"),
        (lambda call: {"better": "B" if "Mark well." in call.prompt.split("Reply B:")[0] else "A"}, "base"),
        (lambda call: "I cannot say.", "no_verdict"),
    ],
)
def test_the_judge_must_agree_with_itself_in_both_orders(
    learn_prose, distill, server, untrained, tmp_path, judge, outcome
):
    server.script = every_first_rule_is_useless
    learn_prose()
    distill(*FEW)
    names = read_json(tmp_path / "plus/adapters.json")["names"]
    server.models = ["scripted", *names.values()]

    def script(call):
        if call.role == "judge":
            return Say(judge(call))
        if call.body["model"] == "scripted" and call.role == "annotator":
            return Say({"phrases": []})
        return Say({"rule": "Mark well."}) if call.body["model"] == names["creator"] else None

    server.script = script
    compared = json.loads(distill(*FEW, "--compare", "--base-url", server.url, "--json").out)["comparison"]
    assert compared["creator"]["wins"][outcome] == compared["creator"]["inputs"] == len(server.of("judge")) / 2 > 0
    assert compared["annotator"]["scores"]["before"]["score"] == 0 < compared["annotator"]["scores"]["after"]["score"]
    assert "held-out inputs" in distill(*FEW).out


def test_held_out_inputs_are_never_trained_on(learn_prose, distill, server, untrained, tmp_path):
    server.script = every_first_rule_is_useless
    learn_prose()
    distill(*FEW, "--all-traces")
    server.models, server.calls = ["scripted", *read_json(tmp_path / "plus/adapters.json")["names"].values()], []
    server.script = lambda call: Say({"better": "A"}) if call.role == "judge" else None
    assert distill(*FEW, "--all-traces", "--compare", "--base-url", server.url).status == 0
    for role in ("annotator", "decision", "creator"):
        trained_on = [chat[:-1] for chat in read_chats(tmp_path / f"plus/data/{role}.jsonl")]
        assert server.of(role)
        assert not [call for call in server.of(role) if call.body["messages"] in trained_on]


def test_chats_may_be_edited_before_training(learn_prose, distill, untrained, tmp_path):
    learn_prose()
    distill(*FEW, "--collect-only")
    file = tmp_path / "plus/data/annotator.jsonl"
    first = file.read_text().split("\n")[0]
    file.write_text(f'{first}\r\n\r\n{{"messages": []}}\r\n', encoding="utf-8-sig")
    assert "annotator.jsonl, line 3" in distill(*FEW).err
    file.write_text(f"{first}\r\n", encoding="utf-8-sig")
    assert "was edited, and other" in distill(*FEW, "--seed", "1").err
    assert "from 1 chats" in distill(*FEW).out
    file.write_text("")
    assert "edited after training" in distill(*FEW).err
    assert len(read_json(tmp_path / "plus/annotator/adapter_model.safetensors")) == 1


def test_training_is_never_mixed_with_other_settings(served, distill):
    for flags in (["--epochs", "1"], ["--all-traces"]):
        assert "choose another --out" in distill(*FEW, *flags).err


def test_without_the_extra_one_line_says_what_to_install(learn_prose, distill, monkeypatch):
    learn_prose()
    monkeypatch.setattr(job, "find_spec", lambda name: None)
    result = distill()
    assert (result.status, result.err.count("\n"), "[distill]" in result.err) == (2, 1, True)
    assert distill("--collect-only", "--no-top-up").status == 0


def test_runs_with_nothing_to_teach_are_refused(cli, distill, data, run):
    assert "holds no run" in distill().err
    cli("learn", data, "--out", run.path, "--no-model")
    assert "no model call" in distill().err
    assert (
        "holds no finished adapters"
        in cli("eval", run.path, data, "--adapters", "plus", "--shots", "1", "--examples", data).err
    )
