"""Data sets and projects, read through LangSmith's own client from a local stand-in."""

import uuid

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage
from langsmith_stand_in import NOW, LangSmithStandIn

from macgraph import InputError
from macgraph.labels.dataset import read_dataset

PROJECT, DATASET = str(uuid.uuid4()), str(uuid.uuid4())


@pytest.fixture
def smith(monkeypatch):
    stand_in = LangSmithStandIn()
    for name, value in stand_in.environment.items():
        monkeypatch.setenv(name, value)
    stand_in.projects.append(
        {"id": PROJECT, "name": "desk", "start_time": NOW, "tenant_id": PROJECT, "reference_dataset_id": None}
    )
    stand_in.datasets.append({"id": DATASET, "name": "desk", "created_at": NOW})
    yield stand_in
    stand_in.close()


def trace(smith, inputs, outputs, *feedback):
    name = str(uuid.UUID(int=len(smith.runs)))
    smith.runs[name] = {"id": name, "session_id": PROJECT, "inputs": inputs, "outputs": outputs}
    where = {"run_id": name, "trace_id": name, "session_id": PROJECT, "key": "helpful"}
    where |= {"created_at": NOW, "modified_at": NOW}
    smith.feedback += [{"id": str(uuid.uuid4()), **where, **each} for each in feedback]
    return name


def add_example(smith, question, answer, run=None, **more):
    name = str(uuid.UUID(int=len(smith.examples)))
    row = {"id": name, "dataset_id": DATASET, "inputs": {"ask": question}, "outputs": {"reply": answer}}
    smith.examples[name] = row | {"source_run_id": run, **more}


def read(source):
    return [(e.text, e.output, e.complaint and e.complaint["comment"]) for e in read_dataset(source).examples]


def test_a_project_gives_its_rated_traces(smith):
    trace(smith, {"question": "Q0"}, {"reply": "A0"}, {"score": 1})
    trace(smith, {"question": "Q1"}, {"reply": "A1"})
    trace(smith, {"question": "Q2"}, {"reply": "A2"}, {"score": 0, "comment": "No."}, {"key": "note", "comment": "Km!"})
    trace(smith, {"question": "Q3"}, {"reply": "A3"}, {"value": "down", "correction": {"reply": "B3"}})
    trace(smith, {"question": "Q4"}, None, {"score": False, "comment": "It crashed."})
    wanted = [("Q0", "A0", None), ("Q2", None, "No.\nKm!"), ("Q3", "B3", ""), ("Q4", None, "It crashed.")]
    assert read("langsmith:project/desk") == wanted


@pytest.mark.parametrize("dump", [dumpd, lambda message: message.model_dump()])
def test_an_agents_trace_gives_the_whole_conversation(smith, dump):
    said = [dump(each) for each in (HumanMessage("Hi"), AIMessage("Yes?"), HumanMessage("How far?"), AIMessage("3 mi"))]
    trace(smith, {"messages": [["user", "How far?"]]}, {"messages": said}, {"score": 0, "comment": "Use km."})
    [example] = read_dataset("langsmith:project/desk").examples
    assert [turn["content"] for turn in example.turns] == ["Hi", "Yes?", "How far?"]
    assert example.complaint == {"output": "3 mi", "comment": "Use km."}


def test_a_data_set_holds_right_answers_but_for_what_was_rated_badly_and_not_mended(smith):
    add_example(smith, "Q0", "A0")
    assert read("langsmith:dataset/desk") == [("Q0", "A0", None)]
    add_example(smith, "Q1", "A1", trace(smith, {"ask": "Q1"}, {"reply": "A1"}, {"score": 0, "comment": "No."}))
    add_example(smith, "Q2", "B2", trace(smith, {"ask": "Q2"}, {"reply": "A2"}, {"score": 0}))
    add_example(smith, "Q3", "A3", expired := trace(smith, {"ask": "Q3"}, {"reply": "A3"}, {"score": 0}))
    del smith.runs[expired]
    assert read("langsmith:dataset/desk") == [
        ("Q0", "A0", None),
        ("Q1", None, "No."),
        ("Q2", "B2", None),
        ("Q3", None, ""),
    ]


def test_an_examples_metadata_may_rate_it(smith):
    add_example(smith, "Q0", "A0", metadata={"score": 1})
    add_example(smith, "Q1", "A1", metadata={"score": 0, "comment": "No."})
    assert read("langsmith:dataset/desk") == [("Q0", "A0", None), ("Q1", None, "No.")]


def test_one_of_several_feedback_keys_must_be_named(smith):
    trace(smith, {"question": "Q0"}, {"reply": "A0"}, {"score": 1}, {"key": "brief", "score": 0})
    for source in ("langsmith:project/desk", "langsmith:project/desk#brif"):
        with pytest.raises(InputError, match='feedback under "brief", "helpful"; end the name with #KEY'):
            read(source)
    assert read("langsmith:project/desk#brief") == [("Q0", None, "")]


def test_what_cannot_be_read_is_named(smith, monkeypatch, cli):
    assert "write langsmith:dataset/NAME" in cli("inspect", "langsmith:desk").err
    for kind in ("dataset", "project"):
        assert "lost not found" in cli("inspect", f"langsmith:{kind}/lost").err
    monkeypatch.delenv("LANGSMITH_API_KEY")
    assert "set LANGSMITH_API_KEY" in cli("inspect", "langsmith:dataset/desk").err
