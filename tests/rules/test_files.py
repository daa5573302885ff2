"""Rules as people write them."""

from pathlib import Path

import pytest

from macgraph import InputError
from macgraph.rules.files import read_constitution

pytestmark = pytest.mark.quick


def rules_in(markdown):
    (path := Path("rules.md")).write_text(markdown, encoding="utf-8")
    return read_constitution(path).rules


@pytest.mark.parametrize(
    "markdown",
    [
        "[Policy](policy.md)\n\n- Mark dates.\n- Mark sums.",
        "- Mark dates.\n<!--\n- Mark towns.\n-->\n- Mark sums.",
        "- Mark dates.\n\n* * *\n\n- Mark sums.\n---\n",
        "```markdown\n- Mark dates.\n- Mark sums.\n```\n",
        "1. Mark dates.\n2.Mark sums.",
        "– Mark dates.\n– Mark sums.",
    ],
)
def test_markup_is_not_taken_for_a_rule(markdown):
    assert [rule["text"] for rule in rules_in(markdown)] == ["Mark dates.", "Mark sums."]


def test_no_pattern_is_passed_over_in_silence(caplog):
    assert rules_in("- Mark addresses. **Pattern:** `email`")[0]["pattern"] == "email"
    with pytest.raises(InputError, match="rule 1 has several patterns"):
        rules_in("- Contacts\n  - Pattern: `email`\n  - Pattern: `7-digit`")
    rules = read_constitution([{"Text": "Mark addresses.", "Pattern": "email"}, {"text": "Mark sums.", "patern": "x"}])
    assert rules.rules[0]["pattern"] == "email"
    assert '"patern" is no part of a rule' in caplog.text


@pytest.mark.parametrize(
    ("markdown", "texts"),
    [
        (
            "- Mark dates:\n  - of birth\n  - of death\n- Mark sums.",
            ["Mark dates: - of birth - of death", "Mark sums."],
        ),
        ("1. Mark dates:\n   1. of birth\n2. Mark sums.", ["Mark dates: 1. of birth", "Mark sums."]),
        ("- Mark dates\n  of birth.\n- Mark sums.", ["Mark dates of birth.", "Mark sums."]),
        ("  - Mark dates.\n  - Mark sums.", ["Mark dates.", "Mark sums."]),
        ("Rules:\n\n    - Mark dates.\n    - Mark sums.", ["Mark dates.", "Mark sums."]),
        ("Rules:\n\t- Mark dates.\n\t- Mark sums.", ["Mark dates.", "Mark sums."]),
        ("Rules:\n    * Mark dates.\n    * Mark sums.\n\n- Mark fees.", ["Mark dates.", "Mark sums.", "Mark fees."]),
        ("> - Mark towns.\n\n- Mark dates.", ["Mark dates."]),
        ("- Mark dates.\n  > Even old ones.\n- Mark sums.", ["Mark dates. > Even old ones.", "Mark sums."]),
        ("2. Mark dates.\n3. Mark sums.", ["Mark dates.", "Mark sums."]),
        ("The rules go on:\n2. Mark dates.\n3. Mark sums.", ["Mark dates.", "Mark sums."]),
        ("- # and a number is a case.\n- #12 is a room.", ["# and a number is a case.", "#12 is a room."]),
        ("- > 89 years is an age to mark.\n- >5 digits too.", ["> 89 years is an age to mark.", ">5 digits too."]),
    ],
)
def test_the_shapes_of_a_list(markdown, texts):
    assert [rule["text"] for rule in rules_in(markdown)] == texts


def test_a_list_that_is_only_quoted_is_refused_and_not_taken_for_an_empty_one():
    with pytest.raises(InputError, match="holds no rules"):
        rules_in("> - Mark dates.\n> - Mark sums.")


@pytest.mark.parametrize("kind", ["regex", "Pattern ", 7, ["prose"]])
def test_an_unknown_kind_is_refused_with_the_choices(kind):
    with pytest.raises(InputError, match=r"rule 2 is of the unknown kind .*choose pattern, concept, prose, or upgrade"):
        read_constitution(["Mark dates.", {"kind": kind, "text": "Mark names."}])


def test_a_rule_cannot_be_of_two_kinds():
    with pytest.raises(InputError, match='rule 1 is of the kind "prose" and has a pattern'):
        read_constitution([{"kind": "prose", "text": "Mark addresses.", "pattern": "email"}])
