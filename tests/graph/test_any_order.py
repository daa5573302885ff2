"""Approvals, refusals, hand edits, branches and crashes in a seeded random order."""

import random
from contextlib import suppress
from itertools import combinations, count

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from samples import read_json
from scripted import KINDS

import macgraph

WORDINGS = [f"Mark {first} and {second}." for first, second in combinations(KINDS, 2)]


class Killed(BaseException):
    pass


class DyingSaver(InMemorySaver):
    """From some write on it stores nothing, like a process that is killed after a node has done its work."""

    writes_left = None

    def _spend(self):
        if self.writes_left is not None:
            self.writes_left -= 1
            if self.writes_left < 0:
                raise Killed

    def put(self, *arguments):
        self._spend()
        return super().put(*arguments)

    def put_writes(self, *arguments, **options):
        self._spend()
        return super().put_writes(*arguments, **options)


class Person:
    """Signs each answer with a name of its own, and remembers what that name was shown."""

    def __init__(self, thread, chance):
        self.thread, self.chance, self.names, self.seen, self.pauses = thread, chance, count(), {}, []

    def answer(self, decision, pause=None, **details):
        question, config = pause or (self.thread.question, None)
        if decision in question["choices"]:
            self.seen[name := f"reviewer {next(self.names)}"] = decision, question
            self.thread.answer(decision, config, by=name, reason="Because.", **details)

    def act(self):
        thread, chance, state = self.thread, self.chance, self.thread.state
        if thread.question:
            self.pauses.append((thread.question, thread.checkpoint))
        wording, rules = chance.choice(WORDINGS), state["rules"]
        action = chance.choice(
            ["approve"] * 4 + ["refuse", "reword", "latest", "add", "change", "drop", "proposal", "back"]
        )
        if action == "back" or not (thread.question or action in ("add", "change", "drop")):
            self.answer(chance.choice(["approve", "refuse"]), chance.choice(self.pauses))
        elif action == "add" and wording not in [rule["text"] for rule in rules]:
            thread.edit(rules=[*rules, wording])
        elif action == "change" and rules and wording not in [rule["text"] for rule in rules]:
            thread.edit(rules=[rules[0] | {"text": wording}, *rules[1:]])
        elif action == "drop" and rules:
            thread.edit(rules=rules[1:])
        elif action == "proposal" and state["proposal"]:
            thread.edit(proposal=state["proposal"] | {"new": wording})
        elif thread.question:
            self.answer(action, **{"text": wording} if action == "reword" else {})


def check(state, person, val, server):
    run = macgraph.Run(state["run"])
    stored = read_json(run.path / "constitution.json")
    assert stored["rules"] == state["rules"]
    trials = {
        (s["edit"]["rule_id"], s["edit"]["new"]): s["trial"]
        for s in run.steps
        if s["verdict"] == "accepted" and "edit" in s
    }
    for rule in stored["rules"]:
        provenance, trial = rule["provenance"], trials[rule["id"], rule["text"]]
        assert provenance["gain"] == round(trial["after"] - trial["before"], 1)
        if name := provenance.get("approved_by"):
            decision, question = person.seen[name]
            assert (decision, question["edit"]["new"], question["trial"]) == ("approve", rule["text"], trial)
        else:
            assert provenance["proposed_by"] == "person"
    decision, question = person.seen[stored["signed_off_by"]]
    signed = question["latest" if decision == "latest" else "version"]["rules"]
    assert [rule["text"] for rule in signed] == [rule["text"] for rule in stored["rules"]]
    assert run.decisions[-1]["by"] == stored["signed_off_by"]
    with macgraph.load(run.path, base_url=server.url) as rules:
        assert rules.scores["validation"]["f1"] == rules.evaluate(val)["f1"]
    return stored


@pytest.mark.parametrize("seed", range(6))
def test_no_rule_ships_with_anothers_score_or_approval(thread, server, seed):
    chance, saver, results = random.Random(seed), DyingSaver(), {}
    thread.graph = macgraph.learning_graph(saver)
    thread.start()
    person = Person(thread, chance)
    for turn in range(60):
        saver.writes_left = chance.randrange(12) if turn < 40 and chance.random() < 0.25 else None
        with suppress(Killed):
            person.act() if turn < 40 or not thread.question else person.answer("approve")
        if saver.writes_left is not None:
            saver.writes_left = None
            thread.invoke(None)
        if not thread.question and thread.state["summary"]["status"] == "done":
            stored = check(thread.state, person, thread.given["val"], server)
            assert results.setdefault(thread.state["run"], stored) == stored
    assert len(results) > 1
    assert {folder: read_json(macgraph.Run(folder).path / "constitution.json") for folder in results} == results
