"""Learning for an agent from its users' ratings and comments."""

import pytest
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from scripted import Say

import macgraph
from macgraph.rules.private_values import PrivateValues
from macgraph.state.example import Example

RULE = "Give distances in km."


def conversations(count, first=0):
    opening = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Yes?"}]
    far = {"output": "3 miles", "score": 0, "comment": "Use km."}
    kinds = [("How far is gate {}?", far), ("Is gate {} open?", {"output": "It is.", "score": 1})]
    return [
        {"messages": [*opening, {"role": "user", "content": kinds[n % 2][0].format(n)}], **kinds[n % 2][1]}
        for n in range(first, first + count)
    ]


@pytest.fixture
def agent(server):
    def script(call):
        if call.role == "judge":
            return Say({"reason": "", "satisfied": call.prompt.endswith("km")})
        if call.role == "annotator":
            assert [each["role"] for each in call.body["messages"]] == ["system", "user", "assistant", "user"]
            distance = "5 km" if RULE in call.body["messages"][0]["content"] else "About 3 miles"
            return Say(distance if "far" in call.prompt else "It is.")
        return Say({"rule": RULE}) if call.role == "creator" else None

    server.script = script
    return create_agent(ChatOpenAI(base_url=server.url, model="scripted", api_key="none"), system_prompt="Be a guide.")


def test_a_comment_becomes_a_rule(server, run, agent):
    held_out = conversations(4, 100)
    learned = macgraph.learn(conversations(8), val=held_out, program=agent, out=run.path, base_url=server.url, epochs=1)
    assert learned.rules == [RULE]
    assert [learned.summary["validation"][side]["score"] for side in ("before", "after")] == [50, 100]
    briefing = server.of("creator")[0].prompt
    assert (briefing.count('and said: "Use km."'), briefing.count("Be a guide.")) == (4, 1)
    assert len({call.key for call in server.of("judge")}) == len(server.of("judge"))
    assert learned.evaluate(held_out)["complaints_met"] == 100


@pytest.mark.parametrize("most", [16, 34])
def test_the_judges_calls_keep_within_a_budget(server, run, agent, most):
    data = {"val": conversations(4, 100), "out": run.path, "base_url": server.url}
    macgraph.learn(conversations(8), program=agent, max_calls=most, **data)
    assert server.of("judge")
    assert len(server.calls) <= most


def test_a_rule_may_quote_a_comment_but_no_name_in_it():
    values = PrivateValues([Example("1", "Who?", complaint={"output": "No idea", "comment": "Always ask Quorvane."})])
    assert [values.quoted_in(rule) for rule in ("Always ask.", "Ask Quorvane.")] == [None, "Quorvane"]
