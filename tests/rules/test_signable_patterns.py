"""What a default run starts from, and which patterns it may learn."""

import pytest
from samples import judgments, letters, read_json, spanning

import macgraph
from macgraph.learning import demo
from macgraph.rules.labels import describe_label
from macgraph.rules.pattern.builtin import KINDS


@pytest.fixture
def learned(run):
    def learning(examples, val, **settings):
        macgraph.learn(examples, val=val, no_model=True, out=run.path, **settings)
        return [rule["pattern"] for rule in read_json(run.constitution_file)["rules"]]

    return learning


def marked(rules, text):
    return [span["text"] for span in macgraph.load(rules).invoke(text)]


def with_a_desk(count, first=0):
    return [
        spanning(f"Ms Zq{chr(97 + n)} wrote to desk{n}@example.org.", f"Ms Zq{chr(97 + n)}")
        for n in range(first, first + count)
    ]


def test_kinds_that_the_data_lacks_are_marked_and_reported_as_untested(learned, run, cli):
    assert learned(letters(16), letters(4, 500))[: len(KINDS)] == list(KINDS)
    assert marked(run.path, "Pay 4111 1111 1111 1111.") == ["4111 1111 1111 1111"]
    assert "payment card numbers" in run.summary()["untested_identifiers"]
    cli("report", run.path)
    assert (run.path / "report.html").read_text().count("<strong>never tested") == len(KINDS)


def test_a_kind_is_dropped_only_where_the_labels_leave_it_unmarked(learned, run, caplog):
    assert set(KINDS) - set(learned(with_a_desk(8), with_a_desk(3, 10))) == {"email"}
    assert "no rule for e-mail addresses: the labels leave 8 of 8 unmarked" in caplog.text
    once = macgraph.learn([*letters(15), *with_a_desk(1)], val=letters(4, 500), no_model=True)
    assert len(once.invoke("a@example.org")) == 1


def test_a_person_can_remove_a_built_in_rule(learned, run, tmp_path):
    learned(letters(16), letters(4, 500), max_rules=3)
    lines = macgraph.export(run.path).splitlines()
    (tmp_path / "less.md").write_text("\n".join(line for line in lines if "`card`" not in line))
    again = macgraph.learn(letters(16), val=letters(4, 500), no_model=True, start_from="less.md", max_rules=3)
    assert [span["text"] for span in again.invoke("4111 1111 1111 1111 a@example.org")] == ["a@example.org"]


def test_a_written_policy_gets_the_built_in_rules_too(learn):
    rules = learn(write_prose=False, start_from=["Mark towns."]).rules
    assert rules[:2] == ["Mark towns.", "Mark e-mail addresses."]


@pytest.mark.parametrize(("citing_in_validation", "is_excepted"), [(0, False), (1, False), (6, True)])
def test_an_exception_needs_proof_on_unseen_documents(learned, run, citing_in_validation, is_excepted):
    learned(judgments(40, citing=8), judgments(16, 100, citing=100 + citing_in_validation))
    assert (marked(run.path, "Under the act of 2 November 1952, it was heard.") == []) == is_excepted


def test_a_rule_takes_its_general_form_and_leads_with_its_purpose(learned, run):
    learned(letters(16), letters(4, 500))
    names = ["Mr. Roe", "Mr ROE", "Mr van der Holm", "Dr J. al-Amin"]
    assert marked(run.path, "; ".join(names)) == names
    assert marked(run.path, "May 3, 1971 and 40 euros") == ["May 3, 1971", "40 euros"]
    assert "Mark people's names: a title such as Mr or Dr, then a capitalised name." in run.summary()["rules"]


def test_titles_that_the_labels_leave_out_stay_out(learned, run):
    notes = [spanning(f"Mr Zq{chr(97 + n)} saw Dr Xy{chr(97 + n)} today.", f"Mr Zq{chr(97 + n)}") for n in range(20)]
    learned(notes[:14], notes[14:])
    assert marked(run.path, "Mr. de Vries saw Dr Poe today.") == ["Mr. de Vries"]


@pytest.mark.parametrize(
    ("label", "purpose"),
    [("PHONE", "phone numbers"), ("homeAddress", "home addresses"), ("BIRTH_CITY", "birth cities"), ("CALLE", "calle")],
)
def test_a_label_in_words(label, purpose):
    assert describe_label(label) == purpose


def test_no_exception_covers_every_word():
    rules = macgraph.learn(demo.TRAIN, val=demo.VAL, no_model=True, beta=2)
    assert [span["text"] for span in rules.invoke("a call for Okonedo")] == ["Okonedo"]
