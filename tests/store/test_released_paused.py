"""Runs that commit 7f915cd paused go on where they stood."""

import tarfile
from pathlib import Path

import pytest
from samples import ROOT, read_json
from scripted_probe import script

import macgraph

pytestmark = pytest.mark.quick


@pytest.fixture(autouse=True)
def _unpacked(tmp_path):
    with tarfile.open(ROOT / "tests/released/7f915cd-paused.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")


def approving(asked):
    return lambda question: asked.append(question) or {"decision": "approve", "by": "after the upgrade"}


def test_a_stored_answer_is_taken_and_a_refusal_still_holds(server):
    macgraph.resume("at-edit", reviewer=approving(asked := []), base_url=server.url)
    rules = read_json(Path("at-edit/constitution.json"))["rules"]
    approvals = [(rule["text"], rule["provenance"]["approved_by"]) for rule in rules]
    assert approvals == [("Mark dates.", "reviewer"), ("Mark amounts.", "before the upgrade")]
    assert [question["kind"] for question in asked] == ["sign_off"]
    assert "Staff are public." in server.of("decision")[0].prompt


def test_a_search_asks_the_same_question_and_leaves_what_was_refused():
    question = macgraph.Run("in-search").question
    rules = macgraph.resume("in-search", reviewer=approving(asked := []))
    assert asked[0] == question
    assert "Mark dates: in any usual spelling." in rules.rules
    assert macgraph.Run("in-search").decisions[0]["edit"]["new"] not in [q["edit"]["new"] for q in asked[:-1]]


@pytest.mark.parametrize(("decision", "count"), [("approve", 1), ("latest", 3)])
def test_a_sign_off_still_offers_both_versions(server, decision, count):
    lacks = macgraph.Run("at-sign-off").question["lacks"]
    with pytest.raises(macgraph.Paused) as paused:
        macgraph.resume("at-sign-off", base_url=server.url)
    assert (paused.value.question["lacks"], len(lacks)) == (lacks, 2)
    assert len(macgraph.resume("at-sign-off", answer={"decision": decision}).rules) == count


def test_a_probe_asks_about_the_strategy_that_was_next(server):
    server.script, question = script(), macgraph.Run("probe").question
    summary = macgraph.resume_probe("probe", reviewer=approving(asked := []), base_url=server.url)
    assert (asked[0], summary["status"]) == (question, "done")


def test_a_paused_run_forks_with_its_refusals(server):
    rules = macgraph.fork("at-edit", out="fork", review=False, base_url=server.url)
    assert rules.rules == ["Mark dates.", "Mark amounts."]
