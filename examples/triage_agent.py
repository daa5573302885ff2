"""Learn rules for a LangGraph agent that you already have.

    python examples/triage_agent.py http://localhost:8000/v1 MODEL

The agent routes a library's messages. It does not know the library's habits, which show only in the labelled
messages: those in triage.csv are invented and model-labelled. A key, if the server wants one, goes in TRIAGE_API_KEY.
"""

import os
import sys
from pathlib import Path
from typing import Any, Literal

from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph
from pydantic import BaseModel, SecretStr
from typing_extensions import TypedDict

import macgraph

KEY = "TRIAGE_API_KEY"


class Triage(TypedDict, total=False):
    text: str  # macgraph passes these two
    rules: str
    label: str  # and reads this
    reply: str


class Desk(BaseModel):
    label: Literal["loans", "accounts", "building"]


def triage_agent(chat: ChatOpenAI) -> Any:
    def route(state: Triage) -> Triage:
        prompt = f"{state['rules']}\nMessage: {state['text']}\nChoose the library's desk: loans, accounts or building."
        desk = chat.with_structured_output(Desk).invoke(prompt.strip())
        return {"label": Desk.model_validate(desk).label}

    def acknowledge(state: Triage) -> Triage:
        return {"reply": f"Thank you. Our {state['label']} desk will be in touch."}

    graph = StateGraph(Triage).add_sequence([route, acknowledge])
    return graph.add_edge(START, "route").compile(name="triage")


def main(base_url: str, model: str) -> None:
    key = SecretStr(os.environ.get(KEY, "none"))
    agent = triage_agent(ChatOpenAI(base_url=base_url, model=model, api_key=key, temperature=0))
    constitution = macgraph.learn(
        Path(__file__).with_name("triage.csv"),
        program=agent,
        describe="Route a message to one of a library's desks.",
        base_url=base_url,  # for the agents that write the rules
        model=model,
        api_key_env=KEY if KEY in os.environ else None,
        epochs=1,
    )
    print(str(constitution) or "No rule passed its trial; a larger model or more messages may find one.")
    if constitution.summary:
        before, after = (constitution.summary["test"][side]["score"] for side in ("before", "after"))
        print(f"Accuracy on held-out messages: {before} -> {after}")
    # From here on, the agent needs only the text of the rules.
    print(agent.invoke({"text": "I left my atlas on the bus.", "rules": str(constitution)})["reply"])


if __name__ == "__main__":
    main(*sys.argv[1:])
