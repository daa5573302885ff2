"""The Python API for a finished constitution."""

import asyncio
import os

import pytest
from langchain_core.runnables import RunnableLambda
from samples import ALL_RULES, letters, read_json, read_lines

import macgraph

pytestmark = pytest.mark.quick


def test_redacting_leaves_no_copy_of_the_text(server, tmp_path):
    macgraph.apply(sorted(ALL_RULES), letters(1), out="out.jsonl", redact=True, base_url=server.url)
    redacted = "[REDACTED] wrote from Oslo on [REDACTED] about [REDACTED]."
    assert read_lines(tmp_path / "out.jsonl") == [{"id": "letter-0", "text": redacted}]


def test_apply_will_not_overwrite_its_input(server, data):
    with pytest.raises(macgraph.InputError, match="also an input"):
        macgraph.apply(["Mark dates."], data, out=data, base_url=server.url)


def test_a_long_document_is_marked_to_its_end(server):
    text = " ".join(record["text"] for record in letters(100))
    assert len(macgraph.load(sorted(ALL_RULES), base_url=server.url).invoke(text)) == 300


def test_a_constitution_is_a_runnable_inside_a_running_loop(learn):
    async def notebook():
        chain = RunnableLambda(str.strip) | learn() | RunnableLambda(len)
        return chain.invoke(" $5 "), await chain.ainvoke("Ms Roe, $5"), await chain.abatch(["$1", "", "none"])

    assert asyncio.run(notebook()) == (1, 2, [1, 0, 0])


def test_a_saved_constitution_says_when_the_model_is_another(learn, server, caplog):
    learn().save("policy.json")
    with pytest.raises(macgraph.InputError, match="learned with scripted"):
        macgraph.load("policy.json").invoke("$5")
    assert macgraph.load("policy.json", base_url=server.url, model="other").invoke("$5")
    assert "learned with scripted and are applied with other" in caplog.text


def test_a_constitution_can_be_passed_wherever_rules_are_taken(learn, run, server):
    constitution = learn()
    assert macgraph.apply(constitution, letters(2), out="out.jsonl")["written"] == 2
    assert learn(out="again", start_from=constitution).rules == constitution.rules
    assert macgraph.load(read_json(run.constitution_file)).rules == constitution.rules


def test_apply_will_not_overwrite_a_run_or_replace_a_pipe(learn, run, server, tmp_path):
    learn()
    os.mkfifo(tmp_path / "pipe")
    for out in (run.constitution_file, run.split_file("train"), "pipe"):
        with pytest.raises(macgraph.InputError, match=r"belongs to a run|a pipe"):
            macgraph.apply(run.path, letters(1), out=out, base_url=server.url)


def test_an_evaluation_counts_its_own_calls(server):
    def calls(examples):
        return macgraph.load(["Mark dates."], base_url=server.url, cache="replies").evaluate(examples)["calls"]

    assert [calls(letters(3)), calls(letters(3)), calls(letters(5))] == [3, 0, 2]
