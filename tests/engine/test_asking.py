import pytest
from scripted import Fail, Say

import macgraph

pytestmark = pytest.mark.quick

SMALL, LARGE = "scripted-3B", "scripted"
PEOPLE = {"text": "Mark people.", "question": "names >= 0.5", "label": "PERSON"}
DATES = {"text": "Mark dates.", "question": "figures >= 0.5"}
ILLNESSES = {"text": "Mark illnesses.", "question": "any phrase >= 0.5"}
NAMES = {"pattern": "capitalised+", "text": "Mark capitalised words.", "label": "NAME"}
TEXT = "Ms Fenn left Oslo on 3 May 2031 with gastritis."

either = pytest.mark.parametrize("model", [SMALL, LARGE])


@pytest.fixture
def load(server):
    return lambda rules, model=SMALL, **settings: macgraph.load(rules, base_url=server.url, model=model, **settings)


def asked(server):
    return [call.prompt.rpartition("\n")[2] for call in server.calls]


def marked(rules, text=TEXT):
    return [span["text"] for span in rules.invoke(text)]


@either
def test_each_mark_names_the_rule_that_said_yes(load, model):
    spans = load([PEOPLE, DATES, ILLNESSES], model).invoke(TEXT)
    assert [(span["text"], span["rule"]) for span in spans] == [
        ("Ms Fenn", "r1"),
        ("3 May 2031", "r2"),
        ("gastritis", "r3"),
    ]


def test_a_large_model_gets_one_call_for_a_passage(load, server):
    load([PEOPLE, DATES, ILLNESSES, "Never mark towns."], LARGE).invoke(TEXT)
    assert [call.kinds for call in server.calls] == [["people", "dates", "illnesses", "towns"]]


def test_a_phrase_is_asked_about_once_by_the_rules_that_could_mark_it_until_one_does(load, server):
    towns = {"text": "Mark towns.", "question": "names >= 0.5"}
    assert marked(load([PEOPLE, towns, DATES]), "so Ms Fenn paid 40. " * 2 + "Lisbon waited.") == ["Ms Fenn"] * 2
    assert sorted(asked(server)) == [
        'Is "40" one of these: dates?',
        'Is "Lisbon" one of these: people?',
        'Is "Lisbon" one of these: towns?',
        'Is "Ms Fenn" one of these: people?',
    ]


def test_what_another_kind_marks_is_not_asked_about(load, server):
    assert marked(load([NAMES, PEOPLE]), "then Fenn left.") == ["Fenn"]
    assert not server.calls


@pytest.mark.parametrize(("threshold", "found"), [(0.3, [("Fenn", 0.4)]), (0.5, [])])
def test_the_probability_of_yes_is_held_against_the_threshold(load, server, threshold, found):
    server.always("annotator", Say("No", "length", tokens={"No": 0.3, "Yes": 0.15, " yes": 0.05, "The": 0.2}))
    spans = load([PEOPLE | {"question": f"names >= {threshold}"}]).invoke("then Fenn left.")
    assert [(span["text"], span["confidence"]) for span in spans] == found


def test_a_server_that_refuses_probabilities_is_taken_at_its_word(load, server):
    server.script = lambda call: Fail(400, "logprobs is not supported") if "logprobs" in call.body else None
    assert marked(load([PEOPLE])) == ["Ms Fenn"]


@either
def test_a_reply_that_is_no_answer_is_never_a_no(load, server, model):
    server.always("annotator", Say("No idea"))
    with pytest.raises(macgraph.MacgraphError, match="no answer"):
        load([PEOPLE], model).redact(TEXT)


def test_a_model_that_begins_with_other_words_is_held_to_a_schema(load, server):
    server.script = lambda call: Say({"answer": "Yes"}) if "response_format" in call.body else Say("Well", "length")
    assert marked(load([DATES])) == ["3 May 2031"]


@either
def test_a_listed_phrase_that_is_not_in_the_text_withholds_it(load, server, model):
    server.always("annotator", Say({"phrases": ["stomach trouble"], "1": ["stomach trouble"]}))
    assert marked(load([ILLNESSES], model), "she had gastritis") == []
    with pytest.raises(macgraph.MacgraphError, match="not in the text"):
        load([ILLNESSES], model).redact("she had gastritis")


def test_where_capitals_do_not_show_names_the_model_lists_them(load, server):
    server.script = lambda call: Say(
        {"phrases": ["fenn"]} if "List:" in call.prompt else "Yes" if '"fenn"' in call.prompt else "No"
    )
    assert marked(load([PEOPLE]), "Ask fenn today.") == ["fenn"]


def test_a_listed_word_such_as_the_applicant_is_no_name(load, server):
    server.script = lambda call: Say({"phrases": ["applicant", "bill", "nhs"]} if "List:" in call.prompt else "Yes")
    assert marked(load([PEOPLE]), "The applicant told bill about the nhs.") == ["bill", "nhs"]
    of_the_applicant = {"text": "Mark any name of the applicant.", "question": "any phrase >= 0.5"}
    assert marked(load([of_the_applicant]), "We saw the applicant tell bill about the nhs.") == ["bill", "nhs"]


@either
@pytest.mark.parametrize(
    "rule", [NAMES, {"text": "Mark people and towns.", "question": "names >= 0.5"}, "Mark people and towns."]
)
def test_an_exception_in_english_overrules_a_mark_of_any_kind(load, model, rule):
    text = "we saw Ms Fenn in Oslo, and left Oslo"
    assert marked(load([rule], model), text) == ["Ms Fenn", "Oslo", "Oslo"]
    assert marked(load([rule, "Never mark towns."], model), text) == ["Ms Fenn"]


def test_an_exception_does_not_overrule_a_value_that_a_person_listed(load):
    assert marked(load([NAMES, "Never mark towns."], always=["Oslo"]), "from Oslo to Lima") == ["Oslo"]


def test_an_exception_for_one_label_is_not_asked_about_others(load, server):
    server.always("annotator", Say("Yes"))
    rules = load(
        ["builtin:identifiers", NAMES, {"text": "Never mark towns.", "question": 'marks labelled "NAME" >= 0.5'}]
    )
    assert marked(rules, "write to oda@fenn.example in Oslo") == ["oda@fenn.example"]
    assert asked(server) == ['Is "Oslo" one of these: towns?']


def test_rules_that_are_no_questions_are_listed_beside_those_that_are(load, server):
    assert marked(load([PEOPLE, "Mark illnesses."])) == ["Ms Fenn", "gastritis"]
    assert server.calls[0].rules == ["Mark illnesses."]


def test_the_applying_graph_gives_the_same_marks(server):
    given = {"constitution": [PEOPLE, DATES], "text": TEXT}
    state = macgraph.applying_graph().invoke(given, context={"base_url": server.url, "model": SMALL})
    assert [span["text"] for span in state["spans"]] == ["Ms Fenn", "3 May 2031"]


def test_a_large_models_own_edges_count_whatever_the_finders(load, server):
    server.always("annotator", Say({"1": ["Fenn"]}))
    assert marked(load([PEOPLE], LARGE)) == ["Fenn"]


@pytest.mark.parametrize(
    ("replies", "cause"), [([["gastritis"] * 9] * 3, "ran away"), ([["stomach trouble"], [], []], "and then none")]
)
def test_a_list_that_may_lack_phrases_withholds_its_text(load, server, replies, cause):
    server.script = lambda call: Say({"phrases": replies[call.number - 1]})
    with pytest.raises(macgraph.MacgraphError, match=cause):
        load([ILLNESSES]).redact("she had gastritis and colitis")


def test_with_no_example_to_retrieve_the_rules_still_run(load):
    examples = [{"text": TEXT, "spans": [{"start": 0, "end": 7}]}]
    assert marked(load([PEOPLE], shots=1, examples=examples)) == ["Ms Fenn"]


@either
def test_an_exception_spares_a_phrase_only_in_the_passage_where_it_holds(load, server, model):
    def script(call):
        if not (call.kinds or "judge's" in call.prompt):
            return None
        people, judges = (["Ms Fenn"] * (words in call.prompt) for words in ("Ms Fenn", "judge Ms Fenn"))
        return Say({"1": people, "2": judges} if model == LARGE else "Yes" if judges else "No")

    server.script = script
    text = "today judge Ms Fenn sat. " + "then nothing happened. " * 140 + "the patient, Ms Fenn, is ill."
    redacted = load([PEOPLE, "Never mark a judge's name."], model).redact(text)
    assert (redacted[:24], redacted[-20:]) == ("today judge Ms Fenn sat.", " [REDACTED], is ill.")


def test_a_phrase_that_recurs_in_another_passage_is_not_asked_about_again(load, server):
    text = "so Ms Fenn sat. " + "then Nothing happened. " * 140 + "so Ms Fenn left."
    assert marked(load([PEOPLE, "Never mark towns."]), text) == ["Ms Fenn"] * 2
    assert sum('"Ms Fenn"' in question for question in asked(server)) == 2


@pytest.mark.parametrize("text", ["In 2019 Ms Fenn (CEO) left.", "Bed 4 Ms Fenn (DOB)", "I asked Ms Fenn.she said no"])
def test_a_name_that_could_be_part_of_a_figure_is_asked_about_too(load, text):
    assert "Ms Fenn" in marked(load([PEOPLE]), text)


def test_what_a_doubted_reply_found_stays_marked(load, server):
    server.script = lambda call: Say({"1": ["Ms Fenn", "bogus zzz"] if call.number == 1 else ["Mr Roe"]})
    assert load([PEOPLE], LARGE).redact("we saw Ms Fenn and Mr Roe") == "we saw [REDACTED] and [REDACTED]"


def test_one_rules_list_does_not_vouch_for_anothers(load, server):
    server.script = lambda call: Say({"1": ["Zzyx Qq"] * (call.number == 1), "2": ["Oslo"]})
    with pytest.raises(macgraph.MacgraphError, match="and then none"):
        load([PEOPLE, "Never mark towns."], LARGE).redact(TEXT)


def test_a_name_that_looks_like_a_filler_is_marked(load, server):
    server.always("annotator", Say({"1": ["Na"]}))
    assert load([PEOPLE], LARGE).redact("We spoke to Na about it.") == "We spoke to [REDACTED] about it."


def test_an_unlikely_no_is_no_answer(load, server):
    unsure = Say("No", tokens={"No": 0.1, "The": 0.09, "Yes": 0.08})
    server.script = lambda call: Say({"answer": "Yes"}) if "response_format" in call.body else unsure
    assert marked(load([DATES])) == ["3 May 2031"]


def test_an_exception_does_not_end_the_models_own_judgement(load, server):
    server.always("annotator", Say({"phrases": ["Ms Fenn"]}))
    rules = [{"pattern": "email"}, "Never mark towns."]
    assert marked(load({"rules": rules, "combination": {"model": True, "shots": 0}})) == ["Ms Fenn"]


def test_a_prohibition_that_is_no_question_marks_nothing_and_is_warned_of(load, server, caplog):
    assert marked(load([PEOPLE, "Never mark towns. They are public."])) == ["Ms Fenn"]
    assert all(question.startswith("Is ") for question in asked(server))
    assert "rule 2 is no question" in caplog.text


def test_a_written_rules_marks_get_none_of_the_built_in_labels(server):
    rules = ["builtin:identifiers", {"text": "Mark illnesses.", "question": "any phrase >= 0.5"}]
    typed = macgraph.load(rules, base_url=server.url, model="scripted-3B", typed=True)
    assert typed.redact("kim@example.org has colitis") == "[EMAIL] has [REDACTED]"
