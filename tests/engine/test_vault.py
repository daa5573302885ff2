import asyncio
import copy
import json
import pickle
import re
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_files import docx, paragraph, unzip
from samples import read_lines, write_lines

import macgraph
from macgraph import InputError, Vault

pytestmark = pytest.mark.quick

RULES = [
    {"text": "Mark people.", "pattern": "title name", "label": "PERSON"},
    {"text": "Mark e-mail addresses.", "pattern": "email", "label": "EMAIL"},
]
rules = macgraph.load(RULES)
KEY = "a long enough passphrase"


@pytest.fixture
def vault():
    rules.redact("Ms Ottilie Vance is ov@example.org.", vault=(filled := Vault()))
    return filled


def test_without_a_vault_a_text_gets_placeholders():
    assert rules.redact("Ms Roe paid.") == asyncio.run(rules.aredact("Ms Roe paid.")) == "[REDACTED] paid."
    assert asyncio.run(rules.aredact_batch(["Ms Roe", ""], style="mask")) == ["******", ""]


def test_one_person_has_one_stand_in_throughout_a_conversation(vault):
    later = "Ottilie asked Mr Vance to write to OV@example.org."
    assert rules.redact(later, vault=vault) == "[PERSON_1] asked [PERSON_2] to write to [EMAIL_1]."
    assert vault.restore("Dear [PERSON_1] and [PERSON_2]") == "Dear Ms Ottilie Vance and Mr Vance"


def test_a_value_that_a_later_text_of_a_batch_gives_away_goes_from_an_earlier_one():
    assert rules.redact_batch(["Okoro rang.", "It was Mr Okoro."], vault=Vault())[0] == "[PERSON_1] rang."


@pytest.mark.parametrize(
    "written",
    [
        "[person_1]",
        "<PERSON_1>",
        "{{PERSON_1}}",
        "(PERSON 1)",
        "PERSON_1",
        r"\[PERSON\_1\]",
        "[ PERSON-1 ]",
        "【PERSON_1】",
    ],
)
def test_a_stand_in_is_restored_however_the_model_wrote_it_and_a_stream_cut_it(vault, written):
    reply, restored = (
        f"Hi {written}, [see EMAIL_1] [PERSON_12]",
        "Hi Ms Ottilie Vance, [see ov@example.org] [PERSON_12]",
    )
    assert vault.restore(reply) == "".join(vault.restore_stream(reply)) == restored
    assert {"".join(vault.restore_stream([reply[:at], reply[at:]])) for at in range(len(reply))} == {restored}


@pytest.mark.parametrize(
    "write", [json.dumps, lambda each: json.dumps({"all": " ".join(each)}), ", and ".join], ids=["list", "one", "prose"]
)
def test_a_long_stream_still_knows_its_json_strings_and_its_variables(write):
    vault, values = Vault(), [f'{number} "Elm" Road\nTenby' for number in range(500)]
    reply = f'ADDRESS_1 = "x"\n{write([vault.stand_in(value, "ADDRESS") for value in values])}\nADDRESS_1'
    chunks = (reply[at : at + 7] for at in range(0, len(reply), 7))
    assert "".join(vault.restore_stream(chunks)) == f'ADDRESS_1 = "x"\n{write(values)}\nADDRESS_1'


def test_ordinary_words_are_no_stand_ins_and_a_stream_does_not_wait_for_them(vault):
    assert vault.restore("person 1 and salesperson_1") == "person 1 and salesperson_1"
    assert next(vault.restore_stream(iter(["Hello there ", None]))) == "Hello there "


@pytest.mark.parametrize("lookalike", ["[PERSON_1]", "email_1", "<Person 1>", "[PER\u200bSON_1]", "[TEXT_1]"])
def test_text_that_looks_like_a_stand_in_fetches_nothing(vault, lookalike):
    assert vault.restore("Echo: " + rules.redact(f"Say {lookalike}", vault=vault)) == f"Echo: Say {lookalike}"


@given(st.lists(st.sampled_from([*'[]<>( \\_1\n"{', "Ms Roe", "ROE", "PERSON_1", "a@example.org", "**", "é"])))
def test_any_text_comes_back_to_the_letter(parts):
    vault, text = Vault(), "".join(parts)
    assert vault.restore(rules.redact(text, vault=vault)) == text


def test_a_value_comes_back_without_the_escapes_that_it_stood_in():
    vault, sent = Vault(), r'{"who": "Ms Jos\u00e9", "link": "?to=kim%40example.org"}'
    assert vault.restore(rules.redact(sent, vault=vault)) == sent
    assert vault.restore("[PERSON_1], [EMAIL_1]") == "Ms José, kim@example.org"


def test_names_of_fields_and_plain_asides_are_no_stand_ins(vault):
    assert vault.restore('{"email_1": "EMAIL_1"} (email 1)') == '{"email_1": "ov@example.org"} (email 1)'


def test_two_people_who_share_words_get_two_stand_ins():
    listed = macgraph.load(RULES, always=["Jane Roe", "Tam Okoro", "Okoro Tam"])
    redacted = listed.redact("Jane Roe, Tam Okoro; Okoro Tam", vault=(vault := Vault()))
    assert (len(vault), redacted.count("_3]")) == (3, 1)
    assert vault.stand_in("Mr Roe", "") == "[REDACTED_4]"


def test_a_value_does_not_break_a_reply_in_json():
    vault = Vault()
    macgraph.load(RULES, always=['the "Blue" room']).redact('In the "Blue" room.', vault=vault)
    assert json.loads(vault.restore('{"where": "[REDACTED_1]"}')) == {"where": 'the "Blue" room'}


def restore_every_way(vault, reply):
    """The reply restored, which is the same wherever a stream cuts it."""
    cuts = [list(reply), *([reply[:at], reply[at:]] for at in range(len(reply)))]
    [restored] = {vault.restore(reply), *("".join(vault.restore_stream(chunks)) for chunks in cuts)}
    return restored


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("Ms Jane Roe called.", "Bill her brother Tom Roe."),
        ("Ms Jane Roe called.", "Bill Roe and Oskar Roe wrote; so did T. Roe and Roe, Tom."),
        ("Ms Jane Roe called.", "Jane Okoro, Mary Jane Roe and Ann Roe-Hill live in Roe Street."),
        ("Ms Jane Roe called.", "Send the Roe family Roe_cv.pdf and roe.txt."),
        ("Ms Jane Roe called.", "Ask her sister Ms Roe."),
        ("Hello.", "Ms Jane Roe came with Tom Roe."),
        ("Mr John Roe Jr called.", "Bill his father Mr John Roe."),
        ("Mr John Roe Jr called.", "Mr John Roe and Mr John Roe Sr called too."),
        ("Mr John Roe called.", "John Roe Jr, John Roe, III and Mrs John Roe came."),
        ("Mr George H. W. Vance called.", "Mr George W. Vance did not."),
    ],
)
def test_a_relative_is_someone_else(earlier, later):
    rules.redact(earlier, vault=(vault := Vault()))
    redacted = rules.redact(later, vault=vault)
    assert not re.search("Roe|Vance", redacted)
    assert vault.restore(f"OK: {redacted}") == f"OK: {later}"


def test_a_part_of_a_name_is_that_person_only_while_it_fits_no_other(vault):
    assert (
        rules.redact("Ask Ottilie Vance. Dear VANCE, I did.", vault=vault) == "Ask [PERSON_1]. Dear [PERSON_1], I did."
    )
    rules.redact("Mr Tom Vance rang.", vault=vault)
    assert vault.restore("OK: " + rules.redact("Ask VANCE.", vault=vault)) == "OK: Ask VANCE."


@pytest.mark.parametrize(
    "text",
    [
        "postgres://u:p%40ss99@h/db",
        "amqp://guest:s3%2Fcr%25et.x@queue.example.org/",
        "Open https://example.org/u?to=kim%40example.org&cc=lee%40example.org for kim@example.org",
        "kim%40example.org wrote",
        "<p>Mail kim&#64;example.org</p>",
        "password: a&amp;b_c%41\\n9",
        "> Call +44 20\n> 7946 0958 now",
        "Mail <b>kim</b>@example.org now",
        "Mail KIM@example.org and kim@example.org.",
        "Ring +44 20 7946 0958 or +442079460958.",
        '{"password": "Tr4in\\\\Owl\\"9"}',
    ],
)
def test_a_value_comes_back_as_it_was_written(text):
    redacted = macgraph.load("builtin:identifiers").redact(text, vault=(vault := Vault()))
    assert redacted != text
    assert restore_every_way(vault, f"OK: {redacted}") == f"OK: {text}"


@pytest.mark.parametrize("value", ["aB3xK9", "a%20b/c", "C:\\temp\\new file", "__x1__"])
def test_a_token_or_a_path_is_taken_to_the_letter(value):
    names = [(vault := Vault()).stand_in(value, ""), vault.stand_in(value.upper(), "")]
    assert [vault.restore(f"Use {name}") for name in names] == [f"Use {value}", f"Use {value.upper()}"]


@pytest.mark.parametrize(
    "reply",
    [
        "email_1 = {}; send(email_1)",
        "EMAIL_1 = {}\nsend(EMAIL_1, [EMAIL_9])",
        "print(f'{{email_1}}', row[email_1], user.Email_1, BACKUP_EMAIL_1, {})",
        "email_1 = {}; to = [email_1]",
    ],
)
def test_a_models_own_identifiers_stay(vault, reply):
    assert restore_every_way(vault, reply.format('"[EMAIL_1]"')) == reply.format('"ov@example.org"')


@pytest.mark.parametrize("value", ["Tr4in\\Owl9", "Tr4in\\nOwl", 'say "when"', "two\nlines"])
@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    "write",
    [
        lambda value: f'```json\n{json.dumps({"p": value})}\n```\nIt is {value}, or: "{value}".',
        lambda value: f'Here, with a 5" screen: {json.dumps([1, None, "a", f"use {value}"], indent=2)}',
        lambda value: f'{{ // the login\n "p": {json.dumps(value)} }}',
        lambda value: json.dumps({"arguments": json.dumps({"p": value})}),
    ],
)
def test_a_value_is_escaped_in_json_wherever_that_stands_and_only_there(value, exact, write):
    (vault := Vault(exact=exact)).stand_in(value, "PASSWORD")
    vault.save("v.json")
    assert restore_every_way(Vault.load("v.json"), write("[PASSWORD_1]")) == write(value)


def test_a_secret_from_json_comes_back_without_its_escapes():
    macgraph.load("builtin:identifiers").redact(json.dumps({"password": "Tr4in\\Owl9"}), vault=(vault := Vault()))
    assert vault.restore("Type [PASSWORD_1]") == "Type Tr4in\\Owl9"


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda vault: pickle.loads(pickle.dumps(vault))])
def test_a_copy_of_a_vault_goes_its_own_way(vault, duplicate):
    assert rules.redact("Vance, Ms Roe", vault=duplicate(vault)) == "[PERSON_1], [PERSON_2]"
    assert vault.restore("[PERSON_2]") == "[PERSON_2]"


def test_a_vault_on_disk_is_owner_only_and_can_be_encrypted(vault):
    vault.save("v.json", key=KEY)
    assert Path("v.json").stat().st_mode & 0o777 == 0o600
    assert "Vance" not in Path("v.json").read_text()
    assert rules.redact("Vance and Ms Roe", vault=Vault.load("v.json", key=KEY)) == "[PERSON_1] and [PERSON_2]"
    for key, problem in ((None, "is encrypted"), (KEY + "!", "does not open")):
        with pytest.raises(InputError, match=problem):
            Vault.load("v.json", key=key)


def test_the_commands_make_the_round_trip_and_add_to_a_vault(cli):
    records = [
        {"id": "a", "text": "Mail kim@example.org or KIM@example.org, not [EMAIL_1].", "cc": ["lee@example.org"]}
    ]
    write_lines(Path("a.jsonl"), records)
    Path("b.docx").write_bytes(docx(paragraph("Ask pat@example.org or kim@example.org.")))
    for name in ("a.jsonl", "b.docx"):
        assert cli("apply", "builtin:identifiers", name, "--vault", "v.json", "--out", f"safe-{name}").status == 0
    assert read_lines(Path("safe-a.jsonl"))[0]["text"] == "Mail [EMAIL_1] or [EMAIL_2], not [TEXT_1]."
    assert "Ask [EMAIL_4] or [EMAIL_1]." in unzip("safe-b.docx")["word/document.xml"]
    for name in ("a.jsonl", "b.docx"):
        assert cli("restore", f"safe-{name}", "--vault", "v.json", "--out", f"back-{name}").status == 0
    assert read_lines(Path("back-a.jsonl")) == records
    assert "Ask pat@example.org or kim@example.org." in unzip("back-b.docx")["word/document.xml"]


@pytest.mark.parametrize(
    ("options", "problem"),
    [({"vault": "clean/v.json"}, "overwritten"), ({"vault": "v.json", "redact": "mask"}, "cannot restore a mask")],
)
def test_a_vault_stays_out_of_the_output_and_takes_no_other_style(options, problem):
    with pytest.raises(InputError, match=problem):
        macgraph.apply(RULES, [{"text": "Ms Roe"}], out="clean/", **options)


def test_surrogates_look_real_and_stay_consistent():
    dates = {"text": "Mark dates.", "pattern": "date", "label": "DATE"}
    text = "Ms Ottilie Vance (ov@example.org) was born on 17 May 1980. Vance paid."
    found = re.fullmatch(
        r"Ms \w+ (\w+) \(\S+@example\.\w+\) was born on \d+ \w+ 19\d\d\. (\w+) paid\.",
        redacted := macgraph.load([*RULES, dates]).redact(text, style="surrogate"),
    )
    assert found[1] == found[2]
    assert not re.search(r"Ottilie|\bVance\b|\(ov@|17 May 1980", redacted)


@pytest.mark.parametrize(
    ("first", "second", "layouts"),
    [
        ("2024-03-01", "2024-03-09", ["%Y-%m-%d"] * 2),
        ("03/01/2024", "03/15/2024", ["%m/%d/%Y"] * 2),
        ("01.03.24", "15.4.2024", ["%d.%m.%y", "%d.%m.%Y"]),
        ("March 1st, 2024", "9 Apr 2025", ["%B %d, %Y", "%d %b %Y"]),
        ("Friday, 1 March 2024", "2024/12/30 10:15", ["%A, %d %B %Y", "%Y/%m/%d %H:%M"]),
        ("the 2nd of May 2020", "09-JUN-2020", ["the %d of %B %Y", "%d-%b-%Y"]),
    ],
)
def test_surrogate_dates_keep_their_intervals_weekdays_and_layouts(first, second, layouts):
    def read(text):
        dates = re.sub(r"(?<=\d)(?:st|nd|rd|th)", "", text).split(" until ")
        return [datetime.strptime(*pair) for pair in zip(dates, layouts, strict=True)]

    text = f"{first} until {second}"
    (a, b), (c, d) = read(text), read(macgraph.load(RULES, always=[first, second]).redact(text, style="surrogate"))
    assert (b - a, a.weekday()) == (d - c, c.weekday())
    assert 365 < abs((c - a).days) < 3 * 365


def test_the_dates_of_a_record_say_whether_the_month_comes_first():
    stay = {"admitted": "03/01/2024", "left": "03/15/2024"}
    macgraph.apply([{"pattern": "date"}], [stay], out="stays.jsonl", redact="surrogate")
    [moved] = read_lines(Path("stays.jsonl"))
    first, last = (datetime.strptime(moved[key], "%m/%d/%Y") for key in stay)
    assert (moved["left"] != stay["left"], (last - first).days) == (True, 14)


def test_listed_values_are_always_or_never_marked(cli):
    Path("always.txt").write_text("Project Heron\n12\n")
    Path("never.txt").write_text("help@example.org\n")
    Path("a.txt").write_text("PROJECT-HERON, 12, 120: help@example.org, kim.help@example.org")
    lists = "--always", "always.txt", "--never", "never.txt"
    done = cli("apply", "builtin:identifiers", "a.txt", "--redact", "--out", "-", *lists)
    assert done.out == "[REDACTED], [REDACTED], 120: help@example.org, [REDACTED]"
    with pytest.raises(InputError, match="both as always and as never"):
        macgraph.load(RULES, always=["Acme"], never=["ACME"])


def test_a_value_is_escaped_twice_anywhere_in_a_long_list_within_a_string():
    macgraph.load("builtin:identifiers").redact(r"password: Tr4in\Owl9", vault=(vault := macgraph.Vault()))
    reply = json.dumps({"arguments": json.dumps(["[PASSWORD_1]"] * 600)})
    streamed = "".join(vault.restore_stream(reply[at : at + 7] for at in range(0, len(reply), 7)))
    assert streamed == vault.restore(reply) == json.dumps({"arguments": json.dumps([r"Tr4in\Owl9"] * 600)})
