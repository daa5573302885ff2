"""A full disk or too little memory gives a sentence, and leaves an earlier output as it was."""

import errno
import resource
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from samples import COMMAND, letters, write_lines

import macgraph
from macgraph.cli.shortage import explain_shortage


def limited(limit, size, *arguments):
    return subprocess.run(
        [*COMMAND, *arguments],
        preexec_fn=lambda: resource.setrlimit(limit, (size, size)),
        capture_output=True,
        text=True,
    )


@pytest.fixture
def rules():
    return write_lines(Path("rules.json"), [[{"pattern": '"Ms" capitalised'}]])


@pytest.mark.parametrize(
    ("out", "size"), [("out.jsonl", 0), ("out.jsonl", 200_000), ("out.csv", 100_000), ("out.xlsx", 1_000_000)]
)
def test_a_full_disk_leaves_the_earlier_output(rules, out, size):
    # Short cells, so that a workbook's XML is the first to outgrow the limit.
    write_lines(Path("in.jsonl"), [{"text": "Ms Roe paid."} | dict.fromkeys(map(str, range(100)), 1)] * 500)
    Path(out).write_text("earlier")
    result = limited(resource.RLIMIT_FSIZE, size, "apply", rules, "in.jsonl", "--redact", "--out", out)
    assert (result.returncode, Path(out).read_text()) == (1, "earlier")
    assert "Traceback" not in result.stderr
    assert "disk" in result.stderr.splitlines()[-1]


def test_a_run_that_filled_the_disk_resumes(data):
    result = limited(resource.RLIMIT_FSIZE, 100_000, "learn", data, "--no-model", "--out", "run")
    assert (result.returncode, "disk" in result.stderr, "Traceback" in result.stderr) == (1, True, False)
    assert macgraph.resume("run").evaluate(letters(2, 900))["leakage"] == 0


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_too_little_memory_is_a_sentence():
    with Path("rules.json").open("wb") as file:
        file.write(b"[" + b"[]," * 30_000_000 + b"[]]")
    result = limited(resource.RLIMIT_AS, 600_000_000, "diff", "rules.json", "rules.json")
    assert result.returncode == 1
    assert result.stderr.startswith("Error: There is not enough memory")
    assert len(result.stderr.splitlines()) == 1


def test_a_shortage_is_found_however_it_is_wrapped():
    database = sqlite3.connect(":memory:")
    database.execute("PRAGMA max_page_count = 1")
    with pytest.raises(sqlite3.OperationalError) as full:
        database.execute("CREATE TABLE anything (a)")
    database.close()
    for cause, words in ((full.value, "disk"), (OSError(errno.EDQUOT, "quota"), "disk"), (MemoryError(), "memory")):
        wrapped = macgraph.InputError("check the path")
        wrapped.__context__ = ExceptionGroup("tasks", [KeyError(), cause])
        assert words in explain_shortage(wrapped)


def test_other_errors_are_not_taken_for_one():
    assert explain_shortage(OSError(errno.EACCES, "denied")) is None
    assert explain_shortage(macgraph.ModelError("The server said: No space left on device.")) is None
