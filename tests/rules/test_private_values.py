import pytest

from macgraph.formats.labels.dataset import read_dataset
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
