from samples import ALL_RULES, labelled, letters
from scripted import Say

from macgraph.evals.gates import bench_gates


def trials(run):
    return [(step["verdict"], step["trial"]["examples"]) for step in run.journal.steps() if step.get("trial")]


def test_the_paired_gate_tells_a_real_gain_from_noise():
    accepted = {name: row["score"] for name, row in bench_gates()["rows"].items()}
    assert accepted["paired, worth 0"] < 10 < 20 < accepted["strict, worth 0"]
    assert accepted["paired, worth 10"] > 80


def test_a_clear_winner_stops_early_but_only_after_examples_that_the_writer_never_saw(learn, run):
    assert set(learn(letters(40), gate="paired", batch_size=8, rule_examples=False).rules) == ALL_RULES
    assert trials(run) == [("accepted", 16)] * 3


def test_a_clear_loser_costs_only_its_batch(learn, server, run):
    server.always("creator", Say({"rule": "Mark towns."}))
    learn(gate="paired", start_from=["Mark people."], tries=1, rule_examples=False)
    assert set(trials(run)) == {("rejected", 4)}


def test_a_gain_on_one_example_is_not_enough(learn, run):
    examples = [labelled(f"Ms Roe wrote letter {n}.") for n in range(19)] + [labelled("Ms Roe paid $4.")]
    assert learn(
        examples,
        gate="paired",
        start_from=["Mark people."],
        trial_examples=10,
        tries=1,
        group_errors=False,
        rule_examples=False,
    ).rules == ["Mark people."]
    assert trials(run) == [("rejected", 10)]


def test_learning_stops_when_it_stalls_and_keeps_what_it_has(learn):
    summary = learn(epochs=5, patience=1).summary
    assert (summary["batches"], summary["stopped_early"]) == (4, "1 batch(es) in a row brought no gain")
    assert set(summary["rules"]) == ALL_RULES


def test_the_text_behind_a_rules_example_is_not_in_its_trial(learn, server, run):
    learn(letters(4), gate="paired", start_from=["Mark people and dates."])
    [source] = [step["edit"]["example_from"] for step in run.journal.steps() if step["verdict"] == "accepted"]
    tried = {call.text for call in server.of("annotator") if "Mark amounts." in call.rules}
    assert [record["id"] for record in letters(4) if record["text"] not in tried] == [source]
