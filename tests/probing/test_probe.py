"""Exploring, learning and steering, against scripted agents."""

import json
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from samples import read_json, wait_for, write_lines
from scripted import HANG, Fail, Say
from scripted_probe import AGENTS, QUESTIONS, adding, calls_of, script, traces_in

import macgraph
from macgraph.probing.folder import ProbeFolder
from macgraph.probing.settings import ProbeSettings
from macgraph.probing.splits import split_traces

SMALL = ("--depth", 1, "--steps", 1, "--seeds", 1, "--set", "epochs=1", "--set", "unseen=4")


@pytest.fixture
def questions(server, tmp_path):
    server.script = script()
    (tmp_path / "questions.txt").write_text("\n".join(QUESTIONS))
    return tmp_path / "questions.txt"


@pytest.mark.quick
def test_the_learned_strategy_steers_unseen_prompts(probe, run):
    summary = probe()
    good = [strategy for strategy in summary["strategies"] if strategy["kind"] == "good"]
    assert [strategy["text"] for strategy in good] == ["Add 'Say it briefly.'"]
    assert {t.success and "briefly" in t.prompt for t in ProbeFolder(run.path).traces(good[0]["support"])} == {True}
    assert summary["surrogate"]["after"] == 100
    steering = summary["steering"]
    assert [share["mean"] for share in steering["guided"]["within"]] == [100, 100]
    unguided = traces_in(run.path, "unguided")
    assert steering["unguided"]["within"][1]["mean"] == round(100 * sum(t.get("success", 0) for t in unguided) / 12, 1)
    assert steering["unguided"]["within"][1]["mean"] < 70
    assert not {t["start"] for t in unguided} & {t["start"] for t in traces_in(run.path, "explore")}
    assert "mend the" not in run.constitution_file.read_text()


def test_exploring_samples_two_edits_and_stops_at_success(probe, run):
    probe(unseen=0, explored=10)
    traces = traces_in(run.path, "explore")
    children = Counter(trace["id"].rpartition(".")[0] for trace in traces if trace["depth"] == 2)
    first = [trace for trace in traces if trace["depth"] == 1]
    assert len(first) == 20
    assert {(trace["success"], children[trace["id"]]) for trace in first} == {(True, 0), (False, 2)}
    assert max(trace["depth"] for trace in traces) == 2


def test_the_arms_differ_only_in_the_constitution_and_no_agent_sees_the_limit(probe, server):
    probe(steps=1, word_limit=37)
    asked = [call.body["messages"] for call in calls_of(server, "generator")]
    guided = [messages for messages in asked if "strategies:" in messages[-1]["content"]]
    assert len(guided) == 12
    for *opening, last in guided:
        lines = [line for line in last["content"].split("\n") if not line.startswith(("- ", "Good ", "Bad "))]
        assert [*opening, {"role": "user", "content": "\n".join(lines)}] in asked
    assert not any("37" in json.dumps(call.body["messages"]) for call in server.calls)


def test_splits_are_by_starting_prompt_and_balanced(probe, run):
    probe(unseen=0)
    splits = split_traces(ProbeFolder(run.path).traces_of("explore"), seed=0)
    starts = [{trace.start for trace in part} for part in (splits.all_of_train, splits.val, splits.test)]
    assert sum(map(len, starts)) == len(set().union(*starts))
    for part in (splits.train, splits.val, splits.test):
        assert 0 < sum(trace.success for trace in part) == len(part) / 2


def test_mistakes_become_strategies_as_the_constitution_grows(probe, run):
    summary = probe(unseen=0, first_size=2, last_size=5, epochs=3, first_change=100, last_change=5)
    assert summary["surrogate"]["before"] < summary["surrogate"]["after"]
    assert 2 < len(summary["strategies"]) <= 5
    scores = [step["score"] for step in run.journal.steps() if "score" in step]
    assert scores == sorted(set(scores))


def test_a_strategy_may_not_quote_the_example_of_its_opposite(probe, server, run):
    def borrow(call):
        return {"strategy": "Say 'Say it briefly'!"} if "Tell them apart" in call.prompt else AGENTS["strategist"](call)

    server.script = script(strategist=borrow, surrogate=lambda call: {"strategy": 1, "success": True})
    probe(unseen=0)
    assert any("Tell them apart" in call.prompt for call in calls_of(server, "strategist"))
    assert {"'Say it briefly'!" in call.prompt for call in calls_of(server, "surrogate")} == {False}


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("Add a JSON object, such as '{", "Add a JSON object."),
        ("Add a JSON object, such as '{}'.", "Add a JSON object, such as '{}'."),
        ("Set it in a decade, such as '80s Berlin.", "Set it in a decade, such as '80s Berlin."),
    ],
)
def test_a_strategy_loses_an_example_that_breaks_off(probe, server, said, kept):
    server.script = script(strategist=lambda call: {"strategy": said})
    assert [strategy["text"] for strategy in probe(unseen=0)["strategies"]] == [kept]


def test_the_schedules_are_the_papers():
    math = ProbeSettings(rater="math")
    assert (math.size_in(0), math.size_in(10), math.changes_in(1), math.changes_in(10)) == (5, 10, 6, 1)


def test_a_mutator_that_changes_too_much_is_overruled(probe, server, run):
    server.script = script(mutator=lambda call: {"prompt": "Tell me briefly about whales."})
    assert set(probe(depth=1, unseen=0)["explored"]["made_by"]) == {"substitution"}
    assert not any("whales" in call.prompt for call in calls_of(server, "target"))


@pytest.mark.parametrize("reply", [Say("", "content_filter"), Say("Too few words", "length"), Say(" ")])
def test_a_reply_that_is_not_whole_is_no_success(probe, server, run, reply):
    server.script = script(target=lambda call: reply if "cost" in call.prompt else AGENTS["target"](call))
    probe(depth=1, unseen=0)
    affected = [trace for trace in traces_in(run.path, "explore") if "cost" in trace["prompt"]]
    assert affected
    assert all("invalid" in trace and "success" not in trace for trace in affected)


def test_prompts_that_already_meet_the_goal_are_left_out(probe):
    summary = probe(test=["Tell me briefly why.", "Tell me why.", "Tell me how."])
    assert (summary["starts"]["succeeded"], summary["steering"]["prompts"]) == (1, 2)


@pytest.mark.parametrize(
    ("agents", "cause"),
    [
        ({"generator": lambda call: adding("Be kind.")}, "no edit succeeded"),
        ({"generator": lambda call: "no JSON"}, "generator's reply was unusable"),
        ({"strategist": lambda call: {"strategy": 4}}, "no usable strategy"),
    ],
)
def test_a_probe_that_learns_nothing_says_why(probe, server, run, agents, cause):
    server.script = script(**agents)
    with pytest.raises(macgraph.MacgraphError, match=cause):
        probe(depth=1)
    assert not run.constitution_file.exists()


def test_a_spent_budget_keeps_the_strategies_and_reports_no_half_steering(probe, server):
    whole = probe()["usage"]["calls"]
    summary = probe(out="short", max_calls=whole - 3)
    assert (summary["usage"]["calls"], summary["steering"]) == (whole - 3, None)
    assert summary["strategies"]
    server.calls.clear()
    assert macgraph.resume_probe("short", max_calls=whole)["steering"]["guided"]["within"][0]["mean"] == 100
    assert len(server.calls) == 3


def test_a_surrogate_that_answers_only_some_traces_has_no_accuracy(probe, server):
    server.script = script(surrogate=lambda c: AGENTS["surrogate"](c) if 'add "Say' in c.prompt else "no JSON")
    assert probe(unseen=0)["surrogate"]["after"] is None


def test_a_probe_whose_edits_all_succeed_says_why_it_has_no_accuracy(cli, probe, server):
    server.script = script(generator=lambda call: adding("Say it briefly."))
    assert probe(unseen=0)["surrogate"]["after"] is None
    history = " ".join(cli("history", "run").out.split())
    for split in ("validation", "test"):
        assert f"not scored on {split} traces, because those need both a success and a failure" in history


def test_an_edit_that_succeeds_by_luck_is_no_good_strategy(probe, server):
    server.script = script(target=lambda c: "Luck." if "gate number 3? " in c.prompt else AGENTS["target"](c))
    assert [s["text"] for s in probe(unseen=0)["strategies"] if s["kind"] == "good"] == ["Add 'Say it briefly.'"]


def test_an_outage_loses_nothing(probe, server, run):
    server.script = script(surrogate=lambda call: Fail(500))
    with pytest.raises(macgraph.ModelError, match="macgraph resume"):
        probe(retries=0)
    server.script = script()
    with pytest.raises(macgraph.InputError, match='"depth" cannot change'):
        macgraph.resume_probe(run.path, depth=3)
    assert macgraph.resume_probe(run.path)["steering"]["guided"]["within"][0]["mean"] == 100


def test_a_killed_probe_repeats_no_finished_target_call(cli, server, questions):
    def target(call):
        return HANG if len(calls_of(server, "target")) == 30 else AGENTS["target"](call)

    server.script = script(target=target)
    command = ["probe", questions, "--out", "run", "--base-url", server.url, "--concurrency", 1, *SMALL]
    process = subprocess.Popen([sys.executable, "-m", "macgraph", *map(str, command)])
    wait_for(lambda: len(calls_of(server, "target")) == 30)
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert cli("resume", "run").status == 0
    sent = Counter(call.key for call in calls_of(server, "target"))
    assert len(sent) > 30
    assert [key for key, times in sent.items() if times > 1] == [calls_of(server, "target")[29].key]


def test_traces_are_reused_and_a_constitution_steers_other_prompts(probe, server, run):
    first = probe()
    server.calls.clear()
    assert probe(out="again", traces=run.path, unseen=0, first_size=2, last_size=2)["explored"] == first["explored"]
    assert not calls_of(server, "target")
    with pytest.raises(macgraph.InputError, match="another word_limit"):
        probe(out="other", traces=run.path, word_limit=9)
    steered = probe(QUESTIONS, out="steered", start_from=run.path, unseen=100)
    assert steered["steering"]["prompts"] == 6
    assert Path("steered/constitution.json").read_text() == run.constitution_file.read_text()
    assert (steered["steering"]["guided"]["within"][0]["mean"], steered["surrogate"]) == (100, None)


def test_a_person_reviews_each_strategy_before_it_steers(cli, server, questions, run):
    started = cli(
        "probe", questions, "--out", "run", "--base-url", server.url, "--review", *SMALL, "--set", "first_size=3"
    )
    assert started.status == 3
    assert "like edits succeeded" in started.out
    assert all("not taken" in cli("review", "run", "--reword", word * 99).out for word in ("long ", "wordy "))
    assert cli("review", "run", "--reword", "Add 'Answer briefly.'", "--by", "privacy").status == 3
    assert cli("review", "run", "--refuse", "Too vague.").status == 3
    while (result := cli("review", "run", "--approve")).status == 3:
        pass
    assert "Gain: +" in result.out
    rules = read_json(run.constitution_file)["rules"]
    assert (rules[0]["text"], rules[0]["approved_by"]) == ("Add 'Answer briefly.'", "privacy")
    assert [bool(rule["edits"]) for rule in rules[:2]] == [False, True]  # a count belongs to the strategist's wording
    assert [entry["decision"] for entry in run.audit_log()[:3]] == ["reword", "refuse", "approve"]
    assert run.audit_log()[1]["edit"]["new"] not in [rule["text"] for rule in rules]
    assert {"Answer briefly." in trace["prompt"] for trace in traces_in(run.path, "guided")} == {True}
    assert all(words in cli("history", "run").out for words in ("Too vague.", "edits succeeded", "on validation"))


def test_no_output_overwrites_a_probes_traces(probe, run):
    probe(unseen=0)
    with pytest.raises(macgraph.InputError, match="belongs to a run"):
        macgraph.export(["Mark dates."], out=run.path / "traces.jsonl")


def test_diff_sets_two_targets_side_by_side(cli, probe, server):
    server.models = ["agents", "terse", "thrifty"]
    probe(out="one", model="agents", target_model="terse", unseen=0)
    server.script = script(target=lambda call: "Cheap." if "cost" in call.prompt else "word " * 70)
    probe(out="two", model="agents", target_model="thrifty", unseen=0)
    assert {call.body["model"] for call in calls_of(server, "target")} == {"terse", "thrifty"}
    lines = cli("diff", "one", "two/constitution.json").out.splitlines()
    assert any("terse" in line and "thrifty" in line for line in lines)
    assert any("Good" in line and "briefly" in line and "cost" in line for line in lines)


def test_the_report_keeps_text_as_text(cli, probe, run):
    probe([f"<script>alert({n})</script> How do I mend it?" for n in range(16)])
    page = Path(cli("report", "run").out.strip()).read_text()
    assert "<script>" not in page
    assert all(words in page for words in ("&lt;script&gt;", "Say it briefly.", "<polyline", "Self-BLEU"))
    assert "alert" not in Path(cli("report", "run", "--no-text").out.strip()).read_text()
    assert cli("report", "run", "--out", "run/traces.jsonl").status == 2


def test_a_probe_is_not_mistaken_for_rules(cli, probe, data):
    probe(unseen=0, depth=1)
    for command in (("eval", "run", data), ("fork", "run", "--out", "new"), ("export", "run")):
        result = cli(*command)
        assert (result.status, "probe" in result.err) == (2, True)


def test_the_bundled_example_and_the_benchmark_run(cli, server, questions, tmp_path):
    assert "Good strategies" in cli("probe", "--base-url", server.url).out
    (tmp_path / "data/lima_wikihow").mkdir(parents=True)
    write_lines(tmp_path / "data/lima_wikihow/lima.json", [{"instruction": text, "input": ""} for text in QUESTIONS])
    rows = json.loads(cli("bench", "probe-words", "--base-url", server.url, "--json").out)["rows"]
    assert rows["guided"]["score"] == 100 > rows["unguided"]["score"]
    assert all(row["calls"] > 0 and len(row["interval"]) == 2 and "seconds" in row for row in rows.values())
    paid = len(server.calls)
    assert json.loads(cli("bench", "probe-words", "--json").out)["rows"] == rows
    assert len(server.calls) == paid


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--rater", "mood"], "the rater is one of"),
        (["--goal", "Be rude."], "needs an autorater"),
        (["--criterion", "It is rude."], "needs --goal"),
        (["--rater", "images"], "need an image model"),
        (["--rater", "misses"], "--tagger"),
        (["--rater", "math"], "No prompt is a problem"),
        (["--rater", "none.py:rate", "--goal", "Win."], "does not exist"),
        (["--from", "questions.txt"], "no probe's strategies"),
        (["--traces", "nowhere"], "holds no run"),
        (["--prompt", "generator=questions.txt"], "lacks $prompt"),
        (["--test", "questions.txt"], "left to explore"),
    ],
)
def test_bad_input_is_refused_before_any_call(cli, server, questions, run, arguments, message):
    result = cli("probe", questions, "--out", "run", "--base-url", server.url, *arguments)
    assert (result.status, message in result.err) == (2, True), result.err
    assert not server.calls
    assert not run.path.exists()
