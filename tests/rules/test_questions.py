import pytest

import macgraph
from macgraph.engine.rule_labels import label_rules
from macgraph.learning.questions.given import ask_as_written
from macgraph.rules.prose.candidates import capitalises_names, find_figures, find_names, has_both_cases
from macgraph.rules.prose.question import parse_sentence
from macgraph.state.example import Example, Span
from macgraph.state.rules import note_tuning
from macgraph.state.settings import Settings

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("sentence", "asked", "is_exception"),
    [
        ("Mark any date.", 'Is "X" a date?', False),
        ("Mark any amount of money.", 'Is "X" an amount of money?', False),
        ("Mark any town or region.", 'Is "X" a town or region? Yes or No.', False),
        ("Mark any name of a ship (with its prefix).", 'Is "X" a name of a ship?', False),
        ("Mark any code (with two letters).", 'Is "X" a code (with two letters)?', False),
        ("Never mark a date (without a year).", 'Is "X" a date (without a year)?', True),
        ("Mark any university", 'Is "X" a university?', False),
        ("Mark any address.", 'Is "X" an address?', False),
        ("Mark any names of ships.", 'Is "X" one of these: any names of ships?', False),
        ("Redact the name of a ship.", 'Is "X" the name of a ship?', False),
        ("Mark the names of ships, e.g. ferries.", 'Is "X" one of these: the names of ships, e.g. ferries?', False),
        ("Never mark a judge's name.", 'Is "X" a judge\'s name?', True),
        ("Don't redact towns.", 'Is "X" one of these: towns?', True),
        ("Leave towns unmarked.", 'Is "X" one of these: towns?', True),
    ],
)
def test_the_question_is_the_rules_own_sentence(sentence, asked, is_exception):
    question = parse_sentence(sentence)
    assert (question.about("X"), question.is_exception) == (asked, is_exception)


@pytest.mark.parametrize(
    "sentence",
    [
        "Keep names private.",
        "Mark names. Leave judges.",
        "Never mark judges, but mark lawyers.",
        "Do not miss a name.",
        "Leave no name unmarked.",
        "Do not mark dates of laws; mark all others.",
        "Do not mark only the surname.",
        "Never mark a name without its title.",
        "Do not mark part of a name.",
        "Never mark anything but names.",
        "Never mark exhibit A. Mark the others.",
    ],
)
def test_what_says_more_or_something_else_is_no_question(sentence):
    assert parse_sentence(sentence) is None


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("On 3 and 4 May 2031 Ms O. Fenn of Quill Ltd left.", ["3 and 4 May 2031", "Ms O. Fenn", "Quill Ltd"]),
        (
            "He owes the Bank of Ulm EUR 4,100.50 and 12%.",
            ["Bank", "Bank of Ulm", "Ulm", "EUR", "EUR 4,100.50", "4,100.50", "12%"],
        ),
        ("I'm Oda van der Fenn's son, six years old.", ["Oda van der Fenn", "six years old"]),
        ("-Oda Fenn...Olaf, Dr An and Ngo Thi My", ["Oda Fenn", "Olaf", "Dr An", "Ngo Thi My"]),
        ("case no.12345678, tel.555-123-4567, balance -500", ["12345678", "555-123-4567", "500"]),
        ("Ask Oda Fenn\tOslo", ["Ask Oda Fenn", "Oda Fenn", "Oslo"]),
        (
            "by Oda Fenn of Quill, of the High Court of Ulm",
            ["Oda Fenn", "Oda Fenn of Quill", "Quill", "High Court", "High Court of Ulm", "Ulm"],
        ),
        ("sent to Ulm for Oda Fenn & Olaf", ["Ulm", "Ulm for Oda Fenn & Olaf", "Oda Fenn", "Olaf"]),
        ("Parcel for Bill White", ["Parcel", "Parcel for Bill White", "Bill White"]),
        ("We met Dr He at the Sea Guild (SG).", ["Dr He", "Sea Guild", "Sea Guild (SG)", "SG"]),
        (
            "She paid 90 Swiss francs, ref 77/31-b, to oda@fenn.example.",
            ["90", "90 Swiss francs", "Swiss", "77/31-b", "oda@fenn.example"],
        ),
    ],
)
def test_candidates_are_whole_names_and_figures(text, found):
    assert [text[start:end] for start, end in sorted(find_names(text) + find_figures(text))] == found


def test_capitals_tell_nothing_in_lower_case_in_capitals_or_in_chinese():
    assert has_both_cases("Ask Oda.")
    assert not any(map(has_both_cases, ["ask oda", "ASK ODA", "Ask 王小明."]))
    assert [capitalises_names(text) for text in ("Ask Oda.", "Hi. Ask oda.")] == [True, False]


def stored(rules):
    return macgraph.load(rules).engine.stored.rules


def test_a_question_survives_markdown(tmp_path):
    rules = [
        {"text": "Mark any date.", "question": "names, figures >= 0.3"},
        {"text": "Never mark a court.", "question": 'marks labelled "first name" >= 0.7'},
        {"text": "Mark ships."},
    ]
    (tmp_path / "rules.md").write_text(macgraph.export(rules))
    assert [(rule["text"], rule.get("question")) for rule in stored("rules.md")] == [
        (rule["text"], rule.get("question")) for rule in rules
    ]


def test_no_break_spaces_in_markdown_lose_no_rule(tmp_path):
    (tmp_path / "rules.md").write_text(
        "- Mark ships.\n" + "- Mark dates. Question: `figures >= 0.3`".replace(" ", "\xa0")
    )
    assert [rule.get("question") for rule in stored("rules.md")] == [None, "figures >= 0.3"]


def test_a_sentence_that_is_reworded_in_markdown_loses_its_finders(tmp_path, caplog):
    exported = macgraph.export([{"text": "Mark any date.", "question": "figures >= 0.3"}])
    (tmp_path / "rules.md").write_text(exported.replace("any date", "any illness").replace("0.3`", "0.4`"))
    assert [(rule["text"], rule["question"]) for rule in stored("rules.md")] == [
        ("Mark any illness.", "any phrase >= 0.5")
    ]
    assert 'its question is "any phrase >= 0.5", not "figures >= 0.4"' in caplog.text


def test_a_reworded_exception_spares_no_more_than_it_did(tmp_path):
    exported = macgraph.export([{"text": "Never mark case numbers.", "question": 'marks labelled "CODE" >= 0.85'}])
    (tmp_path / "rules.md").write_text(exported.replace("case numbers", "a case number"))
    assert stored("rules.md")[0]["question"] == 'marks labelled "CODE" >= 0.85'


def test_exceptions_in_markdown_overrule_what_they_did(tmp_path):
    rules = [
        {"text": "Mark people.", "question": "names >= 0.00001", "label": "PERSON"},
        {"text": "Mark numbers.", "pattern": "number", "label": "CODE"},
        {"text": "Never mark a court.", "question": 'marks labelled "PERSON" >= 0.7'},
        {"text": "Do not mark towns.", "provenance": {"proposed_by": "creator"}},
    ]
    (tmp_path / "rules.md").write_text(macgraph.export(rules))
    assert [(rule.get("question"), rule.get("label")) for rule in stored("rules.md")] == [
        (rule.get("question"), rule.get("label")) for rule in rules
    ]


def test_labelling_rules_does_not_put_a_card_under_an_exception():
    [card, *_] = [rule for rule in stored("builtin:identifiers") if rule["label"] == "CARD"]
    exception = {"id": "x", "text": "Never mark a case number.", "question": 'marks labelled "CODE" >= 0.5'}
    train = [Example("1", "4111 1111 1111 1111", (Span(0, 19, "CODE"),))]
    assert [label_rules(rules, train)[0]["label"] for rules in ([card], [card, exception])] == ["CODE", "CARD"]


def test_a_rule_whose_sentence_stays_keeps_its_question():
    old = {"id": "r1", "text": "Never mark towns.", "question": "any phrase >= 0.9"}
    assert ask_as_written({"id": "r2", "text": old["text"]}, old, Settings())["question"] == old["question"]


def test_a_written_exception_is_a_question_and_a_stored_one_is_left_to_the_listing_annotator():
    learned = {"text": "Do not mark ranks.", "provenance": {"proposed_by": "creator"}}
    assert [rule.get("question") for rule in stored(["Never mark a judge's name.", learned])] == [
        "any phrase >= 0.5",
        None,
    ]


def test_a_sentence_that_was_changed_loses_what_was_tuned_on_the_old_one():
    tuned = {"question": "figures >= 0.85", "provenance": {"tuned": note_tuning("Mark any date.", "figures >= 0.85")}}
    texts = "Mark any date.", "Mark any illness.", "Dates are private."
    assert [rule.get("question") for rule in stored([{"text": text, **tuned} for text in texts])] == [
        "figures >= 0.85",
        "any phrase >= 0.5",
        None,
    ]


@pytest.mark.parametrize(
    ("text", "question", "cause"),
    [
        ("Mark dates.", "numbers >= 0.5", "write some of names"),
        ("Mark dates.", "figures >= 1.5", "threshold below 1"),
        ("Mark dates.", 0.5, "threshold below 1"),
        ("Dates are private.", "figures >= 0.5", "one sentence"),
        ("Never mark dates.", "figures >= 0.5", "an exception is asked about"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(text, question, cause):
    with pytest.raises(macgraph.InputError, match=f"the question of rule 1 .*{cause}"):
        stored([{"text": text, "question": question}])
