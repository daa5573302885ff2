from samples import ALL_RULES, BY_MEANING, labelled, letters
from scripted import Say


def trials(run):
    return [(step["verdict"], step["trial"]["examples"]) for step in run.journal.steps() if step.get("trial")]


def test_a_clear_winner_stops_early_but_only_after_examples_that_the_writer_never_saw(learn_prose, run):
    assert set(learn_prose(letters(40), gate="paired", batch_size=8, rule_examples=False).rules) == ALL_RULES
    assert trials(run) == [("accepted", 16)] * 3


def test_a_clear_loser_costs_only_its_batch(learn_prose, server, run):
    server.always("creator", Say({"rule": "Mark towns."}))
    learn_prose(gate="paired", start_from=["Mark people."], tries=1, rule_examples=False)
    assert set(trials(run)) == {("rejected", 4)}


def test_a_gain_on_one_example_is_not_enough(learn_prose, run):
    examples = [labelled(f"Ms Roe wrote letter {n}.") for n in range(19)] + [labelled("Ms Roe paid $4.")]
    # Only the paper's preset asks for a rule on the strength of one error.
    rules = learn_prose(examples, preset="paper", gate="paired", start_from=["Mark people."], tries=1).rules
    assert (rules, trials(run)) == (["Mark people."], [("rejected", 20)])


def test_learning_stops_when_it_stalls_and_keeps_what_it_has(learn):
    summary = learn(epochs=5, patience=1).summary
    assert (summary["batches"], summary["stopped_early"]) == (2, "1 batch(es) in a row brought no gain")
    assert summary["rules"][-1] == BY_MEANING


def test_the_text_behind_a_rules_example_is_not_in_its_trial(learn_prose, server, run):
    learn_prose(letters(4), gate="paired", start_from=["Mark people and dates."])
    [source] = [step["edit"]["example_from"] for step in run.journal.steps() if step["verdict"] == "accepted"]
    tried = {call.text for call in server.of("annotator") if "Mark amounts." in call.rules}
    assert [record["id"] for record in letters(4) if record["text"] not in tried] == [source]
