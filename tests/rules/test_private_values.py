import pytest
from samples import spanning

from macgraph.labels.dataset import read_dataset
from macgraph.rules.lint import quotes_private_value
from macgraph.rules.private_values import PrivateValues
from macgraph.state.example import Example, Span

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("rule", "quoted"),
    [("Mark Mr Quillon.", "Mr Quillon"), ("Mark quillon.", "Quillon"), ("Mark names after Mr.", None)],
)
def test_only_rare_values_are_private(rule, quoted):
    names = ["Mr Quillon", "Mr Adair", "Mr Bex", "Mr Cato"]
    examples = [Example(name, f"{name} wrote.", (Span(0, len(name)),)) for name in names]
    assert PrivateValues(examples).quoted_in(rule) == quoted


def test_a_word_for_a_kind_of_thing_is_not_private_as_part_of_a_name():
    values = PrivateValues(
        read_dataset([{"text": "She joined the Young People League.", "spans": ["Young People League"]}]).examples
    )
    assert values.quoted_in("Mark the names of people.") is None
    assert values.quoted_in("Mark the Young People League.") == "Young People League"


@pytest.fixture
def values():
    labelled = ["Regional Court", "Mr Long", "Mr Das", "Mark Ash", "Ann Rose", "AB-417", "Mill Road", "red river farm"]
    labelled += ["teacher", "peanuts", "allergies", "job title", "sarcoidosis"]
    records = [spanning(f"It took long to hear of {phrase} there.", phrase) for phrase in labelled]
    return PrivateValues(read_dataset(records).examples, everyday="Mark what is private.")


@pytest.mark.parametrize(
    "rule",
    [
        "Mark names of courts, such as a regional court.",
        "Do not mark the Court. Mark named people.",
        "Mark long numbers. Long numbers are private.",
        "Mark allergies, as to peanuts.",
        "Mark each job title, such as teacher.",
    ],
)
def test_ordinary_words_are_not_private(values, rule):
    assert values.quoted_in(rule) is None


@pytest.mark.parametrize(
    ("rule", "quoted"),
    [
        ("Mark the Regional Court.", "Regional Court"),
        ("Mark mr long.", "Mr Long"),
        ("Mark Ms long.", "long"),
        ("Mark names such as Long.", "Long"),
        ("Long is a name.", "Long"),
        ("Mark Das.", "Das"),
        ("Mark ROSE.", "ROSE"),
        ("Mark ab-417.", "AB-417"),
        ("Mark mill road.", "Mill Road"),
        ("Mark red river farm.", "red river farm"),
        ("Mark illnesses such as sarcoidosis.", "sarcoidosis"),
    ],
)
def test_names_and_rare_values_are_private_though_made_of_ordinary_words(values, rule, quoted):
    assert values.quoted_in(rule) == quoted


def test_a_name_that_opens_a_rules_example_is_private(values):
    assert quotes_private_value({"id": "r1", "text": "Mark names.", "example": "[[Long]] sends thanks."}, values)


@pytest.mark.parametrize(
    ("rule", "is_quoted"),
    [
        ('Mark people, such as "walker".', True),
        ("Mark surnames, e.g. Weaver or similar.", True),
        ("Mark passwords like summer or winter.", True),
        ("Mark winter addresses.", False),
    ],
)
def test_a_plain_word_is_private_where_it_is_given_as_an_example(rule, is_quoted):
    examples = [Example(word, f"{word} it is", (Span(0, len(word)),)) for word in ("walker", "Weaver", "winter")]
    assert bool(PrivateValues(examples).quoted_in(rule)) == is_quoted
