"""Put the learning graph inside your own, approve its edits, and add a rule by hand at the sign-off.

python examples/embedded_graph.py labelled.jsonl [BASE_URL]
"""

import sys
from typing import Any, TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command

import macgraph

BASE_URL = sys.argv[2] if len(sys.argv) > 2 else None


class State(TypedDict, total=False):
    data: str  # the learning graph reads this
    run: str  # and writes this
    note: str


def redact(state: State) -> State:
    with macgraph.load(state["run"], base_url=BASE_URL) as rules:
        return {"note": rules.redact(state["note"])}


builder = StateGraph(State).add_node("learn", macgraph.learning_graph()).add_node(redact)
graph = builder.add_edge(START, "learn").add_edge("learn", "redact").compile(checkpointer=InMemorySaver())
config: RunnableConfig = {"configurable": {"thread_id": "1"}}
context: Any = {"base_url": BASE_URL, "kinds": "prose", "epochs": 1, "review": True}

state = graph.invoke({"data": sys.argv[1], "note": "Ms Roe wrote from Oslo."}, config, context=context)
while "__interrupt__" in state:
    [asked] = state["__interrupt__"]
    learning: Any = graph.get_state(config, subgraphs=True).tasks[0].state
    rules = learning.values["rules"]
    if asked.value["kind"] == "sign_off" and "Mark towns." not in [rule["text"] for rule in rules]:
        graph.update_state(learning.config, {"rules": [*rules, {"text": "Mark towns."}]})
        state = graph.invoke(None, config, context=context)  # it is tried, and you are asked to sign anew
    else:
        answer = {asked.id: {"decision": "approve", "by": "example"}}  # the id binds it to this question
        state = graph.invoke(Command(resume=answer), config, context=context)
print(state["note"])
