"""Rules as people write them."""

from pathlib import Path

import pytest

from macgraph import InputError
from macgraph.rules.files import read_constitution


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
