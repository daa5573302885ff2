import json
from contextlib import closing

import pytest
from samples import BY_MEANING, read_json
from scripted import Fail, Say, ScriptedServer

import macgraph
from macgraph.store.run_folder import RunFolder


def contents(run):
    return {file.name: file.read_bytes() for file in run.path.iterdir()}


@pytest.mark.quick
def test_history_lists_every_step_and_version(learn, cli, run):
    rules = learn().rules
    steps = json.loads(cli("history", run.path, "--json").out)["steps"]
    assert [step["step"] for step in steps] == list(range(8))
    assert [step["version"] for step in steps] == [0, 0, 1, 2, 3, 3, 4, 4]
    assert all(rule in cli("history", run.path).out for rule in (rules[-2][:30], BY_MEANING))


def test_diff_compares_versions_runs_and_files(learn, cli, run, tmp_path):
    *_, amounts, _ = learn().rules
    asked = " Question: `any phrase >= 0.5`"
    changes = json.loads(cli("diff", f"{run.path}@v2", run.path, "--json").out)
    assert changes == {"removed": [], "added": [f"{amounts} Pattern: `money`", BY_MEANING + asked]}
    (tmp_path / "mine.md").write_text(macgraph.export(run.path).replace(BY_MEANING, "Mark towns."))
    *same, removed, added = cli("diff", "mine.md", f"{run.path}@v4").out.splitlines()
    assert (same[-1], removed, added) == (
        f"  {amounts} Pattern: `money`",
        f"- Mark towns.{asked}",
        f"+ {BY_MEANING}{asked}",
    )
    assert cli("diff", run.path, f"{run.path}@v9").status == 2


@pytest.mark.parametrize("step", range(8))
def test_a_fork_from_any_step_pays_for_nothing_again_and_leaves_its_parent(learn, server, run, step):
    rules = learn().rules
    before, calls = contents(run), len(server.calls)
    child = macgraph.fork(run.path, out="child", step=step)
    assert child.rules == rules
    assert (len(server.calls), child.summary["usage"]["calls"]) == (calls, 0)
    assert contents(run) == before


@pytest.mark.quick
def test_a_fork_takes_other_settings(learn, cli, run):
    rules = learn().rules
    assert cli("fork", run.path, "--out", "child", "--step", 2, "--max-rules", 1, "--beta", 2).status == 0
    summary = RunFolder("child").summary()
    assert (summary["rules"], summary["validation"]["after"]["metric"]) == (rules[:-3], "protection")
    assert summary["validation"]["after"]["offsets"]["beta"] == 2


def test_rules_given_to_a_fork_are_not_undone_by_an_earlier_best(learn, run):
    learn(draft=False)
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
    assert macgraph.fork(run.path, out="child", model="other").rules[-1] == BY_MEANING
    assert read_json(RunFolder("child").constitution_file)["model"]["name"] == "other"


def test_a_fork_with_another_annotator_is_still_never_worse_than_the_start(learn_prose, server, run):
    learn_prose()
    server.script = lambda call: Say({"phrases": []}) if "identify" not in call.rules[0] else None
    assert macgraph.fork(run.path, out="child", model="contrary").rules == []


def test_a_fork_in_the_middle_of_a_batch_asks_no_agent_once_prose_is_off(learn_prose, server, run):
    server.script = lambda call: Say({"rule": "Mark animals."}) if call.role == "creator" else None
    learn_prose()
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
