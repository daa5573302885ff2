"""The exported graphs under a real `langgraph dev`, driven as Studio drives them."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from langgraph_sdk import get_sync_client
from langsmith_stand_in import LangSmithStandIn
from samples import ALL_RULES, ROOT, letters, read_json, wait_for
from scripted import Say
from scripted_probe import script

from macgraph.store.run_folder import RunFolder

APPROVE = {"resume": {"decision": "approve"}}
THEIR_GRAPH = """
from typing_extensions import TypedDict
from langgraph.graph import START, StateGraph
import macgraph

class State(TypedDict):
    data: list
    rules: list

def creator(briefing):
    return "Mark dates." if "people" in briefing["rules"] else "Mark people."

learn = macgraph.learning_graph(creator=creator, kinds="prose", draft=False, epochs=1, review=True)
graph = StateGraph(State).add_node("learn", learn).add_edge(START, "learn").compile()
"""


@contextmanager
def dev_server(folder, **environment):
    exported = read_json(ROOT / "langgraph.json")
    exported["graphs"]["theirs"] = "./theirs.py:graph"
    (folder / "langgraph.json").write_text(json.dumps(exported))
    (folder / "theirs.py").write_text(THEIR_GRAPH)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [Path(sys.executable).with_name("langgraph"), "dev", "--no-browser", "--no-reload", "--port", str(port)]
    offline = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true"}
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | offline | environment, stdout=log, stderr=log, start_new_session=True
        )

    def is_up():
        assert process.poll() is None, (folder / "log").read_text()
        try:
            return httpx.get(f"http://127.0.0.1:{port}/ok", trust_env=False).is_success
        except httpx.TransportError:
            return False

    try:
        wait_for(is_up)
        yield get_sync_client(url=f"http://127.0.0.1:{port}", api_key=None)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture(scope="module")
def langsmith():
    stand_in = LangSmithStandIn()
    yield stand_in
    stand_in.close()


@pytest.fixture(scope="module")
def studio(tmp_path_factory, langsmith):
    with dev_server(tmp_path_factory.mktemp("studio"), **langsmith.environment) as client:
        yield client


@pytest.fixture
def form(data, run):
    return {"data": str(data), "out": str(run.path)}


@pytest.fixture
def learner(studio, server):
    """An assistant whose context holds the settings."""
    return studio.assistants.create("learn", context={"base_url": server.url, "patterns": False})["assistant_id"]


def approve_all(studio, thread, assistant, state):
    while "__interrupt__" in state:
        state = studio.runs.wait(thread, assistant, command=APPROVE)
    return state


def test_each_agent_is_a_node_and_every_field_is_described(studio):
    assistants = {found["graph_id"]: found["assistant_id"] for found in studio.assistants.search()}
    del assistants["theirs"]
    assert set(assistants) == {"learn", "apply", "probe"}
    drawing = studio.assistants.get_graph(assistants["learn"])
    nodes = {node["id"] for node in drawing["nodes"]} - {"__start__", "__end__"}
    assert {"annotate", "match", "decide", "create", "edit", "gate", "review", "validate"} <= nodes
    assert (len(nodes), len(drawing["edges"])) == (15, 29)
    for assistant in assistants.values():
        schemas = studio.assistants.get_schemas(assistant)
        assert "base_url" in schemas["context_schema"]["properties"]
        fields = schemas["state_schema"]["properties"] | schemas["input_schema"]["properties"]
        assert [name for name, field in fields.items() if not field.get("description")] == []


def test_start_stream_interrupt_resume_and_answer_again(studio, learner, langsmith, form, run, cli):
    thread = studio.threads.create()["thread_id"]
    events = studio.runs.stream(thread, learner, input=form, stream_mode=["updates", "messages"])
    visited = [node for event in events if event.event == "updates" for node in event.data]
    assert visited[-4:] == ["decide", "create", "gate", "__interrupt__"]

    paused = studio.threads.get_state(thread)
    [question] = paused["interrupts"]
    assert question["response_schema"]["properties"]["decision"]["enum"] == ["approve", "reword", "refuse"]
    assert paused["values"]["proposal"] == question["value"]["edit"]
    first = approve_all(studio, thread, learner, {"__interrupt__": question})
    assert set(first["summary"]["rules"]) == ALL_RULES
    assert json.loads(cli("history", run.path, "--json").out)["decisions"][-1]["on"] == "sign_off"

    reword = {"decision": "reword", "text": "Mark people, dates and amounts."}
    state = studio.runs.wait(thread, learner, command={"resume": reword}, checkpoint=paused["checkpoint"])
    second = approve_all(studio, thread, learner, state)
    assert second["summary"]["rules"] == RunFolder(second["run"]).summary()["rules"] == [reword["text"]]
    assert run.summary() == first["summary"]

    copy = studio.threads.update_state(thread, {}, as_node="gate", checkpoint=paused["checkpoint"])
    studio.runs.wait(thread, learner, checkpoint=copy["checkpoint"])
    state = studio.runs.wait(thread, learner, command={"resume": {"decision": "refuse", "reason": "Too broad."}})
    assert state["vetoes"][0]["edit"]["new"] == question["value"]["edit"]["new"]
    assert b"Zqa" not in langsmith.received
    assert not langsmith.runs


def test_records_are_learned_from_and_a_hand_edit_at_the_sign_off_ships(studio, learner, run):
    thread = studio.threads.create()["thread_id"]
    state = studio.runs.wait(thread, learner, input={"data": letters(40), "out": str(run.path)})
    while state["phase"] != "sign_off":
        state = studio.runs.wait(thread, learner, command=APPROVE)
    studio.threads.update_state(thread, {"rules": [state["rules"][0] | {"text": "Mark towns."}, *state["rules"][1:]]})
    state = approve_all(studio, thread, learner, studio.runs.wait(thread, learner))
    assert state["rules"] == read_json(run.constitution_file)["rules"]
    assert (state["rules"][0]["text"], state["rules"][0]["provenance"]["proposed_by"]) == ("Mark towns.", "person")
    assert "approved_by" not in state["rules"][0]["provenance"]


def test_an_edited_proposal_is_tried_and_asked_about_anew(studio, learner, form):
    thread = studio.threads.create()["thread_id"]
    proposal = studio.runs.wait(thread, learner, input=form)["proposal"]
    studio.threads.update_state(thread, {"proposal": proposal | {"new": "Mark towns."}})
    state = studio.runs.wait(thread, learner, command=APPROVE)
    assert (state["__interrupt__"][0]["value"]["edit"]["new"], state["rules"]) == ("Mark towns.", [])
    assert "Mark towns." in approve_all(studio, thread, learner, state)["summary"]["rules"]


def test_a_users_graph_embeds_it_with_an_agent_of_their_own(studio, server):
    thread, context = studio.threads.create()["thread_id"], {"base_url": server.url}

    def run(**options):
        return studio.runs.wait(thread, "theirs", context=context, **options)

    states = [run(input={"data": letters(40)}), run(command=APPROVE), run()]
    asked = [state["__interrupt__"][0]["value"]["edit"]["new"] for state in states]
    assert asked == ["Mark people.", "Mark dates.", "Mark dates."]
    inner = studio.threads.get_state(thread, subgraphs=True)["tasks"][0]["state"]
    rules = [*inner["values"]["rules"], {"text": "Mark amounts."}]
    studio.threads.update_state(thread, {"rules": rules}, checkpoint=inner["checkpoint"])
    state = run()
    while "__interrupt__" in state:
        state = run(command=APPROVE)
    assert {rule["text"] for rule in state["rules"]} == ALL_RULES
    assert not server.of("creator")


def test_an_empty_form_learns_from_the_bundled_example(studio, server):
    result = studio.runs.wait(None, "learn", input={"data": ""}, context={"base_url": server.url, "review": False})
    assert RunFolder(result["run"]).summary()["examples"] == {"train": 32, "val": 12, "test": 16}


def test_a_run_begun_in_studio_can_be_finished_at_the_command_line(studio, learner, form, run, cli):
    studio.runs.wait(studio.threads.create()["thread_id"], learner, input=form)
    assert cli("resume", run.path).status == 3
    assert [cli("review", run.path, "--approve").status for _ in range(4)] == [3, 3, 3, 0]


@pytest.mark.parametrize(
    ("given", "says"), [({"data": "nowhere.jsonl"}, "nowhere.jsonl does not exist"), ({"dta": "x"}, "not an input")]
)
def test_a_bad_form_gets_the_usual_message(studio, learner, form, given, says):
    with pytest.raises(Exception, match=says):
        studio.runs.wait(None, learner, input=form | given)


def test_the_apply_graph_marks_a_text_or_fails(studio, server, tmp_path):
    (rules := tmp_path / "rules.md").write_text("- Mark dates.")
    form = {"constitution": str(rules), "text": "On 3 May 2001.", "base_url": server.url}
    assert studio.runs.wait(None, "apply", input=form)["spans"] == [{"start": 3, "end": 13, "text": "3 May 2001"}]
    server.always("annotator", Say("?"))
    with pytest.raises(Exception, match="no answer"):
        studio.runs.wait(None, "apply", input=form)


def test_traces_from_studio_are_masked(form, server, tmp_path):
    langsmith = LangSmithStandIn()
    with dev_server(tmp_path, MACGRAPH_TRACE="masked", **langsmith.environment) as studio:
        studio.runs.wait(None, "learn", input=form, context={"base_url": server.url, "review": False, "kinds": "prose"})
        wait_for(lambda: langsmith.metadata_of("finish"))
    langsmith.close()
    assert langsmith.metadata_of("annotator")
    assert b"Zqa" not in langsmith.received


def test_a_probe_runs_and_is_reviewed_in_studio(studio, server, run):
    server.script = script()
    nodes = {node["id"] for node in studio.assistants.get_graph("probe")["nodes"]}
    assert {"extract", "generate", "mutate", "target", "rate", "revise"} <= nodes
    thread = studio.threads.create()["thread_id"]
    state = studio.runs.wait(
        thread, "probe", input={"out": str(run.path)}, context={"base_url": server.url, "depth": 1}
    )
    state = approve_all(studio, thread, "probe", state)
    assert state["summary"]["steering"]["guided"]["within"][0]["mean"] == 100
    assert len(run.audit_log()) == len(state["summary"]["strategies"]) > 0
