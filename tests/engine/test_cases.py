"""Ordinary ways to leak. Each invented case has a file, its rules, and what must be `gone` and `kept`."""

import json
from pathlib import Path

import pytest
from samples import judgments, read_lines
from scripted import Say

import macgraph

CASES = Path(__file__).parent / "cases"


@pytest.fixture(scope="module")
def learned():
    return {
        "tickets": macgraph.learn(CASES / "tickets.jsonl", no_model=True),
        "judgments": macgraph.learn(judgments(40), val=judgments(16, 100), no_model=True),
    }


@pytest.mark.parametrize("case", read_lines(CASES / "leaks.jsonl"), ids=lambda case: case["name"])
def test_nothing_private_is_left_and_nothing_else_is_lost(case, learned, server, tmp_path):
    source, out = tmp_path / case["file"], tmp_path / f"out-{case['file']}"
    source.write_bytes(case["content"].encode(case.get("encoding", "utf-8")))
    rules, model = learned.get(case.get("learn_from")) or [{"pattern": p} for p in case.get("patterns", ())], {}
    if "model_says" in case:
        server.always("annotator", Say({"phrases": case["model_says"]}, case.get("finish_reason", "stop")))
        rules, model = ["Mark private details."], {"base_url": server.url}
    if macgraph.apply(rules, source, out=out, redact=True, **model)["withheld"]:
        assert case.get("or_withheld")
        assert not out.exists()
        return
    written = out.read_text(encoding="utf-8")
    assert [phrase for phrase in case["gone"] if phrase in written] == []
    assert [phrase for phrase in case["kept"] if phrase not in written] == []
    for line in written.splitlines() if case.get("json") else ():
        json.loads(line, parse_constant=pytest.fail)
