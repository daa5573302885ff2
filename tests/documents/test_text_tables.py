"""Tables, SQL and JSON within a text give their values headings."""

import json
from pathlib import Path

import pytest
from made_files import docx, paragraph, row

import macgraph
from macgraph.documents.view import View
from macgraph.state.example import Cell

pytestmark = pytest.mark.quick

RULES = macgraph.load("builtin:identifiers")
TABLES = [
    "| name | ssn | password |\n|:--|--:|---|\n| Bo | | |\n| Ann \\| Poe | SSN | PASS |",
    "name | ssn | password\n--- | --- | ---\nAnn | SSN | PASS",
    "| **Name** | **SSN** | `Password` |\r\n|---|---|---|\r\n| Ann | SSN_ | `PASS` |\r\n",
    "| Field | Value |\n|---|---|\n| City | Rome |\n| Password | PASS |\n| ssn | SSN |",
    " id | ssn | password\n----+-----+------\n  1 | SSN | PASS\n(1 row)",
    "-[ RECORD 1 ]---\nname     | Ann\nssn      | SSN\npassword | PASS",
    "+----+-----+\n| ssn | password | city |\n+----+-----+\n| SSN | PASS | Rome |\n+----+-----+",
    "┏━━┳━━┓\n┃ ssn ┃ password ┃\n┡━━╇━━┩\n│ SSN │ PASS │\n└──┴──┘",
    "> | ssn | password |\n> |---|---|\n> | SSN | PASS |",
    "Here it is, at last:\n```csv\nname,ssn,password\nAnn,SSN,PASS\n```\nThanks, Bo",
    "Found, as CSV: name, ssn, password\nAnn, SSN, PASS\nThanks, Bo",
    'hire,note,ssn,password\n"Poe, Ann","two\nlines, ""quoted""",SSN,"PASS"',
    "# Staff\r\r| name | ssn | password |\r|---|---|---|\r| Ann | SSN | PASS |\r",
    "name;ssn;password\r\nAnn;SSN;PASS\r\n",
    "name\tssn\tpassword\n\tSSN\tPASS",
    "name,ssn,password\nBo,,\r\n\r\nAnn,SSN,PASS",
    " password\n----------\n PASS\n(1 row)\nssn\n12\nSSN\nThanks",
    "name|ssn|password\nAnn|SSN|PASS",
    "  name        ssn     password\n0  Ann  SSN  PASS",
    "INSERT INTO t (name, `ssn`, at, \"password\") VALUES ('O''Neil, (Ann)', SSN, now(), 'PASS');",
    f"INSERT INTO t (note, ssn, password) VALUES ('{'a, b ' * 900}'', c', SSN, 'PASS');",
    "insert into t(ssn,password,n)\nvalues (NULL, ?, 1),\n ('SSN', md5('PASS'), 2); select ('x', 'y')",
    "COPY public.t (name, ssn, password) FROM stdin;\nAnn\tSSN\tPASS\n\\.",
    'Got {"ssn": {"ok": true, "value": SSN}, "password": {"length": 11, "history": ["PASS"]}, "city": "Rome"}',
    '[{"name": "ssn", "value": "SSN"}, {"value": "PASS", "key": "password"}, {"name": "city", "value": "Rome"}]',
    "{'fields': [{'label': 'ssn', 'answer': 'SSN'}, {'Name': 'password', 'Value': 'PASS'}], 'n': \"Ann's\"}",
    '{\n  ssn: {\n    kind: "full",\n    value: "SSN"\n  },\n  password: {\n    is: "PASS"}',
    "<table><tr><th colspan=2>Name<th>ssn<th>Password<tr><td>Ann<td>Poe<td>SSN<td class='a'><p>PASS</p></table>",
    "<TR>\n<TD><b>Password</b></TD>\n<TD>\n PASS\n</TD></TR><TR><TD>ssn</TD><TD>SSN</TD></TR>",
    "<dl><dt>ssn<dd>SSN<dt>Password</dt><dd>PASS</dd></dl> Thanks",
    '{"columns": ["name", "ssn", "password"], "index": [0], "data": [["Poe, Ann", SSN, "PASS"]]}',
    '{"orders": [[null, "SSN", "PASS"]], "cols": [{"name": "a"}, {"type": "int", "name": "ssn"}, {"name": "pwd"}]}',
    '{"headers": ["ssn", "password"], "values": ["SSN", "PASS"]}',
    '[\n  ["name", "ssn", "password"],\n  ["Bo", null, ""],\n  ["Ann", "SSN", "PASS"]\n]',
    '["name", "ssn", "password"]\n["Ann", "SSN", "PASS"]',
    "Got [('born', 'ssn', 'password'), (datetime.date(1971, 5, 3), Decimal('SSN'), 'PASS')]",
    "columns=('id', 'ssn', 'password') rows=[(1, 'SSN', 'PASS'), (2, None, None)]",
    "OrderedDict([('name', \"O'Neil\"), ('ssn', SSN), ('password', 'PASS')])",
    "[{'born': datetime.date(1971, 5, 3), 'ssn': Decimal('SSN'), 'password': b'PASS'}]",
    "{'ssn': {0: 'SSN'}, 'password': {0: 'PASS'}, 'city': {0: 'Rome'}}",
    "[Row(name='Ann', ssn=SSN, password='PASS')]",
]


def fill(table, ssn, password):
    return table.replace("SSN_", ssn).replace("**SSN", "**ssn").replace("SSN", ssn).replace("PASS", password)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("in_json", [False, True])
def test_only_the_values_under_private_headings_are_marked(table, in_json):
    text = f"Before.\n\n{fill(table, '536228741', 'tulipgarden')}\n\nAfter, and so on."
    text = json.dumps({"ok": 1, "result": text.split("\n\n")[1], "more": "no"}) if in_json else text
    assert sorted(mark["text"] for mark in RULES.invoke(text)) == ["536228741", "tulipgarden"]


@pytest.mark.parametrize(
    "text",
    [
        "Hello, I forgot my password, sorry\nAnn, Bo, Cy",
        "cat a.txt | grep password | wc\nls | sort | head",
        "SELECT name, password\nFROM staff, logins",
        "from a import (\n    Secret,\n    other,\n)",
        "Password\n--------\nChoose a long one.",
        "connect(user, password,\n    host, port)",
        "f({password: settings.get('x')})",
        "Reset the password.  Then wait.\nIt is quick.  Thanks.",
        "10:01 | INFO | password | changed\n10:02 | INFO | disk | full",
        "def f(name, password):\n    return g(name, other)",
    ],
)
def test_prose_and_code_are_no_tables(text):
    assert View(text).cells == []


ROWS = [["Ann", 536228741, "tulipgarden", "Rome"], ["Bo", None, "rose garden", "Oslo"]]
HEADER = ["name", "ssn", "password", "city"]


@pytest.mark.parametrize(
    "lines",
    [
        [{"text": "Hi", "result": {"rows": ROWS, "columns": HEADER}}],
        [{"schema": {"fields": [{"name": name} for name in HEADER]}, "data": ROWS}],
        [{"columns": HEADER, "row": row} for row in ROWS],
        [{"table": [HEADER, *ROWS]}],
        [[HEADER, *ROWS]],
        [HEADER, *ROWS],
    ],
)
def test_arrays_in_records_stand_under_their_columns(tmp_path, lines):
    (file := tmp_path / "in" / ("a.jsonl" if lines[1:] else "a.json")).parent.mkdir()
    file.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    macgraph.apply(RULES, "in", out="out/", redact=True)
    written = (tmp_path / "out" / file.name).read_text()
    assert '["Ann", "[REDACTED]", "[REDACTED]", "Rome"]' in written
    assert '["Bo", null, "[REDACTED]", "Oslo"]' in written


def test_a_backslash_in_a_cell_ends_no_row():
    assert RULES.redact("name,password\nann,Xk7\\nq2Lp9\nbo,oak") == "name,password\nann,[REDACTED]\nbo,[REDACTED]"


def test_a_tools_schema_holds_no_password():
    schema = json.dumps({"properties": {"password": {"type": "string", "description": "The user's own"}}})
    assert RULES.redact(schema) == schema


def test_a_heading_in_a_text_counts_against_a_mark():
    text = "| region | revenue |\n|---|---|\n| West | 2125550187 |"
    assert RULES.redact(text) == text


@pytest.mark.parametrize(
    "piece",
    ['{"a', '{"a":', "{'a':'", ") VALUES (", "name,ssn\n", '"name,', "|\n", "a  b\n", "-", "[['", "<td>", "<td><"],
)
def test_text_that_would_stall_a_search_is_read_to_its_end(piece):
    text = piece * 10_000 + "\n\nssn,b\n536228741,c"
    assert Cell(len(text) - 11, len(text) - 2, ("ssn",)) in View(text).cells


@pytest.mark.parametrize("gap", ["\n", "\r\n", "\n\n", " \n  "])
@pytest.mark.parametrize(
    "label", ["Password", "## PASSWORD", "password", "Wi-Fi password", "**Passphrase**", "Kennwort"]
)
@pytest.mark.parametrize("value", ["maple syrup river", "Sunshine", "garden", "Secret Garden", "next big thing!"])
def test_the_line_below_a_bare_label_is_its_value(gap, label, value):
    form = f"Guest\nAnn\n\n{label}{gap}{{}}\nTown\nRome"
    assert RULES.redact(form.format(value)) == form.format("[REDACTED]")


@pytest.mark.parametrize(
    "text",
    [
        "Password\nSign in",
        "Password\nForgot it?",
        "Username\nPassword\nEmail address",
        "Password\nIt has to be long.",
        "I have lost the\npassword\nand the key",
        "Password rules\nLong ones",
    ],
)
def test_what_is_no_value_stays_below_a_bare_label(text):
    assert RULES.redact(text) == text


def test_each_paragraph_below_a_bare_label_is_its_value_but_no_column_s_name():
    lines = ("Password", "maple syrup", "Notes on it", "Password", "blue horse")
    table = f"<w:tbl>{row('Name', 'Password', 'Hired')}{row('Bo', 'oak', 'May')}</w:tbl>"
    Path("a.docx").write_bytes(docx("".join(map(paragraph, lines)) + table))
    macgraph.apply(RULES, "a.docx", out="b.txt", redact=True)
    left = "Password [REDACTED] Notes on it Password [REDACTED] Name Password Hired Bo [REDACTED] May"
    assert Path("b.txt").read_text().split() == left.split()
