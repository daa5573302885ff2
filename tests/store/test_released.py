"""All that version 0.1.0 stored still opens."""

from pathlib import Path

import pytest
from samples import ALL_RULES, letters, read_json, read_lines, write_lines

import macgraph
from macgraph.models import connect
from macgraph.models.backends import ServerBackend
from macgraph.state.constitution import ModelInfo
from macgraph.store.migrations.runs import _DECIDED_BY_PRESET as RETIRED

pytestmark = [pytest.mark.quick, pytest.mark.usefixtures("released")]

TEXT = "Ms Roe paid $40 on 3 May 2001."
PRIVATE = ("Roe", "$40", "May")


def approve(question):
    return {"decision": "approve"}


def model_flags(name, server):
    return ["--base-url", server.url] if name == "filtered" else []


@pytest.mark.parametrize("source", ["signed", "signed/constitution.json"])
def test_a_constitution_keeps_its_scores_and_its_sign_off(source, caplog):
    written = read_json(Path("signed/constitution.json"))
    macgraph.load(source).save("saved.json")
    assert macgraph.load("saved.json").scores == written["scores"] != {}
    saved = read_json(Path("saved.json"))
    assert (saved["signed_off_by"], saved["combination"]) == ("reviewer", {"model": False, "shots": 0})
    assert saved["rules"] == [rule | {"kind": "pattern"} for rule in written["rules"]]
    assert not caplog.records


@pytest.mark.parametrize("name", ["signed", "filtered"])
def test_a_constitution_redacts(name, cli, server):
    write_lines(Path("new.jsonl"), [{"text": TEXT}])
    result = cli("apply", name, "new.jsonl", "--redact", "--out", "out.jsonl", *model_flags(name, server))
    assert result.status == 0
    [written] = read_lines(Path("out.jsonl"))
    assert "paid" in written["text"]
    assert not any(value in written["text"] for value in PRIVATE)


@pytest.mark.parametrize(
    ("name", "says"), [("signed", "Signed off by <bdi>reviewer"), ("filtered", "Nobody has signed")]
)
def test_a_run_has_its_report_and_its_history(name, says, cli):
    assert cli("report", name).status == 0
    page = Path(name, "report.html").read_text(encoding="utf-8")
    assert says in page
    assert "100.0%" in page
    assert "accepted" in cli("history", name).out


def test_a_checkpoint_whose_trial_has_a_strength_is_shown_answered_and_committed(cli, server):
    run = macgraph.Run("paused")
    assert (run.status, run.question["trial"]["z_score"]) == ("paused", 2)
    assert "40.0 -> 50.0" in cli("review", "paused").out
    run.answer("approve", by="legal")
    with pytest.raises(macgraph.Paused):
        run.resume(base_url=server.url)
    [step] = [step for step in run.steps if step["kind"] == "edit" and step.get("approved_by") == "legal"]
    assert (step["verdict"], step["edit"]["new"], step["trial"]["after"]) == ("accepted", "Mark people.", 50)
    assert "z_score" in run.question["trial"]


def test_a_retired_setting_cannot_be_given_to_a_run_that_had_it():
    with pytest.raises(macgraph.InputError, match='"prune" is not valid'):
        macgraph.resume("paused", prune=False)
    with pytest.raises(macgraph.InputError, match='"prune" is not valid'):
        macgraph.fork("signed", out="fork", prune=False)


def test_a_paused_run_is_answered_and_finishes(server):
    with pytest.raises(macgraph.Paused):
        macgraph.resume("paused", base_url=server.url)
    rules = macgraph.resume("paused", answer={"decision": "approve"}, reviewer=approve, base_url=server.url)
    assert set(rules.rules) >= ALL_RULES
    assert macgraph.load("paused").scores["test"]["leakage"] == 0


@pytest.mark.parametrize("name", ["signed", "filtered", "paused"])
def test_a_run_forks_though_it_names_retired_settings(name, server):
    assert set(read_json(Path(name, "run.json"))["settings"]) >= RETIRED
    model = {} if name == "signed" else {"base_url": server.url}
    with macgraph.fork(name, out="fork", reviewer=approve, **model) as rules:
        assert rules.scores["test"]["leakage"] == 0
        assert all(any(value in span["text"] for span in rules.invoke(TEXT)) for value in PRIVATE)
    assert not RETIRED & set(read_json(Path("fork/run.json"))["settings"])


def test_a_cache_still_answers(server):
    with macgraph.load(["Mark dates."], base_url=server.url, cache="replies.sqlite") as rules:
        assert [spans[0]["text"] for spans in rules.batch(letters(2))] == ["1 May 1900", "2 May 1901"]
    assert not server.calls


def test_a_run_that_began_with_the_earlier_default_model_keeps_it(learn_prose, server, run, monkeypatch):
    def embed(name, weights):
        backend = ServerBackend(server.url, name, "")
        backend.model = ModelInfo(name=name, kind="embedded")
        return backend

    monkeypatch.setattr(connect, "EmbeddedBackend", embed)
    monkeypatch.setattr(connect, "resolve_gguf", lambda name: None)
    earlier = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
    with monkeypatch.context() as then:
        then.setattr(connect, "DEFAULT_MODEL", earlier)
        with pytest.raises(macgraph.Paused):
            learn_prose(base_url=None, review=True)
    macgraph.resume(run.path, reviewer=lambda question: {"decision": "approve"})
    macgraph.fork(run.path, out="fork", step=1, review=False, seed=1)
    macgraph.load(run.path).invoke("Ms Roe paid.")
    assert {call.body["model"] for call in server.calls} == {earlier}
    learn_prose(base_url=None, out="new")
    assert server.calls[-1].body["model"] == "HuggingFaceTB/SmolLM3-3B"
