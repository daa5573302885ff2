"""Rules on a column of texts, and on another process."""

import math
import multiprocessing
import pickle
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from samples import letters, read_lines, spanning

import macgraph

pytestmark = pytest.mark.quick

BUILT_IN, NOTE, CLEAN = "builtin:identifiers", "Write to kim@example.org.", "Write to [REDACTED]."


@pytest.mark.parametrize("kind", [object, "string", pd.ArrowDtype(pa.string())])
def test_a_missing_value_stays_missing(kind):
    redacted = pd.Series([NOTE, None], dtype=kind).map(macgraph.load(BUILT_IN).redact)
    assert (redacted[0], redacted.isna().tolist()) == (CLEAN, [False, True])


def test_a_batch_keeps_its_missing_values_and_refuses_other_things():
    rules = macgraph.load(BUILT_IN)
    text, none, nan = rules.redact_batch([NOTE, None, math.nan], vault=macgraph.Vault())
    assert (text, none, math.isnan(nan)) == ("Write to [EMAIL_1].", None, True)
    with pytest.raises(macgraph.InputError, match="Text 2 is a bytes"):
        rules.redact_batch([NOTE, b"kim@example.org"])


@pytest.mark.parametrize("column", [pa.array([NOTE, None]), pa.chunked_array([[NOTE], [None]], pa.large_string())])
def test_an_arrow_array_is_a_batch(column):
    rules = macgraph.load(BUILT_IN)
    assert rules.redact_batch(column) == [CLEAN, None]
    assert rules.batch(column[:1])[0][0]["text"] == "kim@example.org"


def test_an_arrow_table_is_a_source():
    macgraph.apply(BUILT_IN, pa.table({"id": ["a"], "note": [NOTE]}), out="out.jsonl", redact=True)
    assert read_lines(Path("out.jsonl")) == [{"id": "a", "note": CLEAN}]


def test_rules_that_were_used_go_to_a_worker_with_their_lists_and_their_pseudonyms():
    rules = macgraph.load(BUILT_IN, always=["Heronwood"])
    here = rules.redact("Ask Heronwood.", style="pseudonym")
    assert pickle.loads(pickle.dumps(rules)).redact("Ask Heronwood.", style="pseudonym") == here
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(rules.redact, [NOTE, "Ask Heronwood."]) == [CLEAN, "Ask [REDACTED]."]


def test_rules_for_a_model_connect_again_in_their_copy(server):
    rules = macgraph.load(["Mark dates."], base_url=server.url)
    assert (
        rules.redact("On 3 May 2001.") == pickle.loads(pickle.dumps(rules)).redact("On 4 May 2001.") == "On [REDACTED]."
    )


@pytest.mark.parametrize("as_path", [str, Path])
def test_a_list_combines_what_it_names(as_path):
    Path("my rules.md").write_text('- Mark rooms. Pattern: `"room" [number]`\n')
    rules = macgraph.load([BUILT_IN, as_path("my rules.md"), {"pattern": "money"}, BUILT_IN])
    assert len(rules.rules) == 10
    assert rules.redact(f"{NOTE} room 12, $40") == f"{CLEAN} room [REDACTED], [REDACTED]"


def test_a_combined_run_keeps_its_corrections_and_loses_its_scores():
    macgraph.learn(letters(16), no_model=True, out="first")
    macgraph.correct("first", [spanning("Ask Heronwood.", "Heronwood")], out="second")
    rules = macgraph.load(["second", {"pattern": '"room" [number]'}])
    assert (rules.redact("Heronwood, room 12"), rules.scores) == ("[REDACTED], room [REDACTED]", {})
    with pytest.raises(macgraph.InputError, match="Only one"):
        macgraph.load(["first", "second"])


@pytest.mark.parametrize("rule", ["Mark names/addresses", "names", "标记姓名/地址"])
def test_a_short_rule_is_no_file(rule):
    Path("names").mkdir()
    assert macgraph.load([rule]).rules == [rule]


def test_a_misspelt_file_is_no_rule():
    with pytest.raises(macgraph.InputError, match=r"mine\.md does not exist"):
        macgraph.load([BUILT_IN, "mine.md"])
