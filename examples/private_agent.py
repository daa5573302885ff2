"""An agent whose model never sees an e-mail address, though its tool and its user do.

Usage: python examples/private_agent.py BASE_URL MODEL, for an OpenAI-compatible server that can call tools.
"""

import os
import sys

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from macgraph.langchain import RedactionMiddleware

ACCOUNTS = {"kim@example.org": "Paid up. Card 4111 1111 1111 1111, phone +44 20 7946 0958."}


def look_up_account(email: str) -> str:
    """The state of the account that has this e-mail address."""
    return ACCOUNTS.get(email, "There is no such account.")


if __name__ == "__main__":
    base_url, name = sys.argv[1:]
    model = ChatOpenAI(model=name, base_url=base_url, api_key=os.environ.get("OPENAI_API_KEY", "none"))
    agent = create_agent(model, [look_up_account], middleware=[RedactionMiddleware("builtin:personal")])
    state = agent.invoke({"messages": [("user", "Which phone number is on the account of kim@example.org?")]})
    print(state["messages"][-1].text)
