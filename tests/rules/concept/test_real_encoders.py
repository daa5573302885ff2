"""The default encoder and embedder, downloaded from huggingface.co on first use."""

import json

import pytest
from samples import read_json
from scripted import Say

import macgraph
from macgraph.learning import demo
from macgraph.store.weights import read_weights

pytestmark = pytest.mark.real_models

THINGS = ("lamp", "kettle", "chair", "phone", "rug", "bike", "clock", "desk")
FORMS = {"refund": "I want my money back for the {}", "repair": "My {} is broken", "delivery": "When will the {} come?"}
TICKETS = [{"text": form.format(thing), "label": label} for thing in THINGS for label, form in FORMS.items()]


def test_the_encoder_finds_what_only_meaning_gives_away():
    rules = macgraph.learn(demo.TRAIN, val=demo.VAL, kinds="concept", quick=True)
    found = [
        span["text"] for span in rules.invoke("On Tuesday Ingrid Vasquez told the chef that she cannot eat walnuts.")
    ]
    assert found == ["Ingrid Vasquez", "walnuts"]


def test_fine_tuning_changes_the_real_encoder_and_it_finds_more_than_it_was_shown(run, monkeypatch):
    for steps in ("FOLD_STEPS", "FINAL_STEPS"):  # a sixth of the usual, which would take minutes on one core
        monkeypatch.setattr(f"macgraph.rules.concept.teaching.{steps}", (35, 35))
    macgraph.learn(demo.TRAIN, val=demo.VAL, kinds="concept", quick=False, out=run.path)
    adapters = [tensor for name, tensor in read_weights(run.path, None).tensors().items() if name.endswith(".up")]
    assert (len(adapters), all(tensor.any() for tensor in adapters)) == (24, True)  # they begin as zeros
    found = macgraph.load(run.path).invoke("On Tuesday Ingrid Vasquez told the chef that the soup was cold.")
    assert [span["text"] for span in found] == ["Ingrid Vasquez"]


def test_classes_need_no_language_model(run):
    rules = macgraph.learn(TICKETS, val=TICKETS[:6], kinds="concept", out=run.path)
    assert "Choose repair for a text that is like its examples." in rules.rules
    assert macgraph.load(run.path).batch(["The heater stopped working", "Please reimburse me"]) == ["repair", "refund"]
    assert "labelled texts" in macgraph.Run(run.path).report().read_text(encoding="utf-8")


def test_a_model_is_asked_only_where_the_concepts_abstain(run, server):
    macgraph.learn(TICKETS, val=TICKETS[:6], kinds="concept", out=run.path)
    stored = read_json(run.constitution_file)
    stored["rules"] = [{"concept": "* >= 0.8", "text": "Choose by example."}, {"text": "Choose delivery if in doubt."}]
    (run.path / "mixed.json").write_text(json.dumps(stored), encoding="utf-8")
    server.always("annotator", Say({"label": "delivery"}))
    rules = macgraph.load(run.path / "mixed.json", base_url=server.url)
    assert rules.batch(["My lamp is broken", "Good morning"]) == ["repair", "delivery"]
    assert [call.text for call in server.calls] == ["Good morning"]


def test_a_class_with_no_rule_is_not_given_to_another_and_a_list_knows_its_task(run):
    lines = macgraph.export(macgraph.learn(TICKETS, val=TICKETS[:6], kinds="concept", out=run.path)).splitlines()
    (run.path / "less.md").write_text("\n".join(line for line in lines if "repair" not in line), encoding="utf-8")
    assert macgraph.load(run.path / "less.md").batch(["My rug is broken", "I want my money"]) == ["", "refund"]


def test_a_persons_prose_rule_for_classes_is_not_pre_empted(server):
    server.always("annotator", Say({"label": "repair"}))
    run = macgraph.Run.create(TICKETS, out="run", base_url=server.url, start_from=["Choose repair if in doubt."])
    assert read_json(run.path / "run.json")["settings"]["concepts"] is False
