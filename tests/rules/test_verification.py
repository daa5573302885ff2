"""A score or a sign-off belongs to exactly the rules that earned it."""

import json
import shutil
from pathlib import Path

import pytest
from samples import letters, read_json, write_lines
from scripted_probe import script

import macgraph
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
    "the combination": lambda stored: stored["combination"].update(ignored=["name"]),
    "the prompt": lambda stored: stored.update(prompt=stored["prompt"] + "Be brief."),
    "the chunking": lambda stored: stored.update(chunking={"size": 800}),
    "the model": lambda stored: stored["model"].update(name="another"),
    "the temperature": lambda stored: stored.update(temperature=1),
    "a score": lambda stored: stored["scores"]["test"].update(leakage=0.5),
    "the signer": lambda stored: stored.update(signed_off_by="legal"),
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
    assert "reviewer" not in Path("saved.json").read_text(encoding="utf-8")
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


@pytest.mark.usefixtures("released")
def test_a_file_that_cannot_be_checked_is_not_saved_as_if_it_had_been():
    macgraph.load(shutil.copy(FILE, "copy.json")).save("saved.json")
    assert [read_json(Path("saved.json"))[key] for key in ("format", "digest")] == [1, None]


@pytest.mark.usefixtures("released")
@pytest.mark.parametrize(("name", "digest"), [("signed", "611de46643fab854"), ("filtered", "1a68f0e18690124b")])
def test_stored_digests_stay_valid(name, digest):
    class Later(ConstitutionFile):
        added: list[str] = []  # noqa: RUF012

    stored = read_constitution(name)
    assert stored.digest.startswith(digest)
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
    parent.audit(parent.sign_off() | {"step": 1})  # as a shorter branch in Studio leaves it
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
