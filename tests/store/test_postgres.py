"""Checkpoints in a real PostgreSQL, which these tests start."""

import os
import shutil
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from samples import BY_MEANING, WITHOUT_CONCEPTS

import macgraph
from macgraph.store.checkpoints import without_password

PASSWORD = "pw-not-to-be-stored"


def programs():
    found = shutil.which("initdb") or next(iter(sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))), None)
    if not found:
        stop = pytest.fail if os.environ.get("MACGRAPH_TESTS_SKIP_NOTHING") else pytest.skip
        stop("PostgreSQL is not installed")
    return Path(found).parent


@pytest.fixture(scope="module")
def postgres():
    tools = programs()
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def tool(name, *arguments):
            subprocess.run([tools / name, "-D", "data", *arguments], cwd=folder, user=user, check=True)

        tool("initdb", "--username=macgraph", "--pwfile=password", "--auth=scram-sha-256", "--no-sync", "-E", "UTF8")
        tool("pg_ctl", "-l", "log", "-o", f"-p {port} -h 127.0.0.1 -k {folder} -F", "--wait", "start")
        yield f"postgresql://macgraph:{PASSWORD}@127.0.0.1:{port}/postgres"
        tool("pg_ctl", "-m", "immediate", "stop")


def test_runs_that_start_together_share_one_database(postgres, learn):
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda n: learn(out=f"run-{n}", checkpointer=postgres), range(3)))
    assert [result.rules[-1] for result in results] == [BY_MEANING] * 3
    with psycopg.connect(postgres) as database:
        assert database.execute("SELECT count(DISTINCT thread_id) FROM checkpoints").fetchone()[0] >= 3


def test_a_paused_run_goes_on_from_postgres_and_no_password_is_stored(
    postgres, cli, server, referrals_file, run, monkeypatch
):
    options = ("--base-url", server.url, "--review", "--checkpointer", postgres)
    assert cli("learn", *WITHOUT_CONCEPTS, referrals_file, "--out", run.path, *options).status == 3
    assert not run.checkpoints_file.exists()
    assert not any(PASSWORD.encode() in file.read_bytes() for file in run.path.iterdir())
    assert "PGPASSWORD" in cli("review", run.path, "--approve").err
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert [cli("review", run.path, "--approve").status for _ in range(5)] == [3, 3, 3, 3, 0]
    assert run.summary()["rules"][-1] == BY_MEANING


def test_a_wrong_password_is_refused_before_any_call_and_not_shown(postgres, learn, server, run):
    with pytest.raises(macgraph.InputError, match="authentication failed") as error:
        learn(checkpointer=postgres.replace(PASSWORD, "a-wrong-one"))
    assert "a-wrong-one" not in str(error.value)
    assert (server.calls, run.path.exists()) == ([], False)


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("postgresql://me:p@ss@db:5432/runs", "postgresql://me@db:5432/runs"),
        ("postgresql://db:5432/runs?user=me@corp&password=x", "postgresql://db:5432/runs?user=me@corp"),
    ],
)
def test_only_the_password_is_taken_out_of_an_address(given, stored):
    assert without_password(given) == stored
