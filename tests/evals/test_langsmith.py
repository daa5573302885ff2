import json
import os
import subprocess
from pathlib import Path

import pytest
from langchain_openai import ChatOpenAI
from langsmith.utils import get_env_var
from langsmith_stand_in import LangSmithStandIn
from samples import COMMAND, letters, write_lines
from scripted import Fail, Say
from scripted_probe import QUESTIONS, script

import macgraph
from macgraph.evals.experiment import run_experiment

# A name, a town, an id, a rule and an illness: nothing that the documents hold, or that was learned from them.
PRIVATE = (b"Zqa", b"Cairo", b"letter-", b"Mark dates", b"itis")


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


def test_without_opting_in_nothing_is_sent_whatever_the_environment_says(langsmith, server, referrals_file, run):
    environment = os.environ | {"LANGSMITH_TRACING": "true", "LANGCHAIN_TRACING_V2": "true"}
    Path("data/tab").mkdir(parents=True)
    write_lines(Path("data/tab/entity_tab.jsonl"), letters(44))
    peer = ["bench", "tab-docs", "--rows", "gepa", "--max-calls", "50"]
    server.script = lambda call: None if "response_format" in call.body else Say("Mark dates.")
    for arguments in (["learn", referrals_file, "--out", run.path], ["eval", run.path, referrals_file], peer):
        subprocess.run([*COMMAND, *arguments, "--base-url", server.url], env=environment, check=True)
    assert langsmith.received == b""


def test_traces_name_the_nodes_and_carry_no_text(langsmith, learn):
    learn(trace="masked", reviewer=lambda question: {"decision": "approve", "reason": "Zqaab is private"})
    assert {"propose", "annotate", "match", "gate", "review"} <= {run["name"] for run in langsmith.runs.values()}
    commits = sorted((m["batch"], m["rule_id"], m["verdict"]) for m in langsmith.metadata_of("commit"))
    assert commits == [(0, "r1", "accepted"), (0, "r2", "accepted"), (0, "r3", "accepted"), (1, "r4", "accepted")]
    assert {metadata["role"] for metadata in langsmith.metadata_of("creator")} == {"creator"}
    assert all(metadata["usage_metadata"]["total_tokens"] for metadata in langsmith.metadata_of("creator"))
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


# Each task's examples hold this name wherever a request can: in a text, a label, a tool's schema or an answer's keys.
NAME = "Quillfeather"
NAMED_TOOL = {
    "name": f"call_{NAME}",
    "description": f"Ring {NAME}.",
    "parameters": {"type": "object", "properties": {"who": {"type": "string", "enum": [NAME, "Roe"]}}},
}
CALLS = [{"name": NAMED_TOOL["name"], "arguments": {"who": NAME}}]
SPANS = {"spans": [{"start": 0, "end": len(NAME), "label": NAME}]}
TOOLS = {"tools": [NAMED_TOOL], "calls": CALLS}
# The answers in the data, the model's wrong answer, the settings of learning, and those of applying.
TASKS = {
    "spans": (lambda n: SPANS, Say({"phrases": ["wrote"]}), {"patterns": False}, {}),
    "typed spans": (lambda n: SPANS, Say({"phrases": ["wrote"], "1": NAME}), {"patterns": False}, {"typed": True}),
    "label": (lambda n: {"label": (NAME, "Roe")[n % 2]}, Say({"label": NAME}), {"kinds": "prose"}, {}),
    "tools": (lambda n: TOOLS, Say({"calls": CALLS * 2}), {}, {}),
    "native tools": (lambda n: TOOLS, Say("", calls=CALLS * 2), {"native_tools": True}, {}),
    "text": (lambda n: {"output": {NAME: f"{NAME} {n}"}}, Say({NAME: "nobody"}), {}, {}),
}


@pytest.fixture(params=["server", "LangChain object"])
def model(request, server):
    if request.param == "server":
        return {"base_url": server.url}
    about = {"tags": [NAME], "metadata": {"customer": NAME}, "model_kwargs": {"user": NAME}}
    return {"model": ChatOpenAI(model="scripted", base_url=server.url, api_key="none", **about)}


def assert_masked(langsmith, server, *names):
    assert any(NAME in call.key for call in server.calls)
    assert set(names) <= {run["name"] for run in langsmith.runs.values()}
    assert NAME.lower().encode() not in langsmith.received.lower()
    assert not any(run.get(part) for run in langsmith.runs.values() for part in ("serialized", "events", "tags"))
    assert {key for run in langsmith.runs.values() for key in run["extra"]} == {"metadata"}


@pytest.mark.parametrize("task", TASKS)
def test_no_task_uploads_a_name_in_learning_applying_or_an_experiment(langsmith, server, model, task):
    answer, reply, learning, applying = TASKS[task]
    server.always("annotator", reply)
    if task == "typed spans":
        server.script = lambda call: Say({"1": NAME}) if call.prompt.startswith('1. "') else None
    examples = [{"id": f"{NAME}-{n}", "text": f"{NAME} wrote to Ms Roe {n} times."} | answer(n) for n in range(8)]
    settings = {"epochs": 1, "tries": 1, "describe": f"For {NAME}."} | learning | model
    macgraph.learn(examples[:6], val=examples[6:], out="run", trace="masked", **settings)
    assert_masked(langsmith, server, "learn", "annotator", "creator")
    with macgraph.load("run", trace="masked", **applying | model) as rules:
        rules.batch(examples[:2])
        run_experiment(rules, examples[2:4], "letters", with_text=False)
    assert_masked(langsmith, server, "apply")
    assert len(langsmith.feedback) == 3


def test_a_probe_uploads_no_name_from_its_prompts(langsmith, server, probe, model):
    server.script = script(extractor=lambda call: {"explicit": [NAME], "implicit": ["style"]})
    prompts = [f"{question} Ask {NAME}." for question in QUESTIONS[:12]]
    probe(prompts, trace="masked", unseen=2, seeds=1, **{"base_url": None} | model)
    assert any(NAME in json.dumps(call.body["response_format"]) for call in server.of("generator"))
    assert_masked(langsmith, server, "probe", "generator", "target")


def test_an_experiment_says_nothing_of_the_checkout_or_the_environment(langsmith, experiment, monkeypatch):
    monkeypatch.setattr("langsmith.env.get_git_info", lambda: {"author_name": NAME})
    monkeypatch.setattr("langsmith.env.get_langchain_env_var_metadata", lambda: {"revision_id": NAME})
    assert experiment("--langsmith", "letters").status == 0
    assert NAME.encode() not in langsmith.received
