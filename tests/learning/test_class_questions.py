"""A small model is asked about each class's rule alone, and the rule that is met best decides."""

import re

import pytest
from answer_samples import tickets
from samples import read_json
from scripted import Say, say_yes

import macgraph

pytestmark = pytest.mark.quick

SMALL = "scripted-3B"
BILLING = "Choose billing when the writer wants a refund."
SHIPPING = "Choose shipping when the writer says that it has not come."


def answer(call):
    """Shown all the rules at once, it always says shipping."""
    if not (asked := re.fullmatch(r"Text: (.*)\n\nIs it true that (.*)\?", call.prompt)):
        return Say({"label": "shipping"})
    return say_yes(0.9 if any(word in asked[1] and word in asked[2] for word in ("refund", "not come")) else 0.1)


def load(server, *rules, labels=("billing", "shipping"), model=SMALL):
    listed = [{"text": text, "question": f"the text >= {threshold}"} for text, threshold in rules]
    return macgraph.load({"task": "label", "labels": list(labels), "rules": listed}, base_url=server.url, model=model)


def test_the_rule_that_is_furthest_above_its_own_threshold_decides(server):
    server.script = lambda call: say_yes(0.3 if "refund" in call.prompt.split("Is it")[1] else 0.6)
    assert load(server, (BILLING, 0.5), (SHIPPING, 0.5)).invoke("Hello") == "shipping"
    assert load(server, (BILLING, 0.1), (SHIPPING, 0.5)).invoke("Hello") == "billing"
    assert server.calls[0].prompt == "Text: Hello\n\nIs it true that the writer wants a refund?"


def test_the_one_class_without_a_rule_takes_what_meets_none(server):
    server.script = answer
    rules = load(server, (BILLING, 0.5), (SHIPPING, 0.5), labels=("billing", "other", "shipping"))
    assert rules.batch(["A refund, please.", "Good morning."]) == ["billing", "other"]


@pytest.mark.parametrize(
    ("labels", "model"), [(("billing", "other", "shipping"), SMALL), (("billing", "shipping"), "big")]
)
def test_the_rules_are_shown_together_to_a_large_model_or_where_two_classes_have_none(server, labels, model):
    server.script = answer
    assert load(server, (BILLING, 0.5), labels=labels, model=model).invoke("A refund, please.") == "shipping"
    assert [call.rules for call in server.calls] == [[BILLING]]


def test_a_reply_that_is_no_answer_is_a_failure_and_no_class(server):
    server.script = lambda call: Say("Perhaps")
    with pytest.raises(macgraph.MacgraphError):
        load(server, (BILLING, 0.5), (SHIPPING, 0.5)).invoke("A refund, please.")


def test_each_class_gets_the_wording_that_tells_its_texts_from_the_others(server, run):
    wordings = {
        "billing": iter(["Choose billing when the writer has an order.", BILLING] * 50),
        "shipping": iter([SHIPPING, "Choose shipping when the writer has an order."] * 50),
    }

    def script(call):
        if call.role == "creator":
            return Say({"rule": next(wordings[re.search(r"Begin with: Choose (\w+)", call.prompt)[1]])})
        return answer(call) if call.role == "annotator" else None

    server.script = script
    options = {"val": tickets(6, 100), "kinds": "prose", "model": SMALL, "epochs": 1}
    learned = macgraph.learn(tickets(24), out=run.path, base_url=server.url, **options)
    rules = {rule["text"]: rule["question"] for rule in read_json(run.constitution_file)["rules"]}
    assert rules.items() <= {BILLING: "the text >= 0.5", SHIPPING: "the text >= 0.5"}.items()
    assert [learned.summary["validation"][when]["accuracy"] for when in ("before", "after")] == [50, 100]


def learn_draft(server, run, annotate):
    def script(call):
        if call.role == "creator":
            return Say({"rule": BILLING if "Begin with: Choose billing" in call.prompt else SHIPPING})
        return annotate(call) if call.role == "annotator" else None

    server.script = script
    options = {"val": tickets(6, 100), "kinds": "prose", "model": SMALL, "epochs": 1}
    macgraph.learn(tickets(24), out=run.path, base_url=server.url, **options)
    return [step["verdict"] for step in run.journal.steps() if step["kind"] == "edit" and step["batch"] == 0]


def know_all_but(unknown):
    labels = {ticket["text"]: ticket["label"] for ticket in tickets(24) + tickets(6, 100) if ticket not in unknown}
    return lambda call: Say({"label": labels.get(call.text, "shipping")})


def test_a_draft_that_gains_a_little_is_kept_whole(server, run):
    unasked = know_all_but([next(ticket for ticket in tickets(24) if ticket["label"] == "billing")])
    verdicts = learn_draft(server, run, lambda call: (answer if "Is it true" in call.prompt else unasked)(call))
    assert verdicts == ["accepted", "accepted"]


def test_a_draft_that_loses_is_dropped_whole(server, run):
    verdicts = learn_draft(
        server, run, lambda call: say_yes(0.5) if "Is it true" in call.prompt else know_all_but([])(call)
    )
    assert verdicts == ["rejected"]
