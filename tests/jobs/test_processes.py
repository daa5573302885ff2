import subprocess
import sys
from pathlib import Path

import pytest

import macgraph
from macgraph.jobs import processes

pytestmark = pytest.mark.quick

NOTES = [{"text": f"Note {n}: é\u2028 write to guest{n}@example.org about Heron."} for n in range(4500)]


@pytest.fixture
def workers(monkeypatch):
    started, start = [], subprocess.Popen
    monkeypatch.setattr(processes, "CHARACTERS_ALONE", 1)
    monkeypatch.setattr(processes, "count_workers", lambda: 2)
    monkeypatch.setattr(
        subprocess, "Popen", lambda *given, **options: started.append(start(*given, **options)) or started[-1]
    )
    return started


def test_workers_give_what_one_process_does_and_end_with_the_job(workers, monkeypatch):
    macgraph.apply("builtin:identifiers", NOTES, out="several.jsonl", redact=True, always=["Heron"])
    assert [worker.poll() is not None for worker in workers] == [True, True]
    monkeypatch.setattr(processes, "count_workers", lambda: 1)
    macgraph.apply("builtin:identifiers", NOTES, out="one.jsonl", redact=True, always=["Heron"])
    assert Path("several.jsonl").read_bytes() == Path("one.jsonl").read_bytes()


def test_a_worker_that_dies_stops_the_job_with_no_output(workers):
    def notes():
        for number, note in enumerate(NOTES):
            if number == 2500:
                for worker in workers:
                    worker.kill()
            yield note

    with pytest.raises(macgraph.MacgraphError, match="worker process died"):
        macgraph.apply("builtin:identifiers", notes(), out="out.jsonl", redact=True)
    assert not Path("out.jsonl").exists()


def test_patterns_redact_without_importing_any_model_library():
    program = """if True:
        import atexit, sys
        from macgraph.cli.main import main
        slow = {"langchain_core", "langgraph", "langsmith", "openai", "torch", "scipy", "pyarrow", "lxml"}
        atexit.register(lambda: print(sorted(slow & sys.modules.keys())))
        main()"""
    command = [sys.executable, "-c", program, "apply", "builtin:identifiers", "-", "--redact", "--out", "-"]
    assert subprocess.check_output(command, input="kim@example.org ", text=True) == "[REDACTED] []\n"
