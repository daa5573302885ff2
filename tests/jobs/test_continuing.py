"""A job that streams, stops and carries on."""

from pathlib import Path

import pytest
from samples import letters, read_lines, write_lines
from scripted import Fail, Say

import macgraph
from macgraph.engine.annotating.annotator import Annotator

PATTERNS = [{"pattern": '"Ms" capitalised'}]


@pytest.fixture
def attempt(server):
    def applying(records, rules=("Mark people.",), **options):
        server.calls.clear()
        return macgraph.apply(rules, records, out="out.jsonl", base_url=server.url, retries=0, **options)

    return applying


@pytest.fixture
def one_withheld(server, attempt):
    server.script = lambda call: Say("", "content_filter") if "Zqaad" in call.text else None
    assert attempt(letters(6), redact=True)["written"] == 5
    server.script = lambda call: None


def test_documents_are_read_only_a_block_ahead_of_the_output():
    read, leads = [], []
    stream = (read.append(n) or {"text": f"Note {n}"} for n in range(3500))
    macgraph.apply(PATTERNS, stream, out="out.jsonl", on_progress=lambda done, _: leads.append(len(read) - done))
    assert len(leads) == 4
    assert max(leads) <= 1000


def test_a_log_shows_progress(cli, tmp_path):
    (tmp_path / "rules.md").write_text("- Pattern: `4-digit`")
    write_lines(tmp_path / "in.jsonl", [{"text": "-" * 3, "padding": "x" * 1000}] * 3000)
    assert "1000 of " in cli("apply", "rules.md", "in.jsonl", "--out", "out.jsonl").err


def test_finished_documents_are_not_searched_again_after_a_bad_line_is_mended(monkeypatch, tmp_path):
    records = [{"text": f"Ms Roe, note {n}"} for n in range(2100)]
    source = write_lines(tmp_path / "in.jsonl", [*records, 5])
    with pytest.raises(macgraph.InputError, match="line 2101"):
        macgraph.apply(PATTERNS, source, out="out.jsonl", redact=True)
    assert not Path("out.jsonl").exists()

    searched, ground = [], Annotator.ground
    monkeypatch.setattr(Annotator, "ground", lambda self, new, *rest: searched.extend(new) or ground(self, new, *rest))
    result = macgraph.apply(PATTERNS, write_lines(source, records), out="out.jsonl", redact=True)
    assert (result["reused"], len(searched)) == (2000, 100)
    assert [each["text"] for each in read_lines(Path("out.jsonl"))] == [f"[REDACTED], note {n}" for n in range(2100)]
    assert not list(tmp_path.glob(".out*"))


def test_a_rerun_pays_only_for_what_was_withheld(server, attempt, one_withheld, tmp_path):
    result = attempt(letters(6), concurrency=2, redact="mask")
    assert (result["written"], result["reused"], len(server.calls)) == (6, 5, 1)
    assert [record["id"] for record in read_lines(tmp_path / "out.jsonl")] == [f"letter-{n}" for n in range(6)]
    assert not list(tmp_path.glob(".out*"))


def test_a_changed_document_is_answered_anew_and_a_moved_one_is_not(server, attempt, one_withheld, tmp_path):
    attempt([{"id": "letter-0", "text": "Write to Mr Other."}, *letters(2, 4), *letters(2, 1)], redact=True)
    assert [call.text for call in server.calls] == ["Write to Mr Other.\n\nletter-0"]
    assert read_lines(tmp_path / "out.jsonl")[0]["text"] == "Write to [REDACTED]."


@pytest.mark.parametrize("change", [{"rules": ["Mark dates."]}, {"model": "other"}, {"seed": 1}])
def test_other_rules_or_settings_reuse_nothing(server, attempt, one_withheld, change):
    assert (attempt(letters(6), redact=True, **change)["reused"], len(server.calls)) == (0, 6)


def test_a_document_that_breaks_the_server_is_withheld_and_the_rest_are_paid_for_once(server, attempt):
    server.script = lambda call: Fail(500) if "Zqaad" in call.text else None
    result = attempt(letters(40))
    assert ([each["id"] for each in result["withheld"]], result["written"]) == (["letter-3"], 39)
    assert "500" in result["withheld"][0]["cause"]
    assert sum("Zqaad" not in call.text for call in server.calls) == 39


def test_a_server_that_stays_down_stops_the_job_with_no_output(server, attempt):
    server.script = lambda call: Fail(500) if call.number > 10 else None
    with pytest.raises(macgraph.ModelError, match="check the server"):
        attempt(letters(40), concurrency=1)
    assert (len(server.calls), Path("out.jsonl").exists()) == (16, False)
    server.script = lambda call: None
    assert (attempt(letters(40))["written"], len(server.calls)) == (40, 30)


def test_a_job_that_cannot_start_leaves_nothing(server, attempt, tmp_path):
    server.close()
    with pytest.raises(macgraph.InputError, match="Nothing answers"):
        attempt(letters(1))
    assert not list(tmp_path.iterdir())


def test_two_jobs_cannot_write_one_output():
    def second_job(*_):
        with pytest.raises(macgraph.InputError, match="another process"):
            macgraph.apply(PATTERNS, letters(1), out="out.jsonl")

    macgraph.apply(PATTERNS, letters(2), out="out.jsonl", on_progress=second_job)
    assert len(read_lines(Path("out.jsonl"))) == 2
