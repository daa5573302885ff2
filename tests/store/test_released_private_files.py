"""The vaults, corrections, concept weights and workbench projects of commit 7f915cd still open."""

import tarfile
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from samples import ROOT

import macgraph
from macgraph.web.workbench.app import build_workbench
from macgraph.web.workbench.bench import open_workbench
from macgraph.web.workbench.project import Project


@pytest.fixture(autouse=True)
def _unpacked(tmp_path):
    with tarfile.open(ROOT / "tests/released/7f915cd.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")


@pytest.mark.parametrize(("name", "key"), [("vault.json", None), ("sealed-vault.json", "an invented passphrase")])
def test_a_vault_restores_and_goes_on_numbering(name, key):
    vault = macgraph.Vault.load(name, key=key)
    assert vault.restore("[REDACTED_1] wrote to [EMAIL_1].") == "Ms Jane Roe wrote to kim@example.org."
    redacted = macgraph.load("builtin:identifiers").redact("Roe: kim@example.org, lee@example.org", vault=vault)
    assert redacted == "[REDACTED_1]: [EMAIL_1], [EMAIL_2]"


def test_corrections_still_hold():
    rules = macgraph.load("corrected")
    assert rules.redact("Heronwood has badge no. 9920.") == "[REDACTED] has badge no. [REDACTED]."
    assert rules.scores


def test_concept_weights_still_mark():
    *_, span = macgraph.load("concepts", encoder="encoder").invoke("Ms Roe paid $40 on 3 May 2001.")
    assert (span["text"], span["rule"], span["confidence"]) == ("3 May 2001", "r2", pytest.approx(0.99, abs=0.02))


def test_a_workbench_keeps_its_labels_its_rules_and_its_corrections():
    [draft] = Path("project/drafts").iterdir()
    Project(Path("project")).set("source", str(draft.resolve()))  # it was stored in another folder
    with open_workbench(Path("project"), {"kinds": "pattern"}) as bench:
        client = TestClient(build_workbench(bench, "key"), "http://localhost", headers={"Authorization": "Bearer key"})
        bench.wait()
        status = client.get("/api/status").json()
        assert (status["notice"], status["counts"]["all"], bench.rules.source) == (None, 20, str(draft.resolve()))
        assert bench.rules.constitution.redact("Ms Roe has locker 12.") == "[REDACTED] has locker [REDACTED]."
        download = client.get("/api/files/1/redacted", params={"version": status["version"]})
        assert download.text.splitlines() == ["guest,note", "[REDACTED],Write to desk@example.org"]
