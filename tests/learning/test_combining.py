"""Choosing on validation data what counts, and taking out what earns nothing."""

import json
import re

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from samples import WITHOUT_CONCEPTS, labelled, letters, read_json, spanning
from scripted import Say

import macgraph

TOWNS = ("Oslo", "Paris", "Lima", "Rome", "Cairo", "Bern")


def notes(first, count):
    """A pattern can find the sums, but only a model can tell the three private towns from the others."""
    return [labelled(f"{TOWNS[n % 6]} paid ${n}.", kinds=["towns", "amounts"]) for n in range(first, first + count)]


def marked(constitution, text):
    return [span["text"] for span in constitution.invoke(text)]


def chatty(call):
    return Say({"phrases": ["paid", *re.findall("Oslo|Lima|Cairo", call.text)]}) if call.role == "annotator" else None


def needs_no_rule(call):
    return Say({"phrases": re.findall("Oslo|Lima|Cairo", call.text)}) if call.role == "annotator" else None


def needs_examples(call):
    has_shots = "Rules:" in call.body["messages"][0]["content"]
    return Say({"phrases": re.findall("Oslo|Lima|Cairo", call.text) * has_shots})


@pytest.fixture
def combined(learn):
    usual = {"val": notes(50, 6), "write_prose": False, "max_rules": 1}
    return lambda **settings: learn(notes(0, 12), **usual | settings)


def test_patterns_come_first_and_a_model_that_adds_nothing_is_not_asked(cli, server, data, run):
    result = cli("learn", *WITHOUT_CONCEPTS, data, "--out", run.path, "--base-url", server.url)
    assert (run.summary()["test"]["after"]["f1"], "No language model is asked" in result.out) == (100, True)
    server.close()
    assert json.loads(cli("eval", run.constitution_file, data, "--json").out)["f1"] == 100


def test_no_filter_of_shapes_is_learned_though_it_would_score_higher(combined, server):
    server.script = chatty
    constitution = combined(patterns=False)
    assert constitution.summary["combination"] == {"model": True, "shots": 0}
    assert marked(constitution, "Oslo paid $5.") == ["Oslo", "paid"]


def test_no_mark_of_a_persons_rule_is_ignored(combined, server):
    server.script = chatty
    assert marked(combined(start_from=["Mark verbs."], max_rules=2), "Rome paid $3.") == ["paid", "$3"]


def test_a_prose_rule_added_to_a_file_of_patterns_is_heeded(learn, server, run):
    learn(letters(16), val=letters(4, 500))
    stored = read_json(run.constitution_file)
    assert not stored["combination"]["model"]
    stored["rules"].append({"text": "Mark towns."})
    assert marked(macgraph.load(stored, base_url=server.url), "to Oslo.") == ["Oslo"]


@pytest.mark.parametrize(("beta", "asked"), [(0.5, False), (3, True)])
def test_the_users_metric_decides(combined, server, beta, asked):
    server.script = lambda call: Say({"phrases": [call.text.split()[0]]})
    assert combined(beta=beta, protect=False).summary["combination"]["model"] == asked


def test_retrieval_ships_when_it_helps_and_its_absence_is_said(combined, server, run, caplog):
    server.script = needs_examples
    constitution = combined(shots=2, test=notes(70, 6))
    assert constitution.summary["test"]["after"]["f1"] == 100
    url, file = {"base_url": server.url}, run.constitution_file
    for same in (constitution, macgraph.load(run.path, **url), macgraph.load(file, examples=notes(0, 12), **url)):
        assert marked(same, "Lima paid $300.") == ["Lima", "$300"]
    assert not caplog.text
    alone = macgraph.load(file, **url)
    assert (marked(alone, "Lima paid $300."), alone.scores["validation"]["f1"]) == (["$300"], 80)
    assert "score higher with retrieved examples" in caplog.text
    assert not any(town in file.read_text() for town in TOWNS)


def test_retrieval_still_ships_after_a_correction(combined, server, run):
    server.script = needs_examples
    combined(shots=2)
    corrected = macgraph.correct(run.path, [spanning("Badge 48213 is lost.", "48213")], out="corrected")
    assert marked(corrected, "Lima paid $300.") == ["Lima", "$300"]


def test_retrieval_still_ships_after_a_hand_edit_that_was_refused(server):
    server.script, config = needs_examples, {"configurable": {"thread_id": "1"}}
    settings = {"kinds": "pattern,prose", "write_prose": False, "max_rules": 1, "shots": 2, "review": True}
    graph = macgraph.learning_graph(InMemorySaver(), base_url=server.url, **settings)
    state = graph.invoke({"data": notes(0, 12), "val": notes(50, 6)}, config)
    while state["phase"] != "sign_off":
        state = graph.invoke(Command(resume={"decision": "approve"}), config)
    assert state["with_retrieval"]
    graph.invoke(None, graph.update_state(config, {"proposal": {"new": "Mark verbs."}}))
    again = graph.invoke(Command(resume={"decision": "refuse", "reason": "No."}), config)
    assert again["__interrupt__"][0].value["version"] == state["with_retrieval"]


def test_scores_with_similar_examples_are_not_claimed_for_random_ones(combined, server, run):
    server.script = needs_examples
    assert combined(shots=2).scores
    assert not macgraph.load(run.path, base_url=server.url, retrieval="random").scores


def test_examples_that_can_be_read_only_once_serve_apply(server):
    settings = {"base_url": server.url, "shots": 1, "retrieval": "random", "examples": iter(notes(0, 12))}
    assert macgraph.apply(["Mark people."], notes(50, 2), out="out.jsonl", **settings)["written"] == 2


def test_retrieval_that_adds_nothing_does_not_ship(combined):
    assert combined(shots=2).summary["combination"]["shots"] == 0


def overtaking(server):
    """The second rule does all that the first did."""
    rules = iter(["Mark dates.", "Mark people, dates and amounts."])
    server.script = lambda call: Say({"rule": next(rules)}) if call.role == "creator" else None


def test_a_rule_that_earns_nothing_is_removed_at_the_end(learn_prose, server, run, cli):
    overtaking(server)
    assert learn_prose(start_from=["Mark boats."]).rules == ["Mark boats.", "Mark people, dates and amounts."]
    assert 'remove "Mark dates."' in cli("history", run.path).out


@pytest.mark.parametrize("settings", [{"preset": "paper"}, {"reviewer": lambda _: {"decision": "approve"}}])
def test_the_paper_preset_and_a_reviewers_choice_are_not_pruned(learn_prose, server, settings):
    overtaking(server)
    assert learn_prose(**settings).rules == ["Mark dates.", "Mark people, dates and amounts."]


def test_a_rule_for_what_validation_lacks_is_not_pruned(learn_prose):
    no_sums = [labelled(record["text"].split(" about")[0]) for record in letters(4, 500)]
    train = [labelled(f"{record['text']} Then ${n} or $1{n}.") for n, record in enumerate(letters(16))]
    assert learn_prose(train, val=no_sums).rules[0] == "Mark amounts."


def test_learning_on_from_a_constitution_starts_at_its_score(combined, server):
    server.script = needs_no_rule
    scores = combined(out="again", start_from=combined()).summary["validation"]
    assert (scores["before"]["f1"], scores["after"]["f1"]) == (100, 100)


def test_given_patterns_are_combined_with_the_model_too(combined, server):
    server.script = needs_no_rule
    assert marked(combined(start_from=[{"pattern": "currency number"}]), "Lima paid $3.") == ["Lima", "$3"]


def test_a_rule_added_by_hand_is_not_muted_and_voids_the_scores(combined, server, run):
    server.script = chatty
    combined()
    stored = read_json(run.constitution_file)
    edited = macgraph.load(stored | {"rules": [*stored["rules"], "Mark verbs."]}, base_url=server.url)
    assert (marked(edited, "Rome paid $3."), edited.scores) == (["paid", "$3"], {})


def test_a_supplied_rule_is_not_pruned_whoever_wrote_it(learn):
    assert "Mark boats." in learn(start_from=[{"text": "Mark boats.", "provenance": {"proposed_by": "creator"}}]).rules


def test_the_model_adds_nothing_to_patterns_that_no_rule_asks_for(combined, server):
    def only_unasked(call):
        if call.role == "annotator":
            return chatty(call) if "identify a person" in call.prompt else Say({"phrases": []})
        return None

    server.script = only_unasked
    assert not combined(write_prose=True, max_rules=2, tries=1).summary["combination"]["model"]
    assert server.of("annotator")
