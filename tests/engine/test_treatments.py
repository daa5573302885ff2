import json
import re
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from samples import letters, read_json, read_lines

import macgraph
from macgraph.web.service import build_service

pytestmark = pytest.mark.quick

CARD = "4111 1111 1111 1111"
TEXT = f"Card {CARD}, mail kim@example.org, phone +44 20 7946 0958."
DATES = [{"pattern": "date", "label": "DATE"}]


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("MACGRAPH_PSEUDONYM_KEY", "a key for these tests alone")


def treat(phrase, style, text="{}", **settings):
    rules = macgraph.load("builtin:identifiers", always=[phrase], **settings)
    before, after = text.split("{}")
    return rules.redact(text.format(phrase), style=style).removeprefix(before).removesuffix(after)


def with_treatments(**treatments):
    macgraph.load("builtin:identifiers").save("rules.json")
    Path("rules.json").write_text(json.dumps(read_json(Path("rules.json")) | {"treatments": treatments}))
    return "rules.json"


def test_each_label_has_its_own_treatment():
    redacted = macgraph.load("builtin:identifiers").redact(TEXT, style={"card": "last4", "EMAIL": "pseudonym"})
    assert re.fullmatch(r"Card \*{4} \*{4} \*{4} 1111, mail \[REDACTED-\w{12}\], phone \[REDACTED\]\.", redacted)


@pytest.mark.parametrize(
    ("style", "redacted"),
    [
        (None, "Card **** **** **** 1111, mail , phone [REDACTED]."),
        ({"EMAIL": "placeholder"}, "Card **** **** **** 1111, mail [REDACTED], phone [REDACTED]."),
        ("placeholder", "Card [REDACTED], mail [REDACTED], phone [REDACTED]."),
        ({"*": "drop", "EMAIL": "placeholder"}, "Card , mail [REDACTED], phone ."),
    ],
)
def test_a_call_comes_before_the_constitution(style, redacted):
    assert macgraph.load(with_treatments(CARD="last4", EMAIL="drop")).redact(TEXT, style=style) == redacted


def test_every_door_uses_the_constitutions_treatments(cli):
    file, wanted = with_treatments(CARD="last4"), "Card **** **** **** 1111"
    Path("card.txt").write_text(f"Card {CARD}")
    service = TestClient(build_service(macgraph.load(file), "127.0.0.1", None, 9999), base_url="http://localhost")
    assert cli("apply", file, "card.txt", "--out", "-", "--redact").out.strip() == wanted
    assert service.post("/redact", json={"text": f"Card {CARD}"}).json() == {"text": wanted}
    assert macgraph.load([file, {"pattern": "date"}]).redact(f"Card {CARD}") == wanted
    assert macgraph.load(file).redact(f"Card {CARD}", vault=macgraph.Vault()) == "Card [CARD_1]"


def test_the_command_takes_a_treatment_for_each_label(cli):
    Path("card.txt").write_text(TEXT)
    flags = ["--redact-with", "CARD=last4", "--redact-with", "drop"]
    result = cli("apply", "builtin:identifiers", "card.txt", "--out", "-", *flags)
    assert result.out.strip() == "Card **** **** **** 1111, mail , phone ."


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"style": {"CRAD": "last4"}}, 'label "CRAD"'),
        ({"style": {"CARD": "last5"}}, '"last5" is not a way'),
        ({"style": {"CARD": "last4"}, "vault": macgraph.Vault()}, "cannot restore a last4"),
    ],
)
def test_a_treatment_that_cannot_be_given_is_refused(options, cause):
    with pytest.raises(macgraph.InputError, match=cause):
        macgraph.load("builtin:identifiers").redact(TEXT, **options)


def test_a_sign_off_shows_and_covers_the_treatments(run):
    asked = []
    options = {"kinds": "pattern", "out": run.path, "treatments": {"*": "year"}}
    macgraph.learn(
        letters(8), reviewer=lambda question: asked.append(question) or {"decision": "approve", "by": "law"}, **options
    )
    assert asked[-1]["treatments"] == ["All else still shows its year."]
    stored = read_json(run.constitution_file)
    assert (stored["treatments"], stored["signed_off_by"]) == ({"*": "year"}, "law")
    assert macgraph.load(stored | {"treatments": {"*": "last4"}}).engine.stored.signed_off_by is None
    macgraph.learn(letters(8), start_from=run.path, kinds="pattern", out="later")
    assert read_json(Path("later/constitution.json"))["treatments"] == {"*": "year"}


@pytest.mark.parametrize(
    ("phrase", "style", "left"),
    [
        ("536-22-8741", "last4", "***-**-8741"),
        ("8741", "last4", "[REDACTED]"),
        ("3 May 2020", "year", "2020"),
        ("2020-05-03T10:15", "year", "2020"),
        ("3 de mayo de 2020", "year", "2020"),
        ("03/04/05", "year", "[REDACTED]"),
        ("3 May 1921", "year", f"{date.today().year - 90} or earlier"),
        ("aged 93", "90+", "aged 90+"),
        ("104-year-old", "90+", "90+-year-old"),
        ("aged 89", "90+", "aged 89"),
        ("95 days old", "90+", "95 days old"),
        ("ninety-three", "90+", "[REDACTED]"),
        ("Roe 45", "90+", "[REDACTED]"),
        ("20 7946 1958", "year", "[REDACTED]"),
        ("1984", "year", "[REDACTED]"),
        ("042", "90+", "[REDACTED]"),
        ("next spring", "shift", "[REDACTED]"),
        ("3 to 5 May 2020", "shift", "[REDACTED]"),
        ("31 February 2020", "shift", "[REDACTED]"),
    ],
)
def test_a_treatment_leaves_only_the_part_that_it_can_read(phrase, style, left):
    assert treat(phrase, style) == left


@pytest.fixture
def shift():
    return datetime.fromisoformat(treat("2020-05-03", "shift")) - datetime(2020, 5, 3)


MONTHS = {
    "en": "January February March April May June July August September October November December",
    "de": "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
    "fr": "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "es": "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "short": "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC",
}


@pytest.mark.parametrize(
    ("text", "layout", "months"),
    [
        ("on {} and", "{day} {month} {year}", "en"),
        ("am {} und", "{day}. {month} {year}", "de"),
        ("le {} et", "{day} {month} {year}", "fr"),
        ("el {} y", "{day} de {month} de {year}", "es"),
        ("on {} and", "{day}-{month}-{year}", "short"),
    ],
)
def test_a_shifted_date_keeps_its_spelling(shift, text, layout, months):
    def write(day):
        return layout.format(day=day.day, month=MONTHS[months].split()[day.month - 1], year=day.year)

    days = [date(2020, month, 14) for month in range(1, 13)]
    assert [treat(write(day), "shift", text) for day in days] == [write(day + shift) for day in days]


@pytest.mark.parametrize(
    ("text", "settings", "layout"),
    [
        ("from 03/01/2024 to 03/05/2024", {}, "%m/%d/%Y"),
        ("from 01/03/2024 to 05/03/2024", {}, "%d/%m/%Y"),
        ("from 03/01/2024 to 03/05/2024", {"date_order": "dmy"}, "%d/%m/%Y"),
        ("from 03/01/2024 to 03/05/2024, seen 9 May 2024", {}, "%d/%m/%Y"),
        ("from 01/03/2024 to 05/03/2024, seen 05/19/2024", {}, "%m/%d/%Y"),
    ],
)
def test_dates_in_figures_are_read_in_the_order_that_the_text_shows(shift, text, settings, layout):
    def read(written):
        return [datetime.strptime(each, layout) for each in re.findall(r"\d+/\d+/\d+", written)]

    assert read(macgraph.load(DATES, **settings).redact(text, style="shift")) == [day + shift for day in read(text)]


def test_each_person_has_one_shift_throughout_their_records():
    visits = [("P1", "2024-03-01"), ("P2", "2024-03-01"), ("p1", "2024-03-11"), ("", "2024-03-11")]
    records = [{"patient": person, "text": f"seen {day}"} for person, day in visits]
    result = macgraph.apply(DATES, records, out="out.jsonl", redact="shift", person_field="patient")
    first, other, later = (date.fromisoformat(record["text"][5:]) for record in read_lines(Path("out.jsonl")))
    assert later - first == timedelta(days=10)
    assert other != first
    assert ['nothing under "patient"' in each["cause"] for each in result["withheld"]] == [True]
    assert macgraph.load(DATES).redact("seen 2024-03-01", style="shift", person="P1") == f"seen {first}"


def test_a_dropped_value_leaves_no_key_or_file_without_a_name():
    Path("in").mkdir()
    Path("in/kim@example.org.json").write_text(json.dumps({"kim@example.org": "to kim@example.org."}))
    macgraph.apply("builtin:identifiers", "in", out="out/", redact="drop")
    assert read_json(Path("out/[REDACTED].json")) == {"[REDACTED]": "to ."}


def test_a_surrogate_keeps_the_sex_of_a_name_and_the_size_of_an_age():
    from faker.providers.person.en_US import Provider as People

    for name, like in (("Mr John Abel", People.first_names_male), ("Ms Mary Abel", People.first_names_female)):
        title, given, _ = treat(name, "surrogate").split()
        assert (title, given in like, given in name) == (name[:2], True, False)
    assert treat("age 93", "surrogate") == "age 90+"
    assert 0 < abs(int(treat("age 41", "surrogate")[4:]) - 41) <= 3


def test_a_bare_number_is_an_age_or_a_year_under_such_a_label_and_a_secret_never_shows():
    rules = macgraph.load(["builtin:identifiers", {"pattern": '"aged" [number]', "label": "AGE"}])
    assert rules.redact("aged 93, PIN: 1984", style="90+") == "aged 90+, PIN: [REDACTED]"
    assert rules.redact("password: Summer2019!x", style="last4") == "password: [REDACTED]"


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_labels_on_a_phrase_the_one_that_hides_it_counts(order):
    rules = macgraph.load([*DATES, {"pattern": '"born" [date]', "label": "DOB"}][::order])
    redacted = rules.redact("born 3 May 1970, seen 4 May 2020", style={"DATE": "year", "DOB": "mask"})
    assert redacted == "born **********, seen 2020"


@pytest.mark.parametrize("text", ["Seen {}-5, 2020", "on 2 and {}"])
def test_a_part_of_a_range_does_not_look_as_if_the_range_had_moved(text):
    assert treat("May 3", "shift", text) == "[REDACTED]"


@pytest.mark.parametrize(
    ("text", "phrase", "months"),
    [
        ("{}. I am well at 9 am", "1 April 2020", "en"),
        ("Date de naissance : {}", "3 mai 2020", "fr"),
        ("Geburtsdatum: {}", "3. April 2020", "de"),
        ("Date: Sun, {} 10:00:00 +0000", "3 May 2020", "short"),
    ],
)
def test_a_month_that_several_languages_share_stays_in_its_own(text, phrase, months):
    assert treat(phrase, "shift", text).split()[-2].lower() in MONTHS[months].lower().split()


def test_the_dates_of_a_column_are_all_read_in_one_order(shift):
    rules = macgraph.load(DATES)
    _, moved = rules.redact_batch(["03/15/2024", "04/02/2024"], style="shift")
    assert moved == f"{date(2024, 4, 2) + shift:%m/%d/%Y}"
    with pytest.raises(macgraph.InputError, match="--date-order"):
        rules.redact_batch(["04/02/2024", "03/15/2024"], style="shift")


def test_a_person_is_the_outermost_value_of_the_field_and_only_one():
    records = [{"pid": 7}, {"doctor": {"pid": 9}, "pid": 7.0}, {"visits": [{"pid": 1}, {"pid": 2}]}]
    records = [record | {"seen": "2020-05-03"} for record in records]
    result = macgraph.apply(DATES, records, out="out.jsonl", redact="shift", person_field="pid")
    first, second = read_lines(Path("out.jsonl"))
    assert first["seen"] == second["seen"] != "2020-05-03"
    assert ["several people" in each["cause"] for each in result["withheld"]] == [True]


def test_a_dropped_token_keeps_its_column():
    text = "Write O\nto O\nkim@example.org B-MAIL\nnow O\n"
    assert macgraph.load("builtin:identifiers").redact(text, style="drop") == text.replace(
        "kim@example.org", "[REDACTED]"
    )
