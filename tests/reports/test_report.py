import json
import os
import re
import shutil
import subprocess

import pytest
from samples import BY_MEANING, labelled, letters, read_json, referrals, write_lines
from scripted import Say

import macgraph
from macgraph.labels.dataset import read_dataset
from macgraph.rules.files import read_constitution
from macgraph.tasks.spans import metrics as span_metrics

HOSTILE = '"><img src=x onerror="document.title=1"><script>document.body.remove()</script>{{7*7}}'


def page_of(cli, run, *flags):
    result = cli("report", run.path, *flags)
    assert (result.status, result.out.strip()) == (0, str(run.path / "report.html"))
    return (run.path / "report.html").read_text(encoding="utf-8")


def test_each_rule_has_what_is_lost_without_it(learn, run):
    learn(start_from=["Mark boats."])
    weights = {entry["rule"]["text"]: entry["weight"] for entry in read_json(run.evidence_file)["rules"]}
    assert weights["Mark boats."] == {"loss": 0, "interval": [0, 0], "fixes": [], "breaks": []}
    assert (weights[BY_MEANING]["loss"], weights[BY_MEANING]["interval"]) == (23.8, [23.8, 23.8])
    [amounts] = [weight for text, weight in weights.items() if text.startswith("Mark amounts")]
    assert {error["phrase"] for error in amounts["fixes"]} == {"$600", "$601", "$602", "$603"}


@pytest.mark.quick
def test_the_page_shows_hits_misses_and_false_alarms_and_needs_no_model(learn, cli, run, server):
    odd = {
        "text": "Ms Roe paid $4 to Bob on 3 May 2001.",
        "spans": [{"start": s, "end": e} for s, e in ((0, 6), (18, 21), (27, 35))],
    }
    learn(test=[odd])
    server.close()
    marks = re.findall(r'<mark class="([a-z-]+)" title="[^"]*">(.*?)</mark>', page_of(cli, run))
    assert marks == [
        ("hit", "Ms Roe"),
        ("false-alarm", "$4"),
        ("miss", "Bob"),
        ("false-alarm", "3 "),
        ("inexact", "May 2001"),
    ]


def test_a_label_that_was_forgotten_is_pointed_out(learn, cli, run):
    forgotten = {"id": "forgot", "text": "Ms Roe left.", "spans": []}
    learn([*referrals(8), labelled("Ms Roe came."), labelled("Ms Roe sat."), forgotten])
    assert re.search(r"Ms Roe.*labelled people 2 time\(s\), not labelled 1 time.*forgot", page_of(cli, run))


def test_without_text_nothing_of_any_document_is_left(learn, cli, run, server):
    server.always("creator", Say({"rule": "Mark dates, and Zqaab too."}))
    learn(
        preset="paper", weigh_prose=True, reviewer=lambda question: {"decision": "approve", "reason": "Zqaac is right"}
    )
    private = r"Zq|wrote from|May \d|letter-\d"
    assert re.search(private, page_of(cli, run))
    assert not re.search(private, page_of(cli, run, "--no-text"))


@pytest.mark.quick
def test_without_text_the_evidence_for_patterns_is_left_out_too(learn, cli, run):
    learn(test=referrals(2, 600))
    private = r"Zq|wrote from|May \d|letter-\d|itis"
    assert re.search(private, page_of(cli, run))
    assert not re.search(private, page_of(cli, run, "--no-text"))


def test_a_rule_that_quotes_held_out_data_is_withheld_too(learn, cli, run, caplog):
    learn(start_from=["Mark Zqfab."])
    assert "Rule 1 quotes a private value" in caplog.text
    assert "Zq" not in page_of(cli, run, "--no-text")


def test_the_page_is_there_for_the_sign_off_and_not_before(learn, cli, run):
    with pytest.raises(macgraph.Paused):
        learn(review=True)
    assert "still learning" in cli("report", run.path).err
    with pytest.raises(macgraph.Paused):
        macgraph.resume(
            run.path, reviewer=lambda question: {"decision": "approve"} if question["kind"] == "edit" else None
        )
    assert "waiting for sign-off" in page_of(cli, run)
    macgraph.resume(run.path, answer={"decision": "approve", "by": "legal"})
    assert "Signed off by <bdi>legal" in page_of(cli, run)


def test_the_page_will_not_replace_a_runs_file(learn, cli, run):
    learn()
    assert cli("report", run.path, "--out", run.constitution_file).status == 2


def test_in_a_browser_users_text_stays_text(cli, run, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not browser and not os.environ.get("MACGRAPH_TESTS_SKIP_NOTHING"):
        pytest.skip("Chromium is not installed")
    held_out = [{"id": HOSTILE, "text": f"$4 {HOSTILE}", "spans": [{"start": 3, "end": 40, "label": HOSTILE}]}]
    answer = {"decision": "approve", "by": HOSTILE, "reason": HOSTILE}
    start = [{"text": HOSTILE, "pattern": '"<" word', "pinned": True}]
    macgraph.learn(
        letters(8),
        val=letters(4, 500),
        test=held_out,
        out=run.path,
        no_model=True,
        start_from=start,
        reviewer=lambda _: answer,
    )
    page_of(cli, run)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom" + " --no-sandbox" * (os.geteuid() == 0)
    command = [browser, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", (run.path / "report.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=180).stdout
    sections = re.findall(r'<section id="(\w+)"', dom)
    assert sections == ["rules", "identifiers", "curve", "results", "documents", "labels", "audit", "cost"]
    assert "&lt;script&gt;document.body.remove()&lt;/script&gt;{{7*7}}" in dom
    assert not re.search(r"<(script|img|link|iframe)", re.sub(r'title="[^"]*"', "", dom))


def test_every_headline_counts_mentions(cli, run, tmp_path):
    twice = {"text": "room 12, and again 12", "spans": [{"start": 5, "end": 7}, {"start": 19, "end": 21}]}
    start = [{"pattern": '"room" [number]', "pinned": True}]
    rooms = [{"text": f"See room {n} now", "spans": [{"start": 9, "end": 11}]} for n in range(20, 32)]
    macgraph.learn(rooms, test=[twice], out=run.path, no_model=True, start_from=start)
    # Evidence as a matcher that finds only the first mention leaves it.
    figures = span_metrics.report(span_metrics.count(read_dataset([twice]).examples[0], {(5, 7)}, 0), 1)
    assert (figures["recall"], figures["offsets"]["recall"]) == (100, 50)
    evidence = read_json(run.evidence_file)
    measured = evidence["scores"]["test"]["after"] = evidence["scores"]["test"]["after"] | figures
    run.evidence_file.write_text(json.dumps(evidence))
    stored = read_constitution(run.path).model_copy(update={"scores": {"test": measured}}).with_digest()
    run.constitution_file.write_text(stored.model_dump_json())

    page = page_of(cli, run)
    assert "Private mentions found</dt><dd>50.0%" in page
    assert re.search(
        r"Recall over mentions.*50\.0</td></tr>(?s:.*)Recall over distinct phrases.*100\.0</td></tr>", page
    )
    applied = cli("apply", run.path, write_lines(tmp_path / "new.jsonl", rooms), "--redact", "--out", "out.jsonl")
    assert "found 50.0% of private mentions and leaked 50.0% of private text" in applied.err
