import json
import shutil
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from samples import letters, read_json, read_lines, spanning, write_lines

import macgraph

pytestmark = pytest.mark.quick

MISSES = [
    spanning("Her badge no. 48213 was lost.", "48213", label="BADGE"),
    spanning("The case is HX-4471-B now.", "HX-4471-B", label="CODE"),
    spanning("Ask about project Heronwood soon.", "Heronwood"),
    spanning("He has been coeliac for years.", "coeliac"),
    spanning("We sat at 7 for a while.", "7"),
]


@pytest.fixture
def first():
    macgraph.learn(letters(30), out="first", no_model=True)
    return "first"


def marked(rules, text):
    return [span["text"] for span in macgraph.load(rules).invoke(text)]


def test_misses_are_mended_by_general_rules_where_there_are_any_and_else_listed(cli, first):
    done = cli("correct", first, write_lines(Path("misses.jsonl"), MISSES), "--out", "second")
    assert done.status == 0
    changes = read_json(Path("second/summary.json"))["corrections"]["changes"]
    assert [change["by"] == "list" for change in changes] == [False, False, True, True, True]
    assert done.out.count("the private list of values") == 3
    assert macgraph.load("second").evaluate(MISSES)["f1"] == 100
    assert marked("second", "Badge no. 7, case QA-1234-Z, HERONWOOD, and 7 more.") == ["7", "QA-1234-Z", "HERONWOOD"]
    assert not any(value in Path("second/constitution.json").read_text() for value in ("Heronwood", "coeliac", "48213"))
    assert macgraph.load("second").scores["test"] == macgraph.load(first).scores["test"]
    assert cli("report", "second").status == 0


def test_a_false_alarm_is_mended_without_exposing_others(first):
    macgraph.correct(first, [spanning("The film Mr Nobody was shown.")], out="second")
    assert marked("second", "Mr Nobody met Mr Somebody.") == ["Mr Somebody"]


def test_false_alarms_that_share_a_word_get_an_exception(first):
    rules = macgraph.correct(first, [spanning(f"See fee ${sum_} here.") for sum_ in (5, 75, 80)], out="second")
    assert rules.rules[-1].startswith("Never mark")
    assert marked("second", "A fee $9, and she paid $9000.") == ["$9000"]
    macgraph.correct("second", [spanning("See fee $5 here.", "$5")], out="third")
    assert marked("third", "A fee $9, and fee $75.") == ["$9"]


def test_no_exception_exposes_a_standard_identifier(first):
    macgraph.correct(first, [spanning(f"Ticket contact 07700 90011{n} closed.") for n in range(4)], out="second")
    assert marked("second", "Please contact 07700 900583.") == ["07700 900583"]


def test_what_a_correction_overlooked_is_not_exposed_by_later_rules():
    macgraph.learn([spanning(f"Pay ${n} now.", f"${n}") for n in range(30)], out="first", no_model=True)
    macgraph.correct("first", [spanning("Ask Heronwood and Mr Quillon.", "Heronwood")], out="second")
    later = macgraph.learn(letters(40), start_from="second", no_model=True)
    assert later.redact("Ask Heronwood and Mr Quillon.") == "Ask [REDACTED] and [REDACTED]."


def test_diff_and_the_sign_off_show_listed_values(cli, first):
    with pytest.raises(macgraph.Paused):
        macgraph.correct(first, [spanning("The film Mr Nobody was shown.")], out="second", review=True)
    assert "Never marked: Mr Nobody" in cli("review", "second").out
    cli("review", "second", "--approve")
    assert "+ Never mark: Mr Nobody" in cli("diff", first, "second").out


def test_a_general_rule_that_would_mark_too_much_elsewhere_is_not_taken():
    data = [record | {"text": record["text"] + " See page 12."} for record in letters(30)]
    macgraph.learn(data, out="first", no_model=True)
    macgraph.correct("first", [spanning("Her locker is by page 77.", "77")], out="second")
    assert marked("second", "On page 13, page 77 and shelf 77.") == ["77"]


def test_corrections_hold_in_every_later_version(first):
    macgraph.correct(first, MISSES[:3], out="second")
    later = [
        macgraph.correct("second", MISSES[3:], out="third"),
        macgraph.fork("third", out="forked", step=1),
        macgraph.learn(letters(40), start_from="third", no_model=True),
        macgraph.learn(letters(40), start_from=macgraph.load("third"), no_model=True),
    ]
    assert [rules.evaluate(MISSES)["leakage"] for rules in later] == [0] * 4


def test_corrected_rules_fail_without_their_private_file_and_save_it(first):
    macgraph.correct(first, MISSES, out="second").save("copy/rules.json")
    [file] = Path("copy").glob("corrections-*.json")
    assert file.stat().st_mode & 0o777 == 0o600
    assert marked("copy/rules.json", "coeliac") == ["coeliac"]
    file.unlink()
    with pytest.raises(macgraph.InputError, match="is missing"):
        macgraph.load("copy/rules.json")


def test_a_sign_off_does_not_carry_over_to_corrected_rules():
    macgraph.learn(letters(30), out="first", no_model=True, reviewer=lambda question: {"decision": "approve"})
    with pytest.raises(macgraph.Paused) as paused:
        macgraph.correct("first", MISSES, out="second")
    assert paused.value.question["kind"] == "sign_off"
    assert macgraph.resume("second", answer={"decision": "approve"}).evaluate(MISSES)["leakage"] == 0


def texts_of(run, *splits):
    texts = {record["text"] for split in splits for record in read_lines(Path(run, f"{split}.jsonl"))}
    assert texts
    return texts


def test_documents_stay_on_their_side_as_data_grows(first):
    macgraph.learn(letters(200), out="second", start_from=first, no_model=True, seed=1)
    assert not texts_of(first, "train", "val") & texts_of("second", "test")
    assert texts_of(first, "test") <= texts_of("second", "test")


def test_a_document_that_steered_a_grandparent_is_never_tested_on(first):
    macgraph.learn(letters(30, 100), out="second", start_from=first, no_model=True)
    macgraph.learn(letters(90), out="third", start_from="second", no_model=True, seed=2)
    assert not texts_of(first, "train", "val") & texts_of("third", "test")


def test_a_leak_too_small_to_show_still_fails_a_limit_of_nothing(cli):
    records = [spanning(f"To guest{n}@example.org", f"guest{n}@example.org") for n in range(900)]
    data = write_lines(Path("a.jsonl"), [*records, spanning("Ida rang.", "Ida")])
    assert cli("eval", "builtin:identifiers", data, "--max-leak", "0").status == 1


def test_a_corrected_text_leaves_the_test_split(first):
    [held_out, *_] = read_lines(Path(first, "test.jsonl"))
    macgraph.correct(first, [held_out], out="second")
    assert texts_of("second", "test") == texts_of(first, "test") - {held_out["text"]}


def test_rules_of_unknown_origin_cast_doubt_on_the_test_score(first):
    shutil.copy(Path(first, "constitution.json"), "copy.json")
    rules = macgraph.learn(letters(35), out="second", start_from="copy.json", no_model=True)
    assert "may have been learned from test examples" in rules.summary["warnings"][-1]
    assert "steered no choice" not in macgraph.Run("second").report().read_text()


def test_eval_lists_misses_and_fails_a_build(cli, first):
    data = write_lines(Path("misses.jsonl"), MISSES)
    macgraph.correct(first, data, out="second")
    assert "Heronwood" in cli("eval", first, data).out
    assert len(json.loads(cli("eval", first, data, "--json").out)["misses"]) == 5
    assert [cli("eval", rules, data, "--max-leak", "5").status for rules in (first, "second")] == [1, 0]
    assert [cli("eval", a, data, "--baseline", b).status for a, b in ((first, "second"), ("second", first))] == [1, 0]


def test_diff_shows_what_two_versions_mark_differently(cli, first):
    macgraph.correct(first, MISSES, out="second")
    data = write_lines(Path("new.jsonl"), [{"id": "a", "text": "Mr Roe is coeliac."}, {"id": "b", "text": "Mr Roe."}])
    [found] = json.loads(cli("diff", first, "second", "--on", data, "--json").out)["documents"]
    assert (found["id"], found["old"], [span["text"] for span in found["new"]]) == ("a", [], ["coeliac"])
    assert "coeliac" in cli("diff", first, "second", "--on", data).out


def test_a_corrections_rule_that_is_removed_by_hand_gives_way_to_a_listed_value(first):
    macgraph.correct(first, MISSES[:1], out="second")
    graph, config = macgraph.learning_graph(InMemorySaver(), no_model=True), {"configurable": {"thread_id": "1"}}
    state = graph.invoke({"data": letters(30), "start_from": "second"}, config)
    kept = [rule for rule in state["rules"] if rule.get("label") != "BADGE"]
    assert len(kept) < len(state["rules"])
    state = graph.invoke(None, graph.update_state(config, {"rules": kept}))
    assert state["rules"] == kept
    assert marked(state["run"], "Her badge no. 48213, and badge no. 77777.") == ["48213"]
