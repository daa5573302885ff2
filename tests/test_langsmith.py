import json
import os
import subprocess
from pathlib import Path

import pytest
from langsmith.utils import get_env_var
from langsmith_stand_in import LangSmithStandIn
from samples import COMMAND, PROSE, letters, write_lines
from scripted import Fail, Say

import macgraph

# A name, a town, an id and a rule: nothing that the documents hold, or that was learned from them.
PRIVATE = (b"Zqa", b"Cairo", b"letter-", b"Mark dates")


@pytest.fixture
def langsmith(monkeypatch):
    stand_in = LangSmithStandIn()
    for name, value in stand_in.environment.items():
        monkeypatch.setenv(name, value)
    # The client reads the environment once.
    get_env_var.cache_clear()
    yield stand_in
    stand_in.close()


def leaks(langsmith):
    return [value for value in PRIVATE if value in langsmith.received]


def test_without_opting_in_nothing_is_sent_whatever_the_environment_says(langsmith, server, data, run):
    environment = os.environ | {"LANGSMITH_TRACING": "true", "LANGCHAIN_TRACING_V2": "true"}
    Path("data/tab").mkdir(parents=True)
    write_lines(Path("data/tab/entity_tab.jsonl"), letters(44))
    peer = ["bench", "tab-docs", "--rows", "gepa", "--max-calls", "50"]
    server.script = lambda call: None if "response_format" in call.body else Say("Mark dates.")
    for arguments in (["learn", data, *PROSE, "--out", run.path], ["eval", run.path, data], peer):
        subprocess.run([*COMMAND, *arguments, "--base-url", server.url], env=environment, check=True)
    assert langsmith.received == b""


def test_traces_name_the_nodes_and_carry_no_text(langsmith, learn):
    learn(trace="masked", reviewer=lambda question: {"decision": "approve", "reason": "Zqaab is private"})
    assert {"annotate", "match", "decide", "create", "trial", "gate", "review"} <= {
        run["name"] for run in langsmith.runs.values()
    }
    commits = sorted((m["batch"], m["rule_id"], m["verdict"]) for m in langsmith.metadata_of("commit"))
    assert commits == [(1, "r1", "accepted"), (2, "r2", "accepted"), (3, "r3", "accepted")]
    assert {metadata["role"] for metadata in langsmith.metadata_of("creator")} == {"creator"}
    assert leaks(langsmith) == []


def test_an_error_that_quotes_a_document_is_masked(langsmith, learn, server):
    server.script = lambda call: Fail(400, f"cannot read {call.text}") if call.number > 6 else None
    with pytest.raises(macgraph.ModelError, match="Zqa"):
        learn(trace="masked")
    assert any(run.get("error") for run in langsmith.runs.values())
    assert leaks(langsmith) == []


def test_applying_is_masked_too(langsmith, server):
    macgraph.load(["Mark dates."], base_url=server.url, trace="masked").batch(letters(3))
    assert len(langsmith.metadata_of("annotator")) == 3
    assert leaks(langsmith) == []


def test_with_masking_off_the_same_search_finds_the_text(langsmith, learn):
    learn(trace="full")
    assert leaks(langsmith) == list(PRIVATE)


def test_tracing_without_a_key_is_refused_before_any_call(learn, server):
    with pytest.raises(macgraph.InputError, match="LANGSMITH_API_KEY"):
        learn(trace="masked")
    assert not server.calls


@pytest.fixture
def experiment(cli, server, data, tmp_path):
    (tmp_path / "rules.md").write_text("- Mark dates.\n- Mark people.")
    return lambda *flags: cli("eval", "rules.md", data, "--base-url", server.url, "--json", *flags)


def test_an_experiment_reports_the_tasks_metric_and_uploads_no_text(langsmith, experiment):
    figures = json.loads(experiment("--langsmith", "letters").out)
    assert figures.pop("experiment") == langsmith.projects[0]["name"]
    assert figures == json.loads(experiment().out)
    scores = [(feedback["key"], feedback["score"]) for feedback in langsmith.feedback]
    assert sorted(scores) == [("F1", 80)] * 40 + [("corpus F1", 80)]
    assert leaks(langsmith) == []


def test_a_data_set_is_uploaded_once_and_never_overwritten(langsmith, experiment):
    for _ in range(2):
        assert experiment("--langsmith", "letters", "--trace-text").status == 0
    assert (len(langsmith.examples), len(langsmith.projects)) == (40, 2)
    assert b"Cairo" in langsmith.received
    assert "other content" in experiment("--langsmith", "letters").err


def test_an_example_with_no_answer_gets_no_score_in_an_experiment(langsmith, experiment, server):
    server.script = lambda call: Say("", "content_filter") if "Zqaad" in call.text else None
    assert experiment("--langsmith", "letters").status == 1
    assert sum(feedback.get("score") is None for feedback in langsmith.feedback) == 1
