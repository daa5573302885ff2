import re
import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from samples import ROOT

import macgraph
from macgraph.learning.built_in import drop_unwanted
from macgraph.rules.concept import sources
from macgraph.rules.concept.personal import constitution as personal
from macgraph.rules.concept.personal.corpus import generate_examples
from macgraph.rules.concept.personal.teaching import teach_personal
from macgraph.rules.concept.words import find_words
from macgraph.rules.files import read_constitution
from macgraph.rules.protocol import Recogniser
from macgraph.state.example import Example, Span
from macgraph.store.weights import Weights
from macgraph.web.workbench.decisions import apply_decisions

real = pytest.mark.real_models


def redacts_as_marked(rules, marked):
    text = re.sub("[{}]", "", marked)
    assert macgraph.load(rules).redact(text) == re.sub(r"\{.+?\}", "[REDACTED]", marked)


@real
@pytest.mark.parametrize("case", [str, str.lower, str.upper])
@pytest.mark.parametrize(
    "marked",
    [
        "Last month Ms {Okafor} let the flat at {14 Alder Close, Bath BA1 5QT} to {Tobias Lindqvist}.",
        "The baby was born on {12/03/2016}, and the next visit is on 04/05/2024.",
        "Frau {Annika Vogel} ist umgezogen und wohnt jetzt in der {Lindenstraße 12, 50667 Köln}.",
        "Hier, {Camille Roussel} a donné son numéro de dossier {4471-0923-K}.",
        "Esta tarde vino {Lucía Ortega Ruiz} a recoger los resultados.",
        "The meeting was moved to Friday, as the printer needs a new driver.",
    ],
)
def test_it_finds_what_is_personal_in_any_case(marked, case):
    assert macgraph.load("builtin:personal").redact(case(re.sub("[{}]", "", marked))) == re.sub(
        r"\{.+?\}", "[REDACTED]", case(marked)
    )


@real
@pytest.mark.parametrize(
    ("switch", "phrase"),
    [("places", "Leeds"), ("organisations", "Siemens"), ("dates", "3 May 2021"), ("health", "asthma")],
)
def test_a_further_rule_marks_only_once_it_is_switched_on(switch, phrase):
    text = "{Oda Fenn}, who has asthma, joined Siemens in Leeds on 3 May 2021."
    redacts_as_marked("builtin:personal", text)
    redacts_as_marked(f"builtin:personal+{switch}", text.replace(phrase, f"{{{phrase}}}"))


@real
def test_an_exported_list_runs_with_no_file_of_weights_and_no_pytorch(cli):
    Path("rules.md").write_text(cli("export", "builtin:personal").out)
    code = "import macgraph, sys; print(macgraph.load('rules.md').redact('Ask Oda Fenn.'), 'torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "Ask [REDACTED]. False\n"


@real
def test_a_kind_that_the_labels_never_show_stays_covered(tiny_encoder):
    texts = [f"The parcel {n} weighs {n + 11} kg and goes out today." for n in range(12)]
    records = [
        {"text": t, "spans": [{"start": t.index("weighs") + 7, "end": t.index(" and"), "label": "W"}]} for t in texts
    ]
    rules = macgraph.learn(
        records, start_from="builtin:personal", kinds="pattern,concept", encoder=tiny_encoder, quick=True
    )
    redacted = rules.redact("The parcel for Oda Fenn weighs 14 kg and goes out today.")
    assert "Fenn" not in redacted
    assert "14" not in redacted


@real
def test_a_built_in_rule_gives_way_only_to_labels_that_leave_its_kind():
    def kept(spans):
        train = [Example(str(n), f"Oda Fenn wrote to us {n} times.", spans) for n in range(3)]
        return {rule["id"] for rule in drop_unwanted(read_constitution("builtin:personal").rules, train)}

    assert kept((Span(0, 8),)) - kept(()) == {"names"}


@real
def test_the_safe_harbor_example_leaves_years_and_ages_under_90():
    text = "Oda Fenn, a 93-year-old, and her son, aged 61, came to Leeds on 3 May 2021. Her MRN is 44710923."
    assert macgraph.load(ROOT / "examples/safe-harbor.json").redact(text) == (
        "[REDACTED], a 90+-year-old, and her son, aged 61, came to [REDACTED] on 2021. Her MRN is [REDACTED]."
    )


@real
def test_a_token_classifier_is_a_source_of_concepts():
    rules = [{"concept": "PER from dslim/bert-base-NER"}]
    redacts_as_marked(rules, "It rained in Paris. " * 80 + "Then {Angela Fennimore} met {Tom Berg} in Oslo.")
    assert macgraph.load(rules).redact("") == ""
    with pytest.raises(macgraph.InputError, match="there are LOC, MISC, ORG, PER"):
        macgraph.load([{"concept": "PERSON from dslim/bert-base-NER"}]).redact("Tom")


def test_an_encoder_that_tags_nothing_is_no_source(tiny_encoder):
    with pytest.raises(macgraph.InputError, match="was not trained to tag words"):
        macgraph.load([{"concept": f"PER from {tiny_encoder}"}]).redact("Tom")


@pytest.mark.quick
@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("builtin:personal+towns", r'no rule "towns" to switch on; it has \+places'),
        ([{"text": "`builtin:personal + places`"}], "is not a built-in constitution"),
        ("builtin:identifiers+places", "is not a built-in constitution"),
        ([{"concept": "NAME from builtin:personal"}], 'the concept "NAME" was never taught; there are PERSON'),
        (
            {"task": "label", "labels": ["a"], "rules": [{"concept": "ORG from builtin:personal"}]},
            'the task "label" cannot have a concept',
        ),
    ],
)
def test_what_it_lacks_is_refused_at_once(rules, cause):
    with pytest.raises(macgraph.InputError, match=cause):
        macgraph.load(rules)


@pytest.mark.quick
def test_the_identifiers_say_each_time_that_they_look_for_no_names(caplog, cli):
    for source in ("builtin:identifiers", "builtin:personal", "builtin:identifiers"):
        macgraph.load(source)
    assert caplog.text.count("looks for no names") == 2
    Path("note.txt").write_text("Ask Oda.")
    assert "looks for no names" in cli("apply", "builtin:identifiers", "note.txt", "--redact", "--out", "-").err


@pytest.mark.quick
def test_the_weights_are_small_and_know_the_concepts_that_the_rules_name():
    assert personal.WEIGHTS_FILE.stat().st_size < 10_000_000
    assert personal.read_personal_weights().about["names"] == list(personal.CONCEPTS)


def test_the_templates_give_the_same_labelled_text_each_time():
    examples, again = (list(islice(generate_examples(["marmalade", "sprocket"], 0), 3000)) for _ in range(2))
    assert examples == again
    assert {span.label for example in examples for span in example.spans} == set(personal.CONCEPTS)
    assert not [example.text for example in examples if re.search(r"\{\w+[|}=]", example.text)]


@pytest.fixture
def unsure(monkeypatch):
    """A source that is sure that a capitalised word is private, and not of which kind."""

    def predict(texts):
        words = ([text[start:end] for start, end in find_words(text)] for text in texts)
        return [np.array([[0.1, 0.45, 0.45, 1, 1] if w.istitle() else [1, 0, 0, 0, 0] for w in own]) for own in words]

    recogniser = Recogniser(Weights.build({}, names=["GIVEN", "CITY"], apart=["GIVEN", "CITY"]), predict)
    monkeypatch.setattr(sources, "open_source", lambda source: recogniser)
    Path("ner").mkdir()
    Path("ner/model.safetensors").write_text("first")


@pytest.mark.quick
@pytest.mark.usefixtures("unsure")
@pytest.mark.parametrize(("names", "left"), [("GIVEN|CITY", "ask [REDACTED]"), ("GIVEN", "ask Paris")])
def test_a_sources_concepts_count_together_in_the_rule_that_names_them(names, left):
    assert macgraph.load([{"concept": f"{names} from ./ner >= 0.5"}]).redact("ask Paris") == left


@pytest.mark.quick
@pytest.mark.usefixtures("unsure")
def test_marks_get_the_users_label_and_scores_hold_only_for_the_same_source():
    records = [{"text": f"ask Zq{a}e now", "spans": [{"start": 4, "end": 8, "label": "GUEST"}]} for a in "abcdefghij"]
    macgraph.learn(records, start_from=[{"concept": "GIVEN from ./ner"}], kinds="pattern", out="run")
    assert (rules := macgraph.load("run", typed=True)).redact("ask Oda") == "ask [GUEST]"
    assert rules.scores
    Path("ner/model.safetensors").write_text("second")
    assert not macgraph.load("run").scores
    assert macgraph.load("run").unverified


@pytest.mark.quick
def test_a_removed_built_in_rule_stays_out_at_another_threshold():
    old, new = (
        {"id": "n", "text": "A.", "kind": "concept", "concept": f"PERSON from {personal.NAME} >= {t}"}
        for t in (0.3, 0.2)
    )
    assert apply_decisions([new], [], [old], []) == []
    assert apply_decisions([new], [old], [], []) == [old]


@real
def test_the_weights_can_be_taught_again():
    weights = teach_personal(tokens=600)
    assert weights.about | {"taught_by": 0} == personal.read_personal_weights().about | {"taught_by": 0}
    assert weights.tensors().keys() == personal.read_personal_weights().tensors().keys()
