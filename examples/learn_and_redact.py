"""Learn from labelled notes, review the edits by a policy, and redact a new note.

python examples/learn_and_redact.py notes.jsonl [BASE_URL]
"""

import sys
from typing import Any

import macgraph


def insist_on_a_clear_gain(question: dict[str, Any]) -> dict[str, Any]:
    trial = question.get("trial")
    if trial and trial["after"] - trial["before"] < 5:
        return {"decision": "refuse", "reason": "The gain is too small.", "by": "script"}
    return {"decision": "approve", "by": "script"}


base_url = sys.argv[2] if len(sys.argv) > 2 else None
constitution = macgraph.learn(sys.argv[1], epochs=1, base_url=base_url, reviewer=insist_on_a_clear_gain)
constitution.save("policy.json")
print(constitution)

notes = [{"text": "Ms Roe paid $40 on 3 May 2001."}]
print(macgraph.apply("policy.json", notes, out="redacted.jsonl", redact=True, base_url=base_url)["written"], "written")
