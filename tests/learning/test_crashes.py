"""Real processes, really killed."""

import random
import signal
import sqlite3
import stat
import subprocess
import threading
import time
from collections import Counter
from contextlib import closing

import pytest
from samples import (
    BY_MEANING,
    COMMAND,
    WITHOUT_CONCEPTS,
    labelled,
    letters,
    read_json,
    read_lines,
    referrals,
    write_lines,
)
from scripted import HANG, Fail

import macgraph
from macgraph.store.run_folder import RunFolder

KILLS, CONCURRENCY = 20, 3


def start(*arguments):
    return subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def hang_from(server, number):
    reached = threading.Event()
    server.script = lambda call: (reached.set() or HANG) if call.number >= number else None
    return reached


def test_a_run_killed_at_twenty_random_moments_ends_like_an_unbroken_one(server, run, tmp_path):
    # Every fifth letter is labelled by another policy, so that edits go on being tried and rejected.
    noisy = [labelled(r["text"], kinds=["towns"]) if n % 5 == 0 else r for n, r in enumerate(referrals(400))]
    data = write_lines(tmp_path / "noisy.jsonl", noisy)
    options = [data, "--base-url", server.url, "--epochs", 1, "--batch-size", 4, "--concurrency", CONCURRENCY]
    options += ["--set", "patience=0"]
    unbroken = RunFolder(tmp_path / "unbroken")
    assert start("learn", *WITHOUT_CONCEPTS, *options, "--out", unbroken.path).communicate()[0]
    needed, server.calls = {call.key for call in server.calls}, []

    chance = random.Random(7)
    for kill in range(KILLS):
        moment, reached = len(server.calls) + chance.randint(1, 20), threading.Event()
        server.script = lambda call, moment=moment, reached=reached: reached.set() if call.number >= moment else None
        process = start("resume", run.path) if kill else start("learn", *WITHOUT_CONCEPTS, *options, "--out", run.path)
        assert reached.wait(120)
        time.sleep(chance.uniform(0, 0.05))  # so that it also dies between calls, while it writes
        process.kill()
        process.communicate()
        assert process.returncode == -signal.SIGKILL
        repeats = len(server.calls) - len({call.key for call in server.calls})
        assert repeats <= kill * CONCURRENCY
    macgraph.resume(run.path)

    assert read_json(run.constitution_file) == read_json(unbroken.constitution_file)
    assert run.journal.steps() == unbroken.journal.steps()
    sent = Counter(call.key for call in server.calls)
    assert set(sent) == needed
    assert sent.total() - len(needed) <= KILLS * CONCURRENCY


def test_ctrl_c_does_not_wait_for_calls_and_a_second_process_is_refused(cli, server, referrals_file, run):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and so would its child
    reached = hang_from(server, 12)
    process = start(
        "learn", *WITHOUT_CONCEPTS, referrals_file, "--out", run.path, "--base-url", server.url, "--timeout", 600
    )
    assert reached.wait(120)
    second = cli("resume", run.path)
    assert (second.status, "in use by another process" in second.err) == (2, True)
    process.send_signal(signal.SIGINT)
    assert f"macgraph resume {run.path}" in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    server.script = lambda call: None
    assert cli("resume", run.path).status == 0


def test_a_killed_apply_leaves_the_old_output_and_carries_on(cli, server, data, tmp_path):
    (tmp_path / "rules.md").write_text("- Mark people.")
    (out := tmp_path / "out.jsonl").write_text("old")
    arguments = ["apply", "rules.md", data, "--out", out, "--base-url", server.url, "--concurrency", 1]
    reached = hang_from(server, 30)
    process = start(*arguments)
    assert reached.wait(120)
    process.kill()
    process.communicate()
    assert out.read_text() == "old"
    server.script = lambda call: None
    assert cli(*arguments).status == 0
    assert (len(read_lines(out)), len(server.calls)) == (40, 41)
    assert not list(tmp_path.glob(".out*"))


@pytest.fixture
def stopped(cli, server, referrals_file, run):
    server.script = lambda call: Fail(401) if call.number > 12 else None
    assert cli("learn", *WITHOUT_CONCEPTS, referrals_file, "--out", run.path, "--base-url", server.url).status == 1
    server.script = lambda call: None
    return run


def test_a_resume_on_changed_data_is_refused_by_name(cli, stopped, referrals_file):
    write_lines(referrals_file, referrals(41))
    result = cli("resume", stopped.path)
    assert (result.status, f"{referrals_file} has changed" in result.err) == (2, True)


def test_a_run_can_be_moved_away_from_its_data(cli, stopped, referrals_file):
    referrals_file.unlink()
    stopped.path.rename("elsewhere")
    assert cli("resume", "elsewhere").status == 0
    assert RunFolder("elsewhere").summary()["rules"][-1] == BY_MEANING


def test_a_newer_manifest_is_refused(cli, stopped):
    stopped.manifest_file.write_text(stopped.manifest_file.read_text().replace('"format": 1', '"format": 2'))
    assert "upgrade macgraph" in cli("resume", stopped.path).err


@pytest.mark.parametrize("name", ["calls", "journal", "checkpoints"])
def test_a_newer_database_is_refused(cli, stopped, name):
    with closing(sqlite3.connect(stopped.path / f"{name}.sqlite")) as database:
        database.execute("PRAGMA user_version=2")
    result = cli("resume", stopped.path)
    assert (result.status, "upgrade macgraph" in result.err) == (2, True)


def test_only_its_owner_can_read_a_run(stopped):
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (stopped.path, *stopped.path.iterdir()))


def test_checkpoints_grow_in_step_with_batches(learn_prose, tmp_path):
    noisy = [labelled(r["text"], kinds=["towns"]) if n % 2 else r for n, r in enumerate(letters(120))]
    sizes = []
    for batches in (3, 30):
        learn_prose(noisy[: 4 * batches], out=f"run-{batches}")
        sizes.append(RunFolder(f"run-{batches}").checkpoints_file.stat().st_size)
    assert sizes[1] < 5_000_000
    assert sizes[1] / sizes[0] < 20  # the first batches end on their first try; growth with the square would give 100
