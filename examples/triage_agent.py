"""Learn rules for a LangChain agent that you already have, and give them to it.

    python examples/triage_agent.py http://localhost:8000/v1 MODEL

The agent routes a library's messages. It does not know the library's habits, which show only in the labelled
messages: those in triage.csv are invented and model-labelled. A key, if the server wants one, goes in TRIAGE_API_KEY.
"""

import os
import sys
from pathlib import Path
from typing import Any, Literal

from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy
from langchain_openai import ChatOpenAI
from pydantic import BaseModel, SecretStr

import macgraph
from macgraph.langchain import RulesMiddleware

KEY = "TRIAGE_API_KEY"


class Desk(BaseModel):
    label: Literal["loans", "accounts", "building"]


def triage_agent(chat: ChatOpenAI, *middleware: RulesMiddleware) -> Any:
    prompt = "Choose the library's desk for a message: loans, accounts or building."
    return create_agent(chat, system_prompt=prompt, response_format=ProviderStrategy(Desk), middleware=middleware)


def main(base_url: str, model: str) -> None:
    key = SecretStr(os.environ.get(KEY, "none"))
    chat = ChatOpenAI(base_url=base_url, model=model, api_key=key, temperature=0)
    constitution = macgraph.learn(
        Path(__file__).with_name("triage.csv"),
        program=triage_agent(chat),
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
    # The middleware puts the rules where they stood while they were scored: at the end of the system prompt.
    agent = triage_agent(chat, RulesMiddleware(constitution))
    desk = agent.invoke({"messages": "I left my atlas on the bus."})["structured_response"]
    print(f"Our {desk.label} desk will be in touch.")


if __name__ == "__main__":
    main(*sys.argv[1:])
