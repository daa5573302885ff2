"""Retrieval for rules that are questions, with the real embedder."""

import pytest
from samples import letters, read_json
from scripted import Say

import macgraph

pytestmark = pytest.mark.real_models

COURTS = {"text": "Mark any court.", "question": "names >= 0.5", "label": "COURT"}
TEXT = "It went to the Admiralty Court, and then to Quill Tribunal."


def example(name, phrase, label=None):
    text = f"case {name} came before the {phrase} again"
    start = text.index(phrase)
    spans = [{"start": start, "end": start + len(phrase), "label": label}] if label else []
    return {"id": name, "text": text, "spans": spans}


@pytest.fixture
def mark(server):
    def marking(examples, plain, model="scripted-3B", text=TEXT):
        """The model says `plain`, unless it is shown another answer."""
        server.script = lambda call: Say(shown(call)[-1] if shown(call) else plain)
        rules = macgraph.load([COURTS], base_url=server.url, model=model, examples=examples, shots=2)
        return [span["text"] for span in rules.invoke(text)]

    return marking


def shown(call):
    return [turn["content"] for turn in call.body["messages"] if turn["role"] == "assistant"]


def test_a_yes_is_asked_again_beside_like_phrases_that_were_left(mark, server):
    assert mark([example(name, "Admiralty Court") for name in "abc"], "Yes") == ["Quill Tribunal"]
    [again] = [call for call in server.calls if shown(call)]
    assert shown(again) == ["No", "No"]
    assert again.body["messages"][1]["content"].endswith('Admiralty Court again\n\nIs "Admiralty Court" a court?')


@pytest.mark.parametrize(("label", "marked"), [("COURT", ["Admiralty Court"]), ("PERSON", [])])
def test_a_no_is_asked_again_beside_like_phrases_with_the_rules_label(mark, label, marked):
    assert mark([example("a", "Admiralty Court", label)], "No") == marked


def test_precedents_that_disagree_leave_the_mark(mark):
    examples = [example("a", "Admiralty Court"), example("b", "Admiralty Court", "PERSON")]
    assert mark(examples, "Yes") == ["Admiralty Court", "Quill Tribunal"]


def test_a_texts_own_document_sets_no_precedent(mark):
    own = example("a", "Admiralty Court")
    assert mark([own], "Yes", text=own["text"]) == ["Admiralty Court"]


def test_a_large_model_is_told_the_precedents_in_its_one_call(mark, server):
    mark([example("a", "Admiralty Court"), example("b", "Quill Tribunal", "COURT")], {"1": []}, "scripted")
    [call] = server.calls
    assert call.body["messages"][0]["content"].endswith(
        'of some kind: ["Quill Tribunal"]\nIn labelled texts, these were of none: ["Admiralty Court"]'
    )


def test_a_run_with_shots_writes_questions(learn, run):
    learn(letters(16), val=letters(4, 500), kinds="prose", model="scripted-3B", shots=2)
    assert all(rule["question"] for rule in read_json(run.constitution_file)["rules"])
    assert any(step["kind"] == "retrieval" for step in run.journal.steps())
