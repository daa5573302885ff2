import json
from contextlib import closing

import pytest
from samples import ALL_RULES, read_json
from scripted import Fail, Say, ScriptedServer

import macgraph
from macgraph.store.run_folder import RunFolder


def contents(run):
    return {file.name: file.read_bytes() for file in run.path.iterdir()}


def test_history_lists_every_step_and_version(learn, cli, run):
    learn()
    steps = json.loads(cli("history", run.path, "--json").out)["steps"]
    assert [step["step"] for step in steps] == list(range(6))
    assert [step["version"] for step in steps] == [0, 0, 1, 2, 3, 3]
    assert all(rule in cli("history", run.path).out for rule in ALL_RULES)


def test_diff_compares_versions_runs_and_files(learn, cli, run, tmp_path):
    rules = learn(rule_examples=False).rules
    assert json.loads(cli("diff", f"{run.path}@v1", run.path, "--json").out) == {"removed": [], "added": rules[1:]}
    (tmp_path / "mine.md").write_text(f"1. {rules[0]}\n2. Mark towns.\n")
    assert cli("diff", "mine.md", f"{run.path}@v1").out.splitlines() == [f"  {rules[0]}", "- Mark towns."]
    assert cli("diff", run.path, f"{run.path}@v9").status == 2


@pytest.mark.parametrize("step", range(6))
def test_a_fork_from_any_step_pays_for_nothing_again_and_leaves_its_parent(learn, server, run, step):
    rules = learn().rules
    before, calls = contents(run), len(server.calls)
    child = macgraph.fork(run.path, out="child", step=step)
    assert child.rules == rules
    assert (len(server.calls), child.summary["usage"]["calls"]) == (calls, 0)
    assert contents(run) == before


def test_a_fork_takes_other_settings(learn, cli, run):
    rules = learn().rules
    assert cli("fork", run.path, "--out", "child", "--step", 2, "--max-rules", 2, "--beta", 2).status == 0
    summary = RunFolder("child").summary()
    assert (summary["rules"], summary["validation"]["after"]["metric"]) == (rules[:2], "F2")


def test_rules_given_to_a_fork_are_not_undone_by_an_earlier_best(learn, run):
    learn()
    assert macgraph.fork(run.path, out="child", start_from=["Mark dates."]).rules == ["Mark dates."]


def test_a_fork_from_a_step_that_never_was_is_refused(learn, run, tmp_path):
    learn()
    with pytest.raises(macgraph.InputError, match="no step 99"):
        macgraph.fork(run.path, out="child", step=99)
    assert not (tmp_path / "child").exists()


def test_a_fork_can_go_on_with_another_model(learn, server, run):
    server.script = lambda call: Fail(404) if call.number > 12 and call.body["model"] == "scripted" else None
    with pytest.raises(macgraph.ModelError):
        learn()
    with pytest.raises(macgraph.InputError, match="cannot change within a run"):
        macgraph.resume(run.path, model="other")
    assert set(macgraph.fork(run.path, out="child", model="other").rules) == ALL_RULES
    assert read_json(RunFolder("child").constitution_file)["model"]["name"] == "other"


def test_a_fork_with_another_annotator_is_still_never_worse_than_the_start(learn, server, run):
    learn()
    server.script = lambda call: Say({"phrases": []}) if "identify" not in call.rules[0] else None
    assert macgraph.fork(run.path, out="child", model="contrary").rules == []


def test_a_fork_in_the_middle_of_a_batch_asks_no_agent_once_prose_is_off(learn, server, run):
    server.script = lambda call: Say({"rule": "Mark animals."}) if call.role == "creator" else None
    learn()
    before = len(server.calls)
    macgraph.fork(run.path, out="child", step=1, write_prose=False, seed=1)
    assert {call.role for call in server.calls[before:]} == {"annotator"}


@pytest.mark.parametrize(
    "key",
    [{"api_key_env": "MY_KEY"}, {"agent_api_key_env": "MY_KEY"}, {"roles": {"creator": {"api_key_env": "MY_KEY"}}}],
)
def test_a_fork_to_another_server_does_not_take_the_key_along(learn, run, monkeypatch, key):
    monkeypatch.setenv("MY_KEY", "sk-for-the-first")
    learn(**key)
    with closing(ScriptedServer()) as other:
        macgraph.fork(run.path, out="child", step=0, base_url=other.url, seed=1)
    assert {call.headers["authorization"] for call in other.calls} == {"Bearer none"}
