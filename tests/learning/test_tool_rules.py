"""Learning rules for tool calls: what the writer sees, and the training request in disguise that a rule carries."""

import itertools
import json

import pytest
from answer_samples import TOOL, calls_for, requests, teach
from samples import read_json
from scripted import Say, say_yes

import macgraph
from macgraph.labels.dataset import read_dataset
from macgraph.rules.private_values import PrivateValues
from macgraph.rules.prose.disguise import Disguiser
from macgraph.rules.prose.disguised_requests import WORD
from macgraph.tasks.tools.task import ToolTask
from macgraph.tasks.whole_text import build_mistake


def request(text, *arguments, **declared):
    properties = {**TOOL["parameters"]["properties"], **declared}
    tool = {**TOOL, "parameters": {**TOOL["parameters"], "properties": properties}}
    return {"text": text, "tools": [tool], "calls": [{"name": TOOL["name"], "arguments": own} for own in arguments]}


def invented_from(record, others=(), fault="count"):
    """The text and calls that the annotator is shown. The others make "heat", "the", "and" and "to" common."""
    common = [request(f"Heat the rooms and the flat to {n}", *[{"degrees": n}] * 5) for n in range(3)]
    examples = read_dataset([record, *others, *common], task="tools").examples
    found = Disguiser(examples, PrivateValues(examples)).example_for([build_mistake(fault, "", examples[0], "")])
    if not found:
        return None
    text, reply = ToolTask(native=False).demonstration_of(found[0])
    return text, [call["arguments"] for call in json.loads(reply)["calls"]]


def test_text_and_calls_get_the_same_stand_ins():
    text, [first, second] = invented_from(
        request(
            "Heat Okafor to 19.5 and the ballroom to 22",
            {"room": "okafor", "degrees": 19.5, "eco": True},
            {"room": "ballroom", "degrees": 22},
        )
    )
    assert text == f"Heat {first['room']} to {first['degrees']} and the {second['room']} to {second['degrees']}"
    assert not {"okafor", "19.5", "ballroom", "22"} & set(text.lower().split())
    assert (type(first["degrees"]), type(second["degrees"]), first["eco"]) == (float, int, True)


def test_a_rare_word_stays_only_if_it_describes_the_function():
    assert invented_from(request("Heat the temperature to 22", {"degrees": 22}))[0].startswith("Heat the temperature")
    assert invented_from(request("Heat the chemotherapy to 22", {"degrees": 22})) is None


@pytest.mark.parametrize("name", ["Okafor", "Kim Lee", "jane.okafor@acme.test"])
def test_a_name_that_many_requests_pass_on_is_still_replaced(name):
    first, *others = [request(f"Heat {name} to {n}", {"room": name, "degrees": n}) for n in range(20, 26)]
    text, [arguments] = invented_from(first, others)
    assert set(WORD.findall(name)).isdisjoint(WORD.findall(text))
    assert arguments["room"] in text


def test_a_word_that_may_decide_the_calls_stays():
    assert invented_from(request("Never heat the flat to 21", {"degrees": 21}))[0].startswith("Never heat")


def test_a_choice_from_the_functions_own_list_stays():
    record = request("Heat the flat to 21", {"room": "flat", "degrees": 21}, degrees={"enum": [18, 21]})
    assert invented_from(record)[1][0]["degrees"] == 21


@pytest.mark.parametrize(
    "record",
    [
        request("Heat the flat to 70", {"degrees": 21}),
        request("Heat the flat to 21", {"degrees": 1}),
        request("Heat the flat to 21", {"degrees": {"Okafor": 21}}),
        request("Heat the flat to 21", {"degrees": [[21]]}),
        request("Heat the `flat` to 21", {"degrees": 21}),
        request("Rarely heat the flat to 21", {"degrees": 21}),
        request("Heat the flat to 21 and 30", {"degrees": 21}),
        request("Heat the flat to 21", {"degrees": 21}, degrees={"type": "integer", "maximum": 21}),
        request("Heat the flat to 2024-03-12", {"room": "2024-03-12"}),
        request("Heat the flat to 11 pm", {"room": "11 pm"}),
        request("Heat the flat to 21", {"degrees": 21}, degrees={"$ref": "#/properties/eco"}),
        request("Heat the fr", {"room": "fr"}, room={"type": "string", "maxLength": 2}),
        request("Heat the attic", {"room": "attic"}, room={"type": "string", "description": "cellar or attic"}),
        request("Heat 2 rooms to 2", {"degrees": 2}, {"degrees": 2}),
        request("Heat 3 to 21", {"room": "3", "degrees": {"3": 21}}),
        request("Heat the\u2028flat to 21", {"room": "the\u2028flat", "degrees": 21}),
    ],
)
def test_calls_that_would_be_wrong_private_or_unreadable_are_no_example(record):
    assert invented_from(record) is None


def test_another_request_stands_in_only_for_a_wrong_number_of_calls():
    worked_out, copied = request("Heat the flat to 70", {"degrees": 21}), request("Heat to 18", {"degrees": 18})
    text, [arguments] = invented_from(worked_out, [copied])
    assert text == f"Heat to {arguments['degrees']}"
    assert invented_from(worked_out, [copied], "argument") is None


@pytest.mark.parametrize("native", [False, True])
def test_a_learned_rule_is_shown_with_its_example_unless_calls_are_native(server, run, native):
    def annotate(call):
        degrees, rooms = int(call.text.split("\n")[0].split()[-1]), ["hall", "den"] if call.rules else ["hall"]
        return Say("", calls=calls_for(degrees, rooms)) if native else Say({"calls": calls_for(degrees, rooms)})

    teach(server, annotate, "Make one call for each room.")
    options = {"val": requests(6, 100), "epochs": 1, "native_tools": native}
    macgraph.learn(requests(16), out=run.path, base_url=server.url, **options)
    [rule] = read_json(run.path / "constitution.json")["rules"]
    turns = [turn for call in server.of("annotator") for turn in call.body["messages"] if turn["role"] == "assistant"]
    assert ("example" in rule, bool(turns)) == (not native, not native)
    assert all(len(json.loads(turn["content"])["calls"]) == 2 for turn in turns)


def test_too_few_calls_and_too_many_are_shown_to_the_writer_apart(server, run):
    def annotate(call):
        degrees = int(call.text.split("\n")[0].split()[-1])
        return Say({"calls": calls_for(degrees, ["hall"] if degrees % 2 else ["hall", "den", "loft"])})

    teach(server, annotate, "Make one call for each room.")
    macgraph.learn(requests(16), val=requests(2, 100), out=run.path, base_url=server.url, epochs=1)
    briefings = [call.prompt for call in server.of("creator")]
    seen = {("Label: too few calls" in text, "(made 1 call" in text, "(made 3 call" in text) for text in briefings}
    assert seen == {(True, True, False), (False, False, True)}


def test_a_rule_that_mends_one_argument_passes_though_no_call_is_right_yet(server, run):
    def annotate(call):
        degrees, rules = int(call.text.split()[-1]), " ".join(call.rules)
        calls = calls_for(degrees if "degrees" in rules else 99, ["hall", "den"])
        return Say(
            {"calls": [c | {"arguments": c["arguments"] | {"eco": None if "eco" in rules else True}} for c in calls]}
        )

    def create(call):
        return Say({"rule": "Copy the degrees." if "Label: degrees" in call.prompt else "Leave eco out."})

    server.script = lambda call: {"annotator": annotate, "creator": create}.get(call.role, lambda call: None)(call)
    learned = macgraph.learn(requests(16), val=requests(4, 100), out=run.path, base_url=server.url)
    assert (len(learned.rules), learned.scores["validation"]["accuracy"]) == (2, 100)
    first = next(step["trial"] for step in run.journal.steps() if step["verdict"] == "accepted")
    assert 0 < first["before"] < first["after"] < 100
    assert {("degrees was" in call.prompt, "eco was" in call.prompt) for call in server.of("creator")} == {
        (True, False),
        (False, True),
    }


@pytest.mark.parametrize("stored", [None, "[user]\nRules:\n$rules\nText: $text"])
def test_the_functions_come_first_unless_a_stored_prompt_has_no_place_for_them(server, stored):
    teach(server, lambda call: Say({"calls": []}))
    rules = macgraph.load({"task": "tools", "rules": [], "prompt": stored}, base_url=server.url)
    rules.invoke({"text": "Heat to 7", "tools": [TOOL]})
    first, last = (server.calls[0].body["messages"][n]["content"] for n in (0, -1))
    assert f"Functions: {json.dumps([TOOL])}" in first
    assert last.endswith("Text: Heat to 7") == (stored is None)


def test_a_date_that_was_worked_out_moves_with_the_day_that_the_request_names():
    first, *others = [request(f"Heat the flat to {n} March", {"room": f"2031-03-{n}"}) for n in (14, 24, 25, 26, 27)]
    text, [arguments] = invented_from(first, others)
    assert (text, arguments) == ("Heat the flat to 17 March", {"room": "2031-03-17"})


def heat(degrees, is_eco):
    calls = calls_for(degrees, ["hall"])
    return [call | {"arguments": call["arguments"] | ({"eco": True} if is_eco else {})} for call in calls]


def invent_eco(call):
    is_eco = "cheaply" in call.text or "eco only" not in " ".join(call.rules)
    return Say({"calls": heat(int(call.text.split()[-1]), is_eco)})


def learn_eco(server, run, others=(), **settings):
    def records(first, count):
        texts = {n: f"Heat the hall {'cheaply ' * (n % 2)}to {n}" for n in range(first, first + count)}
        return [{"text": text, "tools": [TOOL], "calls": heat(n, n % 2)} for n, text in texts.items()]

    train = [*records(10, 16), *others]
    return macgraph.learn(train, val=records(100, 4), out=run.path, base_url=server.url, epochs=1, **settings)


def test_an_argument_that_is_often_left_out_gets_a_rule_in_the_draft(server, run):
    teach(server, invent_eco, "Give eco only when the text mentions saving.")
    learned = learn_eco(server, run)
    assert [call.prompt.splitlines()[-1] for call in server.of("creator")] == [
        "Begin with: Give eco only when the text mentions"
    ]
    assert (len(learned.rules), learned.scores["validation"]["accuracy"]) == (1, 100)


@pytest.mark.parametrize(("budget", "kept"), [({}, "saving"), ({"max_calls": 500}, "a hall")])
def test_a_small_writers_rule_for_an_argument_is_checked_against_the_requests(server, run, budget, kept):
    kinds = itertools.cycle(["a hall", "saving", "a number"])

    def script(call):
        if "Is it true" in call.prompt:
            return say_yes(0.1 if "saving" in call.prompt and "cheaply" not in call.prompt else 0.9)
        if call.role == "creator":
            return Say({"rule": f"Give eco only when the text mentions {next(kinds)}."})
        return invent_eco(call) if call.role == "annotator" else None

    server.script = script
    bell = {"tools": [{"name": "ring", "parameters": {"type": "object"}}], "calls": [{"name": "ring", "arguments": {}}]}
    others = [{"text": f"Ring the bell {n}", **bell} for n in range(4)]
    [rule] = learn_eco(server, run, others, model="scripted-3B", **budget).rules
    assert not any("Ring the bell" in call.prompt for call in server.calls if "Is it true" in call.prompt)
    assert rule.startswith(f"Give eco only when the text mentions {kept}.")
