"""Taking a constitution elsewhere."""

import json
import re
import runpy
from pathlib import Path

import pytest
from langchain_core.load import loads
from langchain_openai import ChatOpenAI
from samples import ROOT
from scripted import Say

import macgraph

PATTERN = {"text": "Mark a title and a name.", "pattern": '"Ms" capitalised'}
PROSE = [{"text": "Mark amounts, even in {braces} or as $text.", "example": "He paid [[$9]]."}, {"text": "Mark dates."}]
LEARNED = {"model": {"name": "scripted", "kind": "server"}, "rules": PROSE}
CLASSES = LEARNED | {"task": "label", "labels": ["bill", "other"], "rules": ["A sum makes it a bill."]}
TEXTS = ["Pay $5.", " Zoë paid {x} $rules\n", *("é" * length for length in (167, 168, 1200))]


def client_in_the_manual():
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/exporting.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    assert "macgraph" not in code
    Path("client.py").write_text(code)
    return runpy.run_path("client.py")["ask"]


def test_markdown_reads_back_as_the_same_rules(cli, server, data, tmp_path):
    rules = [PATTERN | {"pinned": True}, *PROSE, {"text": "Skip towns.", "example": "It rained in Lima."}]
    (tmp_path / "rules.json").write_text(json.dumps(rules))
    assert cli("export", "rules.json", "--out", "rules.md").status == 0
    assert cli("export", "rules.md").out == Path("rules.md").read_text()
    macgraph.load("rules.md").save("back.json")
    back = json.loads(Path("back.json").read_text())["rules"]
    assert [{key: rule[key] for key in rule.keys() - {"id", "kind", "provenance"}} for rule in back] == rules
    assert [rule["kind"] for rule in back] == ["pattern", "prose", "prose", "prose"]


def test_a_rule_of_several_lines_stays_one_rule():
    macgraph.export(["Mark:\n1. dates\n\n2. sums"], out="rules.md")
    assert len(macgraph.load("rules.md").rules) == 1


@pytest.mark.parametrize("stored", [LEARNED, CLASSES, CLASSES | {"task": "text"}], ids=["spans", "label", "text"])
def test_a_plain_http_client_sends_the_same_requests(server, monkeypatch, stored):
    server.always("annotator", Say({"phrases": [], "label": "bill", "output": "Paid."}))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    macgraph.export(stored, "prompt", out="request.json")
    ask = client_in_the_manual()
    with macgraph.load(stored, base_url=server.url) as constitution:
        for text in TEXTS:
            constitution.invoke(text)
            ask(text, server.url)
    bodies = [call.body for call in server.calls]
    assert len(bodies) == 2 * len(TEXTS)
    assert bodies[::2] == bodies[1::2]


@pytest.mark.filterwarnings("ignore:The function `loads` is in beta")
def test_a_langchain_prompt_gives_the_same_messages(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    prompt = loads(macgraph.export(LEARNED, "langchain"), allowed_objects="core")
    macgraph.load(LEARNED, base_url=server.url).invoke("Pay {$5}.")
    sent = server.calls[0].body["messages"]
    assert [m.content for m in prompt.invoke({"text": "Pay {$5}."}).messages] == [m["content"] for m in sent]
    model = ChatOpenAI(model="scripted", base_url=server.url, api_key="none")
    chain = prompt | model.with_structured_output(prompt.metadata["schema"])
    assert chain.invoke({"text": "Pay $5."}) == {"phrases": ["$5"]}


def test_an_export_says_what_it_leaves_out(cli, tmp_path):
    stored = LEARNED | {"rules": [PATTERN, *PROSE], "combination": {"model": True, "shots": 3}}
    (tmp_path / "rules.json").write_text(json.dumps(stored))
    result = cli("export", "rules.json", "--format", "prompt")
    for said in (result.err, " ".join(json.loads(result.out)["leaves_out"])):
        assert all(part in said for part in ("1 pattern or concept rule", "retrieved examples", "grounding"))


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        ({"rules": [PATTERN]}, "no model is asked"),
        ({"task": "tools", "rules": ["Call once."]}, "each record's functions"),
        (LEARNED | {"model": {"name": "agent", "kind": "program"}}, "your own program"),
        (LEARNED | {"temperature": 0.5}, "temperature above 0"),
    ],
)
def test_a_prompt_that_cannot_be_exact_is_refused(stored, cause):
    with pytest.raises(macgraph.InputError, match=cause):
        macgraph.export(stored, "prompt")
