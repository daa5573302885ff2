"""A reply that may lack something is mended or withholds its document, and a fuller output is never lost."""

import json
from pathlib import Path

import pytest
from samples import letters, read_lines
from scripted import Say

import macgraph
from macgraph.presidio import ConstitutionRecognizer

pytestmark = pytest.mark.quick

TEXT = "Ms Jane Roe and Mr Bob Doe paid."
BOTH, CLEAN = ["Ms Jane Roe", "Mr Bob Doe"], "[REDACTED] and [REDACTED] paid."
FILTERED = {
    "rules": [{"text": "Mark people.", "provenance": {"proposed_by": "creator"}}],
    "combination": {"model": True, "ignored": ["plain"], "shots": 0},
}


def listing(*phrases, finish="stop"):
    return Say({"phrases": list(phrases)}, finish)


@pytest.fixture
def redact(server):
    def redacting(*replies, text=TEXT, rules=("Mark people.",), **options):
        """The last reply is given again and again."""
        server.calls.clear()
        server.script = lambda call: replies[min(call.number, len(replies)) - 1]
        result = macgraph.apply(rules, [text], out="out.txt", redact=True, base_url=server.url, **options)
        return result["withheld"][0]["cause"] if result["withheld"] else Path("out.txt").read_text()

    return redacting


@pytest.mark.parametrize(
    ("doubtful", "cause"),
    [
        (listing("Ms Jane Roe", "Robert Smythe"), "not in the text"),
        (listing(*["Ms Jane Roe"] * 8), "ran away"),
        (listing(*["Ms Jane Roe"] * 5), "ran away"),
        (listing(finish="abort"), "unknown reason"),
        (listing(finish="error"), "unknown reason"),
    ],
)
def test_a_doubtful_reply_gets_a_second_try_and_then_withholds(redact, doubtful, cause):
    assert cause in redact(doubtful)
    assert not Path("out.txt").exists()
    assert redact(doubtful, listing(*BOTH)) == CLEAN


def test_a_second_try_cannot_take_back_what_the_first_found(redact):
    assert redact(listing("Ms Jane Roe", "Robert Smythe"), listing("Mr Bob Doe")) == CLEAN
    assert "and then none" in redact(listing("Robert Smythe"), listing(), text="Nobby paid.")


def test_a_slip_or_a_filler_needs_no_second_try(redact, server):
    assert redact(listing("Ms Jane Rowe", "Mr. Bob-Doe", "N/A", "")) == CLEAN
    assert len(server.calls) == 1
    rules = [{"text": "Mark people.", "example": "Ask [[Ms Quill]]."}]
    assert redact(listing("Ms Quill", *BOTH), rules=rules) == CLEAN


def test_the_model_reads_the_normalised_text(redact, server):
    assert redact(listing("Ida Voss"), text="Hi,\\nI\u200bda&nbsp;Voss") == "Hi,\\n[REDACTED]"
    assert server.calls[0].text == "Hi,\nIda Voss"


def test_a_stored_filter_drops_no_mark(redact, server):
    assert redact(listing("jane roe", "王伟"), text="jane roe, 王伟", rules=FILTERED) == "[REDACTED], [REDACTED]"
    rules = macgraph.load(FILTERED, base_url=server.url)
    assert len(rules.invoke("jane roe, 王伟")) == 2
    assert len(ConstitutionRecognizer(rules).analyze("jane roe, 王伟", [])) == 2


def test_an_unusable_reply_is_not_replayed_from_a_cache(redact, server):
    assert "not JSON" in redact(Say("garbled"), cache="replies.sqlite")
    assert redact(listing(*BOTH), cache="replies.sqlite") == CLEAN
    assert (redact(Say("garbled"), cache="replies.sqlite"), server.calls) == (CLEAN, [])


def test_an_unusable_reply_is_not_replayed_within_a_process(server):
    rules = macgraph.load(["Mark people."], base_url=server.url)
    server.always("annotator", Say("garbled"))
    with pytest.raises(macgraph.ModelError):
        rules.invoke("Ms Roe")
    server.script = lambda call: None
    assert len(rules.invoke("Ms Roe")) == 1


@pytest.fixture
def attempt(server):
    def applying(*refused, rules="Mark people."):
        server.script = lambda call: (
            Say("", "content_filter") if any(f"letter-{n}" in call.text for n in refused) else None
        )
        result = macgraph.apply([rules], letters(4), out="out.jsonl", redact=True, base_url=server.url)
        return result["out"] and Path(result["out"]).name, {
            path.name: len(read_lines(path)) for path in Path().glob("out*")
        }

    return applying


def test_an_output_that_lacks_documents_does_not_replace_a_whole_one(attempt):
    assert attempt() == ("out.jsonl", {"out.jsonl": 4})
    assert attempt(0, 1, 2, 3) == (None, {"out.jsonl": 4})
    assert attempt(0, 1) == ("out.incomplete.jsonl", {"out.jsonl": 4, "out.incomplete.jsonl": 2})
    assert attempt(0) == ("out.incomplete.jsonl", {"out.jsonl": 4, "out.incomplete.jsonl": 3})
    assert attempt() == ("out.jsonl", {"out.jsonl": 4})


def test_nor_a_fuller_one_that_lacks_some_too(attempt):
    assert attempt(0, 1) == ("out.jsonl", {"out.jsonl": 2})
    assert attempt(0) == ("out.jsonl", {"out.jsonl": 3})
    assert attempt(1, 2, rules="Mark dates.")[1] == {"out.jsonl": 3, "out.incomplete.jsonl": 2}


def test_the_command_says_where_the_rest_went(cli, server, data, tmp_path):
    (tmp_path / "rules.json").write_text(json.dumps(["Mark people."]))
    (tmp_path / "out.jsonl").write_text("earlier")
    server.script = lambda call: Say("", "content_filter") if "Zqaad" in call.text else None
    result = cli("apply", "rules.json", data, "--redact", "--out", "out.jsonl", "--base-url", server.url)
    assert (result.status, (tmp_path / "out.jsonl").read_text()) == (1, "earlier")
    assert "out.incomplete.jsonl" in result.err
