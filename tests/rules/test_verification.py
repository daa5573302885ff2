"""A score or a sign-off belongs to exactly the rules that earned it."""

import json
import re
import shutil
import tarfile
from pathlib import Path

import pytest
from samples import ROOT, letters, read_json, write_lines
from scripted_probe import script

import macgraph
from macgraph.probing.folder import ProbeFolder
from macgraph.probing.strategies import read_strategies
from macgraph.rules.files import read_constitution
from macgraph.state.constitution import ConstitutionFile
from macgraph.store.run_folder import RunFolder

FILE = Path("signed/constitution.json")
EDITS = {
    "a rule is deleted": lambda stored: stored["rules"].pop(),
    "a rule is added": lambda stored: stored["rules"].append({"pattern": "number"}),
    "the order": lambda stored: stored["rules"].reverse(),
    "a text": lambda stored: stored["rules"][0].update(text="Mark everything."),
    "a pattern": lambda stored: stored["rules"][0].update(pattern='"nothing"'),
    "an example": lambda stored: stored["rules"][0].update(example="She paid [[$40]]."),
    "the combination": lambda stored: stored["combination"].update(model=True),
    "the prompt": lambda stored: stored.update(prompt=stored["prompt"] + "Be brief."),
    "the chunking": lambda stored: stored.update(chunking={"size": 800}),
    "the model": lambda stored: stored["model"].update(name="another"),
    "the temperature": lambda stored: stored.update(temperature=1),
    "a score": lambda stored: stored["scores"]["test"].update(leakage=0.5),
    "the signer": lambda stored: stored.update(signed_off_by="legal"),
    "an approver": lambda stored: stored["rules"][-1]["provenance"].update(approved_by="legal"),
    "a gain": lambda stored: stored["rules"][-1]["provenance"].update(gain=99),
    "a text, and the scores go": lambda stored: (
        stored.update(scores={}, signed_off_by=None),
        stored["rules"][-1].update(text="Mark everything."),
    ),
}


def approve(question):
    return {"decision": "approve", "by": "reviewer"}


def edit(file, change):
    change(stored := read_json(file))
    file.write_text(json.dumps(stored), encoding="utf-8")


def report(cli, run):
    assert cli("report", run).status == 0
    return Path(run, "report.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    out = tmp_path_factory.mktemp("learned") / "signed"
    macgraph.learn(letters(12), val=letters(4, 500), test=letters(4, 700), out=out, no_model=True, reviewer=approve)
    return out


@pytest.fixture
def new(learned):
    shutil.copytree(learned, "signed")


@pytest.fixture(params=["new", "released"])
def _signed(request):
    request.getfixturevalue(request.param)


@pytest.mark.usefixtures("_signed")
@pytest.mark.parametrize("change", EDITS)
def test_an_edit_drops_the_scores_and_the_sign_off_and_saving_does_not_bring_them_back(change, caplog):
    edit(FILE, EDITS[change])
    (rules := macgraph.load(FILE)).save("saved.json")
    saved = read_constitution("saved.json")
    assert (rules.scores, saved.scores, saved.signed_off_by) == ({}, {}, None)
    assert not re.search('reviewer|legal|"gain"', Path("saved.json").read_text(encoding="utf-8"))
    assert ["has changed since it was learned" in message for message in caplog.messages] == [True]


@pytest.mark.usefixtures("_signed")
def test_layout_pins_and_another_beta_lose_nothing(caplog):
    scores = read_json(FILE)["scores"]
    edit(FILE, lambda stored: stored["rules"][0].update(pinned=True, id="first"))
    FILE.write_text(json.dumps(read_json(FILE), sort_keys=True).replace("100.0", "100"), encoding="utf-16")
    macgraph.load("signed", beta=2).save("saved.json")
    saved = read_constitution(read_constitution("saved.json").model_dump())
    assert (saved.scores, saved.signed_off_by, saved.beta, caplog.messages) == (scores, "reviewer", 2, [])
    edit(Path("saved.json"), EDITS["a rule is deleted"])
    assert macgraph.load("saved.json").scores == {}


@pytest.mark.usefixtures("new")
@pytest.mark.parametrize("change", [lambda stored: stored.pop("digest"), lambda stored: stored.update(format=1)])
def test_the_digest_cannot_be_left_out_or_passed_over(change):
    edit(copy := Path(shutil.copy(FILE, "copy.json")), EDITS["a rule is deleted"])
    edit(copy, change)
    assert macgraph.load(copy).scores == {}


@pytest.mark.usefixtures("_signed")
@pytest.mark.parametrize("change", [lambda stored: None, EDITS["a text"]], ids=["copied", "edited"])
def test_claims_that_cannot_be_checked_are_kept_apart_and_saved_as_unverified(change, caplog):
    edit(copy := Path(shutil.copy(FILE, "copy.json")), lambda stored: stored.update(format=1, digest=None))
    edit(copy, change)
    written = read_json(copy)
    macgraph.load(copy).save("saved.json")
    saved, rules = read_json(Path("saved.json")), macgraph.load("saved.json")
    assert (rules.scores, saved["format"], saved["scores"], saved["signed_off_by"]) == ({}, 3, {}, None)
    assert not re.search("approved_by|gain", json.dumps([rule["provenance"] for rule in saved["rules"]]))
    assert (rules.unverified["scores"], rules.unverified["signed_off_by"]) == (written["scores"], "reviewer")
    last = written["rules"][-1]
    assert rules.unverified["rules"][last["id"]] == {"gain": last["provenance"]["gain"], "approved_by": "reviewer"}
    assert ["unverified" in message for message in caplog.messages] == [True, True]


@pytest.mark.usefixtures("_signed")
def test_a_list_carries_no_approval_but_a_version_does():
    def approvals(source):
        return {rule["provenance"].get("approved_by") for rule in read_constitution(source).rules}

    assert approvals(read_json(FILE)["rules"]) == approvals(["signed", "Mark rooms."]) == {None}
    macgraph.load("signed@v1").save("saved.json")
    assert "reviewer" in approvals("signed@v1") & approvals("saved.json")


@pytest.mark.usefixtures("released")
def test_scores_that_were_earned_with_a_filter_are_unverified(cli):
    file = Path("filtered/constitution.json")
    rules = macgraph.load("filtered")
    assert (rules.scores, rules.unverified["scores"]) == ({}, read_json(file)["scores"])
    page = report(cli, "filtered")
    assert "scores on this page are unverified" in page
    assert "differs" not in page
    assert "unverified" not in report(cli, "signed")
    edit(file, lambda stored: stored["combination"].update(ignored=[]))
    assert macgraph.load("filtered").scores == {}


@pytest.mark.usefixtures("released")
def test_a_runs_records_do_not_vouch_for_what_they_lack():
    alone = {"combination": {"model": False, "shots": 0}, "scores": {"test": {"score": 100}}}
    edit(FILE, lambda stored: stored.update(without_examples=alone))
    stored = read_constitution(FILE)
    assert (stored.without_examples.scores, stored.unverified.scores_without_examples) == ({}, alone["scores"])


@pytest.fixture
def corrected(tmp_path):
    with tarfile.open(ROOT / "tests/released/7f915cd.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return Path("corrected/constitution.json")


def test_format_2_is_checked_against_its_own_digest(corrected, caplog):
    written = read_json(corrected)
    stored = read_constitution(written)
    assert (written["format"], stored.format, stored.scores, caplog.messages) == (2, 3, written["scores"], [])
    assert read_constitution(stored.model_dump()).scores == written["scores"] != {}
    EDITS["an approver"](passed_off := stored.model_dump() | {"format": 2})
    assert read_constitution(passed_off).scores == {}
    assert read_constitution(written | {"rules": written["rules"][1:]}).scores == {}


def test_corrected_rules_start_a_run_without_being_taken_for_edited(corrected, caplog):
    macgraph.learn(letters(8), val=letters(3, 600), no_model=True, start_from=macgraph.load(corrected))
    assert "has changed" not in caplog.text


def test_a_run_does_not_vouch_for_its_rules_without_their_corrections(corrected):
    edit(corrected, lambda stored: stored.update(format=1, digest=None, corrections=None))
    assert macgraph.load(corrected).scores == {}


@pytest.mark.usefixtures("released")
def test_stored_digests_stay_valid():
    class Later(ConstitutionFile):
        added: list[str] = []  # noqa: RUF012

    stored = read_constitution("signed")
    assert stored.digest.startswith("c76c5c2a3cfc8259")
    assert Later(**stored.model_dump()).content_digest() == stored.digest


@pytest.mark.usefixtures("_signed")
def test_the_commands_claim_nothing_for_an_edited_file(cli):
    edit(FILE, EDITS["a rule is deleted"])
    data = write_lines(Path("new.jsonl"), letters(2))
    applied = cli("apply", "signed", data, "--redact", "--out", "out.jsonl").err
    assert "No recall or leakage was measured" in applied
    assert applied.count("has changed") == cli("eval", "signed", data).err.count("has changed") == 1


@pytest.mark.usefixtures("_signed")
@pytest.mark.parametrize(
    "change",
    [
        lambda: edit(FILE, EDITS["a rule is deleted"]),
        lambda: macgraph.learn(letters(8), val=letters(3, 600), no_model=True, reviewer=approve).save(FILE),
        lambda: FILE.write_text("{"),
        FILE.unlink,
    ],
    ids=["edited", "another run's", "broken", "removed"],
)
def test_the_report_says_that_the_file_differs(cli, change):
    assert "differs" not in report(cli, "signed")
    change()
    page = report(cli, "signed")
    assert "constitution.json differs" in page
    assert "Signed off" not in page


@pytest.mark.usefixtures("_signed")
def test_a_fork_is_not_signed_off_by_its_parents_reviewer(cli):
    parent = RunFolder("signed")
    parent.write_audit_log([*parent.audit_log(), parent.sign_off() | {"step": 1}])  # as branches once left it
    macgraph.fork("signed", out="fork", review=False)
    assert any(decision["on"] == "sign_off" for decision in RunFolder("fork").audit_log())
    assert read_constitution("fork").signed_off_by is None
    assert "Nobody has signed it off" in report(cli, "fork")


@pytest.mark.parametrize("old", [False, True], ids=["format 2", "format 1"])
def test_an_edited_strategy_loses_its_counts_and_its_approval(probe, run, cli, caplog, old):
    probe(reviewer=approve)
    if old:
        edit(run.constitution_file, lambda stored: stored.update(format=1, digest=None))
    assert {bool(rule.edits and rule.approved_by) for rule in read_strategies(run.path).rules} == {True}
    assert "differs" not in report(cli, run.path)
    edit(run.constitution_file, EDITS["a text"])
    assert "constitution.json differs" in report(cli, run.path)
    summary = probe(start_from=run.path, out="steered")
    assert {bool(rule["edits"] or rule.get("approved_by")) for rule in summary["strategies"]} == {False}
    assert caplog.text.count("has changed") == 1
    assert "differs" not in report(cli, "steered")


def test_strategies_that_cannot_be_checked_are_unverified(probe, run, caplog):
    probe(reviewer=approve)
    edit(copy := Path(shutil.copy(run.constitution_file, "copy.json")), lambda old: old.update(format=1, digest=None))
    summary = probe(start_from=copy, out="steered")
    assert {bool(rule["edits"] or rule.get("approved_by")) for rule in summary["strategies"]} == {False}
    assert "unverified" in caplog.text
    assert read_strategies("steered").unverified == read_strategies(run.path).rules


def test_a_tagger_in_a_probes_manifest_is_migrated(probe, run, server):
    server.script = script(annotator=lambda call: {"phrases": [] if "briefly" in call.text else [call.text[:8]]})
    probe(letters(12), tagger=["Mark people."], depth=1, unseen=0)
    old = {"format": 1, "rules": [{"id": "r1", "text": "Mark numbers.", "pattern": "number"}]}
    edit(run.manifest_file, lambda manifest: manifest["settings"].update(tagger=old))
    assert ProbeFolder(run.path).probe_manifest().settings.tagger.rules[0]["kind"] == "pattern"


def test_traces_of_a_tagger_that_was_stored_in_format_1_are_reused(probe, run, server):
    def as_format_1(manifest):
        manifest["rating"]["tagger"]["format"] = 1
        del manifest["rating"]["tagger"]["digest"]

    server.script = script(annotator=lambda call: {"phrases": [] if "briefly" in call.text else [call.text[:8]]})
    probe(letters(12), tagger=["Mark people."], depth=1, unseen=0)
    edit(run.manifest_file, as_format_1)
    assert probe(letters(12), tagger=["Mark people."], out="again", traces="run", unseen=0)["status"] == "done"
    with pytest.raises(macgraph.InputError, match="another tagger"):
        probe(letters(12), tagger=["Mark dates."], out="other", traces="run", unseen=0)
