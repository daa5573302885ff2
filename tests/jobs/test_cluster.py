"""A real Dask cluster on loopback, with workers in processes of their own."""

import os
import re
import shutil
import signal
import sys
import threading
from pathlib import Path

import pytest
from distributed import Client, LocalCluster
from langchain_core.language_models import FakeListChatModel
from samples import ALL_RULES, letters, read_lines
from scripted import Fail, Say

import macgraph
from macgraph.engine.treatments.stand_ins import KEY_VARIABLE


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "local_directory": tmp_path_factory.mktemp("dask"),
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as started:
        yield started


def test_a_withheld_document_is_the_only_one_sent_again(cli, cluster, server, data, tmp_path):
    (tmp_path / "rules.md").write_text("- Mark people.")
    command = ["apply", "rules.md", data, "--out", "out.jsonl", "--base-url", server.url]
    command += ["--scheduler", cluster.scheduler_address]
    server.script = lambda call: Say("", "content_filter") if "Zqaad" in call.text else None
    result = cli(*command)
    assert (result.status, "Withheld letter-3" in result.err) == (1, True)
    server.script = lambda call: None
    assert (cli(*command).status, len(server.calls), len(read_lines(tmp_path / "out.jsonl"))) == (0, 41, 40)


def test_a_workers_error_arrives_as_itself(cluster, server):
    options = {"out": "out.jsonl", "base_url": server.url, "scheduler": cluster.scheduler_address}
    with pytest.raises(macgraph.InputError, match="NOT_SET is not set"):
        macgraph.apply(["Mark people."], letters(9), api_key_env="NOT_SET", **options)
    server.always("annotator", Fail(401))
    with pytest.raises(macgraph.ModelError, match="401"):
        macgraph.apply(["Mark people."], letters(9), **options)
    assert not Path("out.jsonl").exists()


def test_the_output_is_the_same_though_a_worker_is_killed(cluster, server, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "a key that only the client has")
    job = sorted(ALL_RULES), letters(130)
    options = {"redact": "pseudonym", "base_url": server.url, "concurrency": 2}
    macgraph.apply(*job, out="here.jsonl", **options)
    with Client(cluster, set_as_default=False) as client:
        victim = min(client.run(os.getpid).values())
    server.calls.clear()

    # Each worker has two calls in flight at most, so when four wait, both are in the middle of a block.
    all_waiting = threading.Barrier(4, action=lambda: os.kill(victim, signal.SIGKILL), timeout=120)

    def hold_the_first_four(call):
        if call.number <= 4:
            all_waiting.wait()

    server.script = hold_the_first_four
    result = macgraph.apply(*job, out="there.jsonl", scheduler=cluster.scheduler_address, **options)

    assert (result["written"], result["withheld"]) == (130, [])
    assert Path("there.jsonl").read_bytes() == Path("here.jsonl").read_bytes()
    assert len(server.calls) == 132


def test_what_cannot_reach_a_cluster_is_refused(cluster, monkeypatch):
    options = {"out": "out.jsonl", "scheduler": cluster.scheduler_address}
    with pytest.raises(macgraph.InputError, match="cannot be sent to workers"):
        macgraph.apply(["Mark people."], letters(1), model=FakeListChatModel(responses=["{}"]), **options)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(macgraph.InputError, match=re.escape("macgraph[scale]")):
        macgraph.apply(["Mark people."], letters(1), **options)


def test_workers_get_the_weights_of_concepts(cluster, teach, run):
    rules = teach()
    shutil.rmtree(run.path)
    macgraph.apply(rules, letters(3, 100), out="out.jsonl", redact=True, scheduler=cluster.scheduler_address)
    assert read_lines(Path("out.jsonl"))[0]["text"] == "[REDACTED] wrote from Lima on [REDACTED] about [REDACTED]."
