"""Standard identifiers. The numbers are invented, or are their issuers' own samples."""

import re

import phonenumbers
import pytest
from phonenumbers import PhoneNumberFormat

import macgraph
from macgraph.state.rules import parse_example

SECRET = "a1B2" * 9
# Double brackets stand around all that is to be found.
SAMPLES = {
    "email": [
        "<[[o'hara+x@mail.example.co.uk]]>, [[zoë@bücher.example]]. 见[[ida@163.com]]好",
        "https://x.example/?a=[[ida@example.org]]&b=[[tor%40example.org]]",
        "[[root@web-1]], lodash@4.17.21, at @ida, 5@10, logo@2x.png",
    ],
    "phone": [
        "[[+44 (0)20 7946 0958]], [[0044 20 7946 0958]], [[(+33) 1 23 45 67 89]], [[+14155550123]]",
        "[[07700 900583]], [[(020) 7946 0958]], [[030/12345678]], [[01.23.45.67.89]], [[612 34 56 78]]",
        "[[(212) 555-0144 ext. 12]], [[1-800-555-0199]], [[555-010-1234]] [[555-010-5678]]; [[2125550144]]",
        "Tel.[[5550149]], call me on [[555 0149]], 电话[[13800138000]]",
        "Jane,[[202-555-0143]],42\nBob,[[+44 7911 123456]],37\nWork # [[202-555-0145]], Suite 200 [[202 555 0143]]",
        "Phone [[020 7946 0958]] [[07911 123456]]; [[2125550144]].0",
        '"phoneNumber":"[[555-0124]]", Phone 1: [[9123 4567]], phone_home=[[91234561]], Phone (work): [[91234562]]',
        "order #2125550144, 612 345 678,90; call 0900-1700 or 09.00-17.00, 01.02.24 10.30, 10:15:02 1700000000",
        "room 12 [[020 7946 0958]] on 03.05.2001",
        "Phone: [[020 7946 0958]] 25 ℃, call [[2125550187]] 25 °C",
        "2001-05-03 12:30, 01/02/2003, 1990-1995, 12345/06, 1 234 567, $2125550144, 3.14159265358, 1700000000",
        "[[+52 1 55 4123 8765]], [[011 971 50 123 4567]], [[+61.412.345.678]], [[44 121 234 5678]], [[+1.4155552671]]",
        "Phones: [[5550149]], [[5550150]] and [[5550151]]. Sales: [[020 7946 0958]]. To order [[2125550144]]",
        "Revenue was 2125550187, 2125550188; order no. 2125550189; user_id=2125550190; Boston, MA 02134-1234",
        "Sodium 612 345 678 mmol/L; +44.2071; +1 234 567 890; invoice [[212-555-0187]]",
        "Item: [[07700900583]], the total [[01 23 45 67 89]], [[001-155-501-0144x12]]; invoice 0002125550",
        "My number for the order is [[2125550187]]",
        "AC-2125550144, 4111 1111 1111 1112, 192.168.100.200, +1234567.89",
    ],
    "card": [
        "[[4111 1111 1111 1111]] 12/26, [[5555-5555-5555-4444]], [[3782 822463 10005]], no.[[4012888888881881]]",
        "JCB [[180012345678905]], my card [[501812345673]], order 601112345678",
        "2 [[4111 1111\n1111 1111]], [[4111111111111111]].0",
        "[[9792 0200 0000 0001]], [[8600123456789012]], [[1354 12345 678911]], card no. [[4539 1207 5581 6240]]",
        "Charge the balance to [[4111111111111111]]. The card for the order is [[4012888888881881]]",
        "[[4111111111111111]] EUR 20.00, [[5555 5555 5555 4444]] USD",
        "order [[4012888888881881]], total [[5555555555554444]], id=[[378282246310005]], [[4111111111111111]] kg",
        "trace=4890512998109665840, Tracking number: 4111111111111111",
        "4111 1111 1111 1112, 0.4111111111111111, 94111111111111111",
    ],
    "iban": [
        "[[GB82 WEST 1234 5698 7654 32]] AND [[de89370400440532013000]], IBAN:[[NO93 8601 1117 947]] paid",
        "GB83 WEST 1234 5698 7654 32",
        "IBAN: [[GB83 WEST 1234 5698 7654 32]] BIC X. My iban is [[de00370400440532013000]] too",
        "name,iban,ref\nAnn,[[FR00 2004 1010 0505 0001 3M02 606]],AB12345678901234",
    ],
    "ip-address": [
        "[[203.0.113.9]]:8080, [[10.0.0.1]]/24. ([[2001:db8::1]]), host:[[fe80::1ff:fe23:4567:890a]].",
        "[[::ffff:192.0.2.1]]",
        "999.1.1.1, version 1.2.3.4, 1.2.3.4.5, Chrome/120.0.0.0, 12:30:45, std::vector, a[1::2], 00:1a:2b:3c:4d:5e",
    ],
    "national-id": [
        "[[536-90-4399]], SSN: [[536904399]], [[AB 12 34 56 C]], NHS no [[943 476 5919]], [[130 692 544]]",
        "[[12345678Z]], [[X1234567L]], [[RSSMRA85T10A562S]], [[390.533.447-05]], [[44051401359]], [[131052-308T]]",
        "[[2 95 10 99 126 111 93]], [[11010519491231002X]], passport no. [[P1234567]]",
        "customerSSN=[[536904398]] SocialSecurityNumber:[[536904397]] taxId [[536904396]] PassportNumber [[X1234567]]",
        "[[230701B123P]], [[253072B07300470]], [[85 07 30 033 28]], [[151086 95088]], [[710319/2745]], [[6433435FW]]",
        "[[34201-0891231-8]], [[770305-02-1234]], [[rssmra85t10a562s]], [[ABCPE1234F]], [[BOXW310820HNERXN09]]",
        "SSNs: [[536228741]], [[536228742]]; passports:\n- [[X1234567]]\n- [[Y7654321]]",
        "SSN of the tenant: [[536228743]]",
        "> my social security\r\n> number is [[536228744]], and my passport \n> number [[X1234567]]",
        'ssn,total\n"[[536,228,745]]","536,228,746"\n',
        "Passport number: ________ [[401552987]]\nSSN . . . . . . [[536228747]]",
        "12,345,[[536-90-4399]]",
        "Glucose 130 692 544, barcode 44051401359, passport 03.05.2031",
        "order [[44051401359]], total [[295109912611193]], item [[130 692 544]], BSN [[536228748]], TIN [[536228749]]",
        "000-12-3456, 12345678A, 536904399, passport 2019",
    ],
    "secret": [
        f"[[sk-{SECRET}]] [[ghp_{SECRET}]] [[AKIA{'A1' * 8}]] Bearer [[{SECRET}]].",
        f'{{"apiKey": "[[plain-words-here]]"}} ?token=[[{SECRET}]]&page=2 my key is [[{SECRET}]]',
        f"[[eyJ{SECRET}.{SECRET}.{SECRET}]]",
        f"[[-----BEGIN RSA {'PRIVATE'} KEY-----\n{SECRET}\n-----END RSA PRIVATE KEY-----]] ok",
        "SECRET_KEY=[[django-insecure-abcdefghijk]]\nAuthorization: Basic [[dXNlcjpwYXNz]]",
        f"SECRET_KEY_BASE=[[abcdefghijkl]]\nAPI_KEY_2=[[{SECRET}]]\nCI_TOKEN=[[lettersonly]]\nSORT_KEY=customer_name",
        '"Jwt__Token" = "[[BlueHeronQuartzy]]"; const apiKey: string = `[[plainwords]]`; --api-key [[plainwords]]',
        "client_secret: >-\n  [[abcdefgh\n  ijklmnop]]\nregion: west\nAPI keys: [[abcd1234ef]], [[efgh5678ij]]",
        f'AccountName=x;AccountKey=[[{SECRET}==]];Suffix=y <add key="ApiKey" value="[[plainwords]]"/>',
        f"JSESSIONID=[[{SECRET}]]; PHPSESSID=[[a{SECRET}]]; oauth: [[b{SECRET}]]; Primary key: [[c{SECRET}]]",
        f"forgot_password_token=[[{SECRET}]], wrong API key: [[883370186611]], has_token: never, cache_key=a1b2c3d4",
        'token = "[[BlueHeronQuartzy]]"; token: authentication',
        'api_key = os.environ["API_KEY"]; API_KEY=${API_KEY} api_key="your-api-key" token_url: https://x.example/v1',
        "secretName: tls-cert-2\ntoken_expires=2026-01-01T10:00:00Z max_tokens=12345678 key = rows[index2]",
        "The key is under the mat; key: customer_name, tokens: 4096, a risk-assessment-of-the-year",
    ],
    "password": [
        'password: [[hunter2!]] DB_PASSWORD=[[s3cret]]&x=1 "pwd": "[[two words]]", PIN is [[4821]].',
        "My password is [[swordfish]]. Changed the password to [[Tr0ub4dor]], postgres://me:[[pw1]]@db/x",
        "user bob password [[123456]], PIN [[4821]], CVV [[737]], wifi password [[2024Summer]]",
        "password: [[correct horse battery staple]]\nPassword 2: [[x9]]",
        '{"userPin":"[[4321]]","passwords":["[[def456xy]]"],"password":"[[!@#$%^&*]]"}',
        '{"password":{"old":"[[sun1]]","new":"[[moon2]]"}} {"name":"password","value":"[[Hunter22]]"}',
        '<input name="password" value="[[Hunter33]]"> <dbPassword>[[x1]]</dbPassword>',
        '{"password": {"min_length": 8}} <input type="password"> <p>hi</p> <b>Password</b> PWD=/home/x, pass: 12',
        "password: |\n  [[Tr4in yard]]\nuser: svc\nenv:\n  - name: DB_PASSWORD\n    value: [[tulip]]",
        "[db]\npassword = '''[[tulip]]'''\nsmtp.password_prod = [[Tr4inYard]]\nDB_PASS=[[tulip]]\nPGPASSWORD=[[tulip]]",
        '<password type="plain">[[tulip]]</password>',
        "Server=db;User Id=sa;Password=[[two words]];Encrypt=true jdbc:oracle:thin:scott/[[tiger]]@db:1521",
        'password: Optional[str] = "[[tulip]]"; var password string = "[[rose]]"; conf["password"] = b"[[iris]]"',
        '''define('DB_PASSWORD', '[[tulip]]'); user.setPassword("[[rose]]"); password == "[[iris]]"''',
        'password = os.getenv("X", "[[tulip]]")\nconst password = process.env.X || "[[rose]]"',
        "CREATE USER a IDENTIFIED BY '[[tulip]]'; ALTER ROLE b PASSWORD '[[rose]]'; identified by name",
        "curl -s \\\n  -u 'ida:[[tulip]]' x.example\nmysql -u root -p[[rose]] db\nsshpass -p '[[an iris]]' ssh -p 22 x",
        "tool --password [[tulip]] -v\ndocker login -u ida -p [[rose]]\nredis-cli -h x -a [[iris]]",
        "mysql -u root -p db\nmkdir -p a/b\ndocker run -u 1000:1000 -p 80:80 mongo",
        "curl -u ida:$PASS --password-stdin x",
        "The password has been reset to [[Tr0ub4dor&3]]. Password changed from [[sun123]] to [[moon456]].",
        "Passwords: [[sun123]], [[moon456]] and [[star789]]. PINs: [[1234]], [[5678]]",
        "Password for the VPN: [[tulip]]",
        "> my password is \r\n> [[Tr0ub4dor]] and the wifi password\nis [[swordfish]]. Your PIN is\n[[4821]].",
        "Password\n[[heronwood]]\nPIN\n\n[[739104]]\nPassword\t[[Hunter22]]",
        "Password ........ [[heronwood]]\nPassword: ______ [[Hunter22]]\nPassword ...... 12\npassword: [[an iris]]  \n",
        "Password\nSubmit\n\ninvalid password\nuser123\n- password\n- address1\nPassword\n(optional)",
        "password: [[$2b$12$abcdefghijk]]\npassword: [[Summer(2024)x]]\npassword=[[$ecret99]]",
        """password: [[$secret]]\npassword: [[a"}b7Kq]]\npassword = $pass;\npassword: $db_pass\n{"a":"pw: [[x9]]"}""",
        "password=[[k7&4Zx=tulip]]&page=2",
        "Password:\n\n  [[#tu=lip]]",
        "Password:\n[[pass.secret]]\n\nPassword:\n[[Zq(x)]]\n\nPassword:\n[[{BSDVSZ]]\n\nPassword:\n[[/letmein]]",
        """password: [[E["E8S'i]]\npassword: [[$(05Z*t]]\npassword=[[$Monkey]]\nForgot pass: [[1XguY8]]\nPWD=/root""",
        "echo 'ida:[[a tulip]]' | sudo chpasswd\necho ida:[[rose]]|chpasswd -e\nchpasswd <<< \"ida:[[iris]]\"",
        "chpasswd <<EOF\nida:[[tulip]]\nbo:[[iris]]\nEOF\necho [[rose]] | sudo -S ls\necho ida:$PASS | chpasswd",
        r"net use Z: \\nas\team [[tulip]] /user:CORP\ida & NET USE \\srv\c$ /user:CORP\nina [[rose]] /persistent:no",
        "net user ida [[tulip]] /add\nnet use Z: /delete\nnet use Y: //srv/x * /user:ida\necho done, net user ida /add",
        "ENV DB_PASSWORD [[tulip]]\nmachine x login ida password [[rose]]\nPassword (temporary): [[iris]]",
        """<entry key="password">[[tulip]]</entry> get(url, auth=("ida", "[[rose]]")) <input name="password"><p>hi""",
        "password = config.get('x')\nself.password = password\nlogin(password=args.password)\ndef f(password: str):",
        "password: ${DB_PASSWORD}\npassword: '{{ vault }}'\nPASSWORD=\nUSER=ida\npassword: <password>\npassword=''",
        'if password:\n    headers["x"] = f(password)',
        "password:\n  min_length: 8\nPASSWORD_FILE=/run/db1\npassword = getpass('Password: ')\npasswords are weak",
        "Forgot password: click here. Password: must have 8 signs. A password reset link, the --password option",
        "My password is wrong, the password was changed, reset the password. Pass it on. password: null, pin it",
    ],
    "date": [
        "[[3 May 2001]], [[May 3, 1971]], [[Friday the 3rd of March]], [[Sept. 2001]], [[11-13 June 1994]]",
        "[[May 3-5, 2020]], [[May 3–5]], [[3 maggio 2001]], [[3 mei 2001]], [[3 de março de 2001]]",
        "[[2001-05-03]]T10:00, [[03/05/01]], [[3.5.2001]], [[03-MAY-2001]], [[3 de mayo de 2001]], [[2001年5月3日]]",
        "3 may go, 1.2.3, 45/45/2001, Article 6",
    ],
    "time": ["[[9:30]], [[6 p.m.]], [[11.45am]], [[7 o'clock]]", "11.45, 3 amps"],
    "age": [
        "Age: [[94]], age of [[95]], [[93]] yrs old, [[93]] y.o., [[92]] y/o, [[96]]yo, a [[93]]-year-old",
        "[[ninety-two]] years old, aged [[sixteen]]",
        "page 4, 93 years ago, 5 young men, average 93",
    ],
    "money": ["[[$1,200.50]], [[EUR 5 000]], [[40€]], [[3 million euros]], [[£2m]]", "40 chairs, ISO 9001"],
}


@pytest.mark.parametrize(("kind", "sample"), [(kind, sample) for kind in SAMPLES for sample in SAMPLES[kind]])
def test_what_each_kind_finds(kind, sample):
    text, expected = parse_example(sample)[0], re.findall(r"\[\[(.+?)\]\]", sample, re.DOTALL)
    assert [span["text"] for span in macgraph.load([{"pattern": kind}]).invoke(text)] == expected


def test_a_phone_number_of_every_country_is_found():
    numbers = filter(None, map(phonenumbers.example_number, sorted(phonenumbers.SUPPORTED_REGIONS)))
    written = [phonenumbers.format_number(number, PhoneNumberFormat.INTERNATIONAL) for number in numbers]
    found = macgraph.load("builtin:identifiers").batch([f"It is {number}." for number in written])
    assert len(written) > 200
    assert [
        number for number, spans in zip(written, found, strict=True) if [s["text"] for s in spans] != [number]
    ] == []


@pytest.mark.parametrize(
    ("patterns", "text", "found"),
    [
        (['"born" "on" [date]'], "born on 3 May 2001, wed on 4 May 2021", ["3 May 2001"]),
        (["name [phone]"], "Ida van Voss 020 7946 0958; or 020 7946 0959", ["020 7946 0958"]),
        (["card", "except number"], "4012888888881881", ["4012888888881881"]),
        (["card", 'except "test" [card]'], "test 4012888888881881", []),
        (["email", 'except "help@example.org"'], "help@example.org a@example.org", ["a@example.org"]),
    ],
)
def test_identifiers_are_parts_of_the_language(patterns, text, found):
    assert [span["text"] for span in macgraph.load([{"pattern": p} for p in patterns]).invoke(text)] == found


def test_a_number_from_a_county_that_stdnum_does_not_know_is_no_error():
    numbers = [f"11999919491231002{check}" for check in "0123456789X"]
    assert sum(map(len, macgraph.load([{"pattern": "national-id"}]).batch(numbers))) <= 1


def test_a_built_in_rule_is_known_by_its_former_sentence():
    text = "Mark payment card numbers: 13 to 19 digits with a right check digit."
    rules = macgraph.load([{"text": text, "pattern": "card"}])
    assert rules.redact("4012888888881881", vault=macgraph.Vault()) == "[CARD_1]"


def test_no_identifier_is_made_of_two_documents():
    assert macgraph.load("builtin:identifiers").batch(["password:", "hunter2 SSN", "536904399"]) == [[], [], []]


def test_the_built_in_rules_need_no_labels_or_model(cli, tmp_path):
    (tmp_path / "in.csv").write_text("user,password,ssn,sum\nida@example.org,two words,536904399,12.50\n")
    assert cli("apply", "builtin:identifiers", "in.csv", "--redact", "--typed", "--out", "out.csv").status == 0
    assert (tmp_path / "out.csv").read_text() == "user,password,ssn,sum\n[EMAIL],[PASSWORD],[NATIONAL_ID],12.50\n"
    assert "and builtin:identifiers" in cli("apply", "builtin:other", "in.csv", "--out", "-").err
