"""The tasks other than spans: what they keep private, what they refuse, and how they score odd answers."""

import json
import statistics

import pytest
from answer_samples import LESSON, TOOL, calls_for, requests, teach, teach_labels, tickets
from samples import letters, read_json, write_lines
from scripted import Say

import macgraph
from macgraph.labels.dataset import read_dataset
from macgraph.learning.trials import find_fixed_errors
from macgraph.reports.doubtful_labels import find_doubtful_labels
from macgraph.reports.results import format_figures
from macgraph.rules.private_values import PrivateValues
from macgraph.state.example import Example, Passage
from macgraph.tasks.json_values import infer_schema
from macgraph.tasks.text.task import TextTask
from macgraph.tasks.tools.task import ToolTask

ROUTING = {"task": "label", "labels": ["billing", "shipping"], "rules": []}
INVOICES = [{"text": f"Bill {n}", "output": {"state": "open", "owed": {f"Roe{n}": f"DE{n}77"}}} for n in range(6)]
COMPLAINTS = [*tickets(6), {"text": "Stolen card, says Ms Quill of Fraud, ref K41", "label": "Fraud"}]
BOOKINGS = [*requests(6), {"text": "Heat it", "tools": [TOOL], "calls": calls_for(5, ["Nora's room"])}]


def test_an_answer_off_the_list_stays_out_of_the_figures():
    scores = macgraph.load(ROUTING, program=lambda text, rules: f"Sorry: {text}").evaluate(tickets(2))
    assert {confusion["taken_for"] for confusion in scores["confusions"]} == {"(not a label)"}


@pytest.mark.parametrize(
    ("records", "rule", "quoted"),
    [
        (INVOICES, "Copy codes such as DE377.", "DE377"),
        (INVOICES, "Roe2 owes nothing.", "Roe2"),
        (INVOICES, "The state is open, whatever is owed.", None),
        (COMPLAINTS, "Choose Fraud for Ms Quill.", "Quill"),
        (COMPLAINTS, "Choose Fraud for K41.", "K41"),
        (COMPLAINTS, "Choose Fraud for a stolen card.", None),
        (BOOKINGS, "Nora likes it warm.", "Nora"),
        (BOOKINGS, "Call heating.set for each room, the den too.", None),
    ],
)
def test_rare_values_are_private_in_every_task(records, rule, quoted):
    assert PrivateValues(read_dataset(records).examples).quoted_in(rule) == quoted


def test_a_key_of_few_documents_is_named_by_no_schema_or_cluster():
    values = [{"owed": [{"Roe": 1}] * 5}, {"owed": []}, {"owed": []}]
    assert "Roe" not in json.dumps(infer_schema(values))
    assert "owed" not in json.dumps(infer_schema(values, ["one document"] * 3))
    [error] = TextTask(infer_schema(values), None).match(Example("1", "x", output=values[0]), {}).errors
    assert error["group"] == "owed"


def test_references_lead_somewhere_in_the_schema_of_a_reply():
    def schema(kind):
        fields = {"to": {"$ref": "#/$defs/Place"}, "then": {"$ref": "#"}}
        return {"type": "object", "properties": fields, "$defs": {"Place": {"type": kind}}}

    def followed(root, inner, name):
        return root["$defs"][inner["properties"][name]["$ref"].removeprefix("#/$defs/")]

    tools = [{"name": kind, "description": "", "parameters": schema(kind)} for kind in ("string", "integer")]
    root = ToolTask(False).schema(Passage(0, "x", tools), True)
    arguments = [call["properties"]["arguments"] for call in root["properties"]["calls"]["items"]["anyOf"]]
    assert [followed(root, each, "to")["type"] for each in arguments] == ["string", "integer"]
    root = TextTask(schema("string"), None).schema(Passage(0, "x"), True)
    assert followed(root, root["properties"]["output"], "then") == root["properties"]["output"]


@pytest.mark.parametrize(
    ("task", "written", "reply"),
    [
        (ToolTask(False), '[{"name": "f"}]', {"calls": [{"name": "f"}]}),
        (ToolTask(False), '{"name": "f"}', {"calls": [{"name": "f"}]}),
        (TextTask({"type": "object"}, None), '{"a": 1}', {"output": {"a": 1}}),
        (TextTask(None, None), "42", {"output": "42"}),
    ],
)
def test_a_rules_example_is_shown_in_the_form_of_a_reply(task, written, reply):
    assert json.loads(task.demonstration_of(f"Do it. [[{written}]]")[1]) == reply


@pytest.mark.parametrize(
    ("answer", "wanted", "overlap"),
    [
        ([{"n": "A", "age": 2}, {"n": "B", "age": 1}], [{"n": "A", "age": 1}, {"n": "B", "age": 2}], 50),
        ([{"n": "B", "age": 2}, {"n": "A", "age": 1}], [{"n": "A", "age": 1}, {"n": "B", "age": 2}], 100),
        (42, "42", 100),
        ("42", 42, 100),
    ],
)
def test_overlap_keeps_fields_in_their_items_and_reads_numbers(answer, wanted, overlap):
    task = TextTask(None, None)
    assert task.score(task.match(Example("1", "x", output=wanted), answer).counts) == overlap


def test_an_example_that_is_wrong_in_another_way_is_not_fixed():
    task, [example] = ToolTask(False), read_dataset(requests(1)).examples
    assert not find_fixed_errors(*({"1": task.match(example, made)} for made in ([], calls_for(9, ["x", "y"]))))


def test_a_korean_name_before_its_particle_is_not_doubtful():
    records = [{"text": text, "spans": [{"start": 0, "end": 3}]} for text in ("김철수는 왔다", "Roebuck came")]
    assert [doubt.phrase for doubt in find_doubtful_labels(read_dataset(records).examples)] == ["Roe"]


def test_one_text_in_two_classes_is_doubtful():
    [doubt] = find_doubtful_labels(read_dataset([*tickets(2), tickets(1)[0] | {"label": "shipping"}]).examples)
    assert doubt.phrase == tickets(1)[0]["text"]


def test_eval_says_what_is_wrong_with_its_data(caplog):
    rules = macgraph.load({"task": "text", "rules": []}, program=lambda text, rules: "Paris")
    with pytest.raises(macgraph.InputError, match='Example 2 has no "output"'):
        rules.evaluate([{"text": "a", "output": "Paris"}, {"text": "b"}])
    records = [{"text": "a", "label": "Billing"}, {"text": "b", "label": None}]
    macgraph.load(ROUTING, program=lambda text, rules: "billing").evaluate(records)
    assert "have no class" in caplog.text
    assert 'not among those of the rules: "Billing"' in caplog.text


def test_eval_calls_a_corpus_metric_on_no_single_example():
    def spread(examples, answers):
        return statistics.stdev(float(example["label"] == "billing") for example in examples)

    assert macgraph.load(ROUTING, program=lambda text, rules: "billing", corpus_metric=spread).evaluate(tickets(2))


def test_a_record_without_tools_is_named_before_any_call(server):
    records = [*requests(9), {"id": "odd", "text": "Hello", "tools": [], "calls": []}]
    with pytest.raises(macgraph.InputError, match="record odd"):
        macgraph.learn(records, base_url=server.url)
    with pytest.raises(macgraph.InputError, match="record odd"):
        macgraph.load({"task": "tools", "rules": []}, base_url=server.url).evaluate(records)
    assert not server.calls


def test_a_list_of_rules_takes_its_task_from_the_data(cli, server, tmp_path):
    teach_labels(server)
    (tmp_path / "rules.md").write_text(f"- {LESSON}")
    data = write_lines(tmp_path / "t.jsonl", tickets(2))
    assert json.loads(cli("eval", "rules.md", data, "--base-url", server.url, "--json").out)["accuracy"] == 100


def test_set_takes_json_for_labels_and_a_schema(cli, tmp_path):
    learn = ["learn", write_lines(tmp_path / "t.jsonl", tickets(10)), "--out", "run", "--dry-run", "--set"]
    assert cli(*learn, 'labels=["sales"]').status == 0
    assert cli(*learn, 'output_schema={"type": "string"}', "--task", "text").status == 0
    assert [cli(*learn, f"output_schema={bad}", "--task", "text").status for bad in ("{", "5")] == [2, 2]


def test_a_description_stands_in_for_the_rules_of_spans(learn_prose, server, run):
    teach(server, lambda call: Say({"phrases": []}))
    learn_prose(letters(4), describe="Find $ sums", write_prose=False).invoke("A new text")
    assert server.calls[-1].text == "A new text"
    assert all(call.rules == ["Find $ sums."] for call in server.calls)


def test_a_past_version_is_typed_and_its_patterns_go_with_no_program(run):
    macgraph.learn(letters(12), out=run.path, no_model=True)
    version = f"{run.path}@v{read_json(run.summary_file)['version']}"
    assert macgraph.load(version, typed=True).evaluate(letters(2))["label_accuracy"] == 100
    with pytest.raises(macgraph.InputError, match="Patterns mark spans"):
        macgraph.fork(run.path, out="forked", no_model=False, program=lambda text, rules: [])


def test_a_metrics_name_does_not_head_the_figure_by_offsets():
    def f2(example, answer):
        return 1

    scores = macgraph.load([{"pattern": "number"}], metric=f2, program=lambda text, rules: []).evaluate(letters(1))
    assert "F1 over mentions" in format_figures(scores)
