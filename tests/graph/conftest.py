import uuid

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from samples import letters

import macgraph


class Thread:
    """One thread of a graph, on which the agents write "Mark people.", "Mark dates." and "Mark amounts." in turn."""

    def __init__(self, graph, context, given):
        self.graph, self.context, self.given = graph, context, given
        self.config = {"configurable": {"thread_id": str(uuid.uuid4())}}

    def invoke(self, given, config=None):
        self.state = self.graph.invoke(given, config or self.config, context=self.context, durability="sync")
        return self.state

    def start(self):
        return self.invoke(self.given)

    def answer(self, decision, config=None, **details):
        return self.invoke(Command(resume={"decision": decision, **details}), config)

    def edit(self, **values):
        self.graph.update_state(self.config, values)
        return self.invoke(None)

    def approve_until(self, kind=None):
        while self.question and self.question["kind"] != kind:
            self.answer("approve", by="legal")
        return self.state

    @property
    def question(self):
        return next((asked.value for asked in self.state.get("__interrupt__", ())), None)

    @property
    def checkpoint(self):
        return self.graph.get_state(self.config).config


@pytest.fixture
def context(server):
    plain = {"patterns": False, "gate": "strict", "candidates": 1, "draft": False, "protect": False}
    return plain | {"questions": False, "base_url": server.url, "batch_size": 4, "epochs": 1}


@pytest.fixture
def given(run):
    return {"data": letters(16), "val": letters(4, 500), "out": str(run.path)}


@pytest.fixture
def thread(context, given):
    return Thread(macgraph.learning_graph(InMemorySaver()), context | {"review": True}, given)
