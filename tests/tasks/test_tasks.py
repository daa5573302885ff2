import json
from pathlib import Path

import pytest
from answer_samples import LESSON, TOOL, calls_for, requests, teach, teach_labels, tickets
from samples import letters, read_json, write_lines
from scripted import Say

import macgraph
from macgraph.models.request import Request
from macgraph.models.servers.dialect import Dialect
from macgraph.state.example import Example
from macgraph.tasks.json_values import infer_schema
from macgraph.tasks.label.task import LabelTask
from macgraph.tasks.protocol import sum_counts
from macgraph.tasks.text.task import TextTask
from macgraph.tasks.tools.call_matching import compare_calls


@pytest.mark.quick
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_classification_is_detected_learned_and_applied(server, run, preset):
    teach_labels(server)
    options = {"val": tickets(8, 100), "test": tickets(8, 200), "epochs": 1, "preset": preset}
    learned = macgraph.learn(tickets(24), out=run.path, base_url=server.url, kinds="prose", **options)
    assert learned.rules == [LESSON]
    before, after = (learned.summary["test"][side] for side in ("before", "after"))
    assert (before["score"], after["score"]) == (50, 100)
    assert before["confusions"] == [{"label": "billing", "taken_for": "shipping", "count": 4}]
    assert "(should be billing, not shipping)" in server.of("creator")[0].prompt
    schema = server.of("annotator")[0].body["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["label"]["enum"] == ["billing", "shipping"]
    assert macgraph.load(run.path, base_url=server.url).invoke("A refund, please") == "billing"


def test_every_command_takes_a_run_of_another_task(cli, server, run, tmp_path):
    teach_labels(server)
    data = write_lines(tmp_path / "t.jsonl", [t | {"text": t["text"] + " <b>"} for t in tickets(40)])
    options = ["--base-url", server.url, "--describe", "Route $5 tickets", "--metric", "macro_f1", "--epochs", 1]
    options += ["--kinds", "prose"]
    assert cli("learn", data, "--out", run.path, "--dry-run", *options).status == 0
    learned = cli("learn", data, "--out", run.path, *options)
    assert "billing taken for shipping" in learned.out
    assert {"Route $5 tickets" in call.body["messages"][0]["content"] for call in server.calls} == {True}
    scored = json.loads(cli("eval", f"{run.path}@v0", data, "--base-url", server.url, "--json").out)
    assert (scored["metric"], scored["score"], scored["accuracy"]) == ("macro F1", 33.3, 50)
    assert cli("report", run.path).status == 0
    page = (run.path / "report.html").read_text()
    assert "&lt;b&gt;" in page
    assert "leaked" not in page
    assert cli("fork", run.path, "--out", "forked", "--metric", "accuracy").status == 0
    assert '["billing", "shipping"]' in cli("prompt", "annotator", "--data", data).out


def test_macro_f1_weighs_a_rare_label_like_a_common_one():
    task = LabelTask(["a", "b"], "macro_f1")
    pairs = [("a", "a")] * 8 + [("b", "a"), ("b", "b")]
    counts = sum_counts(task.match(Example("1", "x", label=wanted), given) for wanted, given in pairs)
    assert task.score(counts) == pytest.approx(50 * (16 / 17 + 2 / 3))
    assert task.report(counts)["accuracy"] == 90


def test_a_label_off_the_list_is_wrong_and_no_label_is_no_answer(server):
    rules = {"task": "label", "labels": ["billing", "shipping"], "rules": []}
    replies = {"0": "Billing", "1": "sales", "2": None}
    teach(server, lambda call: Say({"label": next(reply for n, reply in replies.items() if n in call.text)}))
    scores = macgraph.load(rules, base_url=server.url).evaluate(tickets(3))
    assert (scores["score"], list(scores["failed"])) == (50, ["3"])


def wanted(*rooms, degrees=(20,)):
    accepted = {"degrees": list(degrees), "eco": [False]}
    return [{"name": TOOL["name"], "accepted": accepted | {"room": room}, "optional": ["eco"]} for room in rooms]


def call(**arguments):
    return [{"name": TOOL["name"], "arguments": arguments}]


@pytest.mark.parametrize(
    ("made", "expected", "kinds"),
    [
        (calls_for(20, ["den", " Hall"]), wanted(["hall"], ["den"]), []),
        (calls_for(20, ["hall", "den"]), wanted(["hall", "den"], ["hall"]), []),
        (call(room="den", degrees=21.0, eco=None), wanted(["den"], degrees=(20, 21)), []),
        ([], [], []),
        (calls_for(20, ["den", "den"]), wanted(["den"]), ["count"]),
        (calls_for(20, ["den", "den"]), wanted(["den"], ["hall"]), ["argument"]),
        (calls_for(20, ["den"], "cooling.set"), wanted(["den"]), ["function"]),
        (calls_for("20", ["den"]), wanted(["den"]), ["type"]),
        (call(room="den", degrees=20, eco=0), wanted(["den"]), ["type"]),
        (call(room="den"), wanted(["den"]), ["argument"]),
        (call(room="den", degrees=20, fan=2), wanted(["den"]), ["argument"]),
    ],
)
def test_match_says_what_failed_in_a_tool_call(made, expected, kinds):
    assert [fault.kind for fault in compare_calls(made, expected)[0]] == kinds


@pytest.mark.parametrize(
    ("made", "right", "wrong"),
    [
        (call(room="den", degrees=20), 3, 0),
        (call(room="den", degrees=20, eco=False), 3, 0),
        (call(room="den"), 2, 1),
        (call(room="den", degrees=20, fan=2), 3, 1),
        (call(room="hall", degrees=20), 2, 2),
        (calls_for(20, ["den"], "cooling.set"), 0, 6),
        (calls_for(20, ["den", "den"]), 3, 3),
        ([], 0, 3),
    ],
)
def test_the_function_and_each_argument_count_by_themselves(made, right, wrong):
    assert compare_calls(made, wanted(["den"]))[1:] == (right, wrong)


@pytest.mark.parametrize("native", [False, True])
def test_tool_rules_are_learned(server, run, native):
    def annotate(call):
        degrees = int(call.text.split("\n")[0].split()[-1])
        rooms = ["den", "hall"] if call.rules else ["hall"]
        if native:
            return Say("", calls=calls_for(degrees, rooms, call.body["tools"][0]["function"]["name"]))
        return Say({"calls": calls_for(degrees, rooms)})

    teach(server, annotate, "Make one call for each room.")
    options = {"val": requests(6, 100), "epochs": 1, "native_tools": native}
    learned = macgraph.learn(requests(16), out=run.path, base_url=server.url, **options)
    before, after = (learned.summary["validation"][side] for side in ("before", "after"))
    assert (before["faults"]["count"], before["score"], after["score"]) == (6, 0, 100)
    assert "made 1 call(s), should make 2" in server.of("creator")[0].prompt
    body = server.of("annotator")[0].body
    assert ("response_format" in body) != native
    assert not native or body["tools"][0]["function"]["name"] == "heating_set"
    loaded = macgraph.load(run.path, base_url=server.url)
    assert loaded.invoke({"text": "Heat to 7", "tools": [TOOL]}) == calls_for(7, ["den", "hall"])
    with pytest.raises(macgraph.InputError, match="tools"):
        loaded.invoke("Heat to 7")


def test_agents_hear_only_of_the_faults_that_tool_calls_had(server, run):
    teach(server, lambda call: Say({"calls": []}), "Make one call for each room.")
    macgraph.learn(requests(8), val=requests(2, 100), out=run.path, base_url=server.url, preset="paper", epochs=1)
    headings = [line for line in server.of("creator")[0].prompt.splitlines() if line.startswith("Wrong")]
    assert headings == ["Wrong number of calls: 8"]


def test_a_schema_with_an_optional_key_is_not_sent_as_strict():
    def is_strict(values):
        sent = Dialect().parameters(Request("annotator", [], infer_schema(values), 1), 0)
        return sent["response_format"]["json_schema"]["strict"]

    assert is_strict([{"a": [1], "b": None}, {"a": [], "b": "x"}] * 2)
    assert not is_strict([{"a": 1, "b": 2}, {"a": 1}] * 3)


def test_json_answers_are_held_to_the_shape_of_the_labelled_ones(server, run):
    def orders(count, first):
        return [{"text": str(n), "output": {"order": n, "state": "open"}} for n in range(first, first + count)]

    state = lambda call: "open" if call.rules else "new"  # noqa: E731
    teach(server, lambda call: Say({"output": {"state": state(call), "order": int(call.text)}}), "Say open, not new.")
    learned = macgraph.learn(orders(16, 0), val=orders(4, 50), out=run.path, base_url=server.url, epochs=1)
    before, after = (learned.summary["validation"][side] for side in ("before", "after"))
    assert (before["overlap"], before["exact"], after["exact"]) == (50, 0, 100)
    assert "Label: state" in server.of("creator")[0].prompt
    assert read_json(run.constitution_file)["output_schema"]["required"] == ["order", "state"]


def test_keys_that_are_data_stay_out_of_the_schema():
    assert "Zq" not in json.dumps(infer_schema([{f"Zq{n}": n} for n in range(8)]))


@pytest.mark.parametrize(
    ("answer", "overlap", "exact"), [("Twelve  KM", 100, 100), ("about twelve km.", 80, 0), ("", 0, 0), (12, 0, 0)]
)
def test_free_text_is_scored_by_its_words(answer, overlap, exact):
    task = TextTask(None, None)
    counts = task.match(Example("1", "How far?", output="twelve km"), answer).counts
    assert task.report(counts) == {"overlap": overlap, "exact": exact}


@pytest.mark.parametrize(
    ("examples", "settings", "cause"),
    [
        (tickets(10), {"no_model": True}, "--no-model is for"),
        (tickets(10), {"beta": 2}, "--beta is for"),
        (tickets(10), {"metric": "exact"}, 'is for the task "text"'),
        (tickets(10), {"metric": "f1"}, "one of accuracy"),
        (tickets(10), {"start_from": [{"pattern": "number"}]}, "Patterns mark spans"),
        (tickets(20)[::2], {}, "same label"),
        ([{"text": str(n)} for n in range(10)], {"task": "text"}, '"output"'),
    ],
)
def test_what_does_not_fit_the_task_is_refused(examples, settings, cause):
    with pytest.raises(macgraph.InputError, match=cause):
        macgraph.learn(examples, **settings)


def test_a_learned_pattern_gives_its_label_with_no_model(run):
    macgraph.learn(letters(30), out=run.path, no_model=True)
    typed = macgraph.load(run.path, typed=True)
    assert [span["label"] for span in typed.invoke(letters(1, 77)[0]["text"])] == ["people", "dates", "amounts"]
    assert "label" not in macgraph.load(run.path).invoke(letters(1, 77)[0]["text"])[0]


def test_the_model_labels_its_own_marks_and_a_missing_label_withholds_the_text(server):
    def labelling(reply):
        server.script = lambda call: Say(reply) if call.prompt.startswith('1. "') else None
        rules = {"labels": ["people", "dates"], "rules": ["Mark people and dates."]}
        return macgraph.load(rules, base_url=server.url, typed=True)

    assert labelling({"1": "people", "2": "people"}).evaluate(letters(2))["label_accuracy"] == 50
    with pytest.raises(macgraph.ModelError, match="asked for labels"):
        labelling({"1": "people"}).invoke(letters(1)[0]["text"])


def test_a_rule_for_a_class_is_shown_with_a_disguised_text_of_it(server):
    teach_labels(server)
    train = tickets(24, 1000)
    macgraph.learn(train, out="run", base_url=server.url, val=tickets(8, 100), epochs=1, kinds="prose")
    [rule] = read_json(Path("run/constitution.json"))["rules"]
    text, label = rule["example"].split(" [[")
    assert (text[:26], label) == ("I want a refund for order ", "billing]]")
    assert text not in [record["text"] for record in train]
    assert any(text in call.body["messages"][1]["content"] for call in server.of("annotator"))
