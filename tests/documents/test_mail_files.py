import base64
import io
import mailbox
import re
from email import message_from_bytes
from email.policy import default

import pytest
from made_files import docx, mail, paragraph, unzip

import macgraph
from macgraph.documents.mail.mailbox import frame_message, split_mailbox

pytestmark = pytest.mark.quick


def parse(path):
    return message_from_bytes(path.read_bytes(), policy=default)


@pytest.mark.parametrize("encoding", ["base64", "quoted-printable", "8bit"])
@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-1", "cp1252"])
def test_every_encoding_and_charset_is_read(redact_file, charset, encoding):
    message = mail("", Subject="Für Ms Jörg Vançe")
    message.set_content("x " * 35 + "Ms Jörg Vançe grüßt.", charset=charset, cte=encoding)
    clean = parse(redact_file("a.eml", bytes(message))[0])
    assert clean["Subject"] == "Für [REDACTED]"
    assert clean.get_content().strip() == "x " * 35 + "[REDACTED] grüßt."


def test_a_japanese_mail_is_read(redact_file):
    message = mail("")
    message.set_content("連絡先は kim@example.org です。", charset="iso-2022-jp", cte="7bit")
    assert parse(redact_file("a.eml", bytes(message))[0]).get_content().strip() == "連絡先は [REDACTED] です。"


def test_addresses_stay_addresses_and_a_name_goes_with_its_address(redact_file):
    message = mail("Hello.", To='"Okoro, Tam" <to@example.org>, Jörg Roe <jr@example.org>')
    out, _ = redact_file("a.eml", bytes(message))
    assert [(each.display_name, each.username) for each in parse(out)["To"].addresses] == [("[REDACTED]",) * 2] * 2


@pytest.mark.parametrize(
    "header",
    [
        'To: "Olav Berg (ob@example.org)" <ob@example.org>',
        "Disposition-Notification-To: Olav Berg <ob@example.org>",
        "To: Siri <sd@example.org>; Olav Berg <ob@example.org>",
        "Cc: <ob@example.org> (Olav Berg)",
        "Cc: Berg, Olav <ob@example.org>",
        "Cc: ob@example.org (Olav Berg), undisclosed-recipients:;",
    ],
)
def test_a_name_goes_with_its_address_from_any_header(redact_file, header):
    assert b"Berg" not in redact_file("a.eml", f"{header}\n\nHello.".encode())[0].read_bytes()


@pytest.mark.parametrize(("charset", "footer"), [("iso-8859-1", b""), ("utf-8", b" \xa9")])
def test_a_wrong_charset_hides_no_name(redact_file, charset, footer):
    content = (
        f"From: Jörg Berg <a@example.org>\nContent-Type: text/plain; charset={charset}\n\nJörg Berg grüßt".encode()
    )
    assert parse(redact_file("a.eml", content + footer)[0]).get_content().startswith("[REDACTED] grüßt")


def test_a_quoted_header_and_an_encoded_contact_are_no_hiding_place(redact_file):
    card = b"BEGIN:VCARD\nNOTE;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:=6B=69=6D=40ex=\nample.org\nEND:VCARD"
    clean = parse(redact_file("a.eml", bytes(mail("=?UTF-8?Q?Ren=C3=A9?= wrote:", ("a.vcf", card))))[0])
    body, contact = (part.get_payload(decode=True).splitlines() for part in clean.iter_parts())
    assert (body, contact[1]) == ([b"[REDACTED] wrote:"], b"NOTE;CHARSET=UTF-8:[REDACTED]")


def test_one_unreadable_message_costs_a_mailbox_only_itself(redact_file):
    box = b"From a\nContent-Type: application/pkcs7-mime\n\nx\n\nFrom b\nSubject: Hello\n\nMs Roe.\n"
    out, result = redact_file("a.mbox", box)
    assert (len(mailbox.mbox(out)), result["left_out"][0]["parts"][0][:9]) == (1, "message 1")


def test_an_address_is_restored_as_an_address(redact_file):
    out, _ = redact_file("a.eml", bytes(mail("Hello.")), vault="vault.json")
    macgraph.restore(out, vault="vault.json", out="back.eml")
    assert parse(out.with_name("back.eml"))["From"] == "desk@example.org"


HEADERS = """From: Jörg <jörg@bücher.example>
To: Team: "Roe, Ann" <a@example.org>,
	b@example.org (Bo);, undisclosed-recipients:;
Cc: Poe, Cy <c@example.org>; =?iso-8859-1?q?D=E9e?= <d@example.org>, Eve
Return-Path: <>
Date: Mon, 4 Jan 2027 10:00:00 +0100 (CET)
Message-ID: <a81f.77c2@mail.example.org>
References: <1@example.org>
 <2@example.org>
Subject: =?iso-8859-1?q?Gr=FC=DFe?=  twice
"""


def redact_headers(tmp_path, rules, headers=HEADERS, **options):
    (tmp_path / "a.eml").write_text(f"{headers}\nHello.\n", encoding="utf-8")
    macgraph.apply(rules, "a.eml", out="out.eml", redact=True, **options)
    return tmp_path / "out.eml"


def test_headers_that_are_not_marked_stay_as_they_were(tmp_path):
    assert HEADERS in redact_headers(tmp_path, [{"pattern": "card"}]).read_text(encoding="utf-8")


def test_marked_headers_are_valid_and_can_be_restored(tmp_path):
    rules, headers = [{"pattern": "email"}, {"pattern": "date"}], HEADERS.replace("; =?", ", =?").replace(", Eve", "")
    clean = parse(out := redact_headers(tmp_path, rules, headers, vault="vault.json"))
    assert [name for name, value in clean.items() if value.defects] == []
    assert next((group.display_name, len(group.addresses)) for group in clean["To"].groups) == ("Team", 2)
    assert not re.search("example|Poe|2027", out.read_text(encoding="utf-8"))
    macgraph.restore(out, vault="vault.json", out="back.eml")
    back = (tmp_path / "back.eml").read_text(encoding="utf-8")
    assert all(line in back for line in ("<jörg@bücher.example>", *HEADERS.splitlines()[5:9]))


def test_marked_ids_stay_distinct_and_keep_their_thread(tmp_path):
    ids = "Message-ID: <1@example.org>", "Message-ID: <2@example.org>\nIn-Reply-To: <1@example.org>"
    opening = "From a Mon Jan  4 10:00:00 2027\nSubject: Hello"
    (tmp_path / "a.mbox").write_text("".join(f"{opening}\n{each}\n\nHello.\n\n" for each in ids))
    macgraph.apply("builtin:identifiers", "a.mbox", out="out.mbox", redact=True)
    first, second, answered = re.findall(r"<(.*)@redacted\.invalid>", (tmp_path / "out.mbox").read_text())
    assert first == answered != second


def test_a_header_that_could_not_be_decoded_is_not_copied(tmp_path):
    subject = base64.b64encode("kim@example.org".encode("cp500")).decode()
    assert subject not in redact_headers(tmp_path, [{"pattern": "email"}], f"Subject: =?x?b?{subject}?=\n").read_text()


def test_a_contact_loses_its_name_with_its_address_and_keeps_the_rest(redact_file):
    kept = b"BEGIN:VCARD\r\nFN:Front Desk\r\nNOTE:a long\r\n  note\r\nEND:VCARD\r\n"
    card = "BEGIN:VCARD\r\nN:Varnok;Ilse;;Dr;\r\nFN:Ilse Var\r\n nok\r\nEMAIL;TYPE=work:x7@example.org\r\nNOTE:"
    card += "Ilse Varnok grüßt. " + "ü" * 60 + "\r\nEND:VCARD\r\n"
    clean = parse(redact_file("a.eml", bytes(mail("Hello.", ("a.vcf", card.encode() + kept))))[0])
    written = next(iter(clean.iter_attachments())).get_payload(decode=True)
    assert written.startswith(b"BEGIN:VCARD\r\nN:[REDACTED];[REDACTED];;Dr;\r\nFN:[REDACTED]\r\nEMAIL;TYPE=work:[RED")
    assert "NOTE:[REDACTED] grüßt. " + "ü" * 60 in written.decode().replace("\r\n ", "")
    assert written.endswith(kept)
    assert max(map(len, written.splitlines())) <= 75


def test_an_invitation_loses_the_names_of_its_attendees(redact_file):
    event = b'BEGIN:VEVENT\nORGANIZER;CN="Varnok, Ilse";ROLE=CHAIR:mailto:x7@example.org\nEND:VEVENT\n'
    clean = parse(redact_file("a.eml", bytes(mail("Hello.", ("a.ics", event))))[0])
    written = next(iter(clean.iter_attachments())).get_payload(decode=True)
    assert written.splitlines()[1] == b'ORGANIZER;CN="[REDACTED]";ROLE=CHAIR:mailto:[REDACTED]'


def test_a_header_cannot_gain_a_line(redact_file):
    subject = base64.b64encode(b"Hello\r\nBcc: someone").decode()
    out, _ = redact_file("a.eml", f"Subject: =?utf-8?b?{subject}?=\nFrom: a\n\nHello.".encode())
    assert "Bcc" not in parse(out)


def test_html_forwarded_mail_and_attachments_go_through_their_adapters(redact_file):
    message = mail("Ms Ottilie Vance wrote.")
    message.add_alternative('<p title="Vance">Van<b>ce</b> wrote.</p>', "html")
    message.add_attachment(docx(paragraph("Vance paid.")), "application", "octet-stream", filename="Vance.docx")
    message.add_attachment(mail("Vance again.", ("list.csv", b"who,n\nVance,1\n"), Subject="Fwd: Vance"))
    message.add_attachment(b"SECRET", "application", "zip", filename="more.zip")
    message.add_attachment(b"SECRET", "image", "png", filename="scan.png")
    out, result = redact_file("a.eml", bytes(message))
    leaves = [part for part in parse(out).walk() if not part.is_multipart()]
    contents = [part.get_payload(decode=True) for part in leaves]
    assert b'<p title="[REDACTED]">[REDACTED]<b></b> wrote.</p>' in contents[1]
    assert leaves[2].get_filename() == "[REDACTED].docx"
    assert "[REDACTED] paid." in unzip(contents[2])["word/document.xml"]
    assert contents[4].split() == [b"who,n", b"[REDACTED],1"]
    assert b"Vance" not in out.read_bytes()
    assert b"SECRET" not in b"".join(contents)
    assert [part[:21] for part in result["left_out"][0]["parts"]] == ['attachment "more.zip"', "1 picture(s)"]


def test_a_forwarded_mail_in_base64_is_read(redact_file):
    inner = base64.encodebytes(bytes(mail("Ms Vance wrote."))).decode()
    outer = f"From: a\nContent-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n{inner}"
    assert b"[REDACTED] wrote." in redact_file("a.eml", outer.encode())[0].read_bytes()


def test_a_word_that_flowed_text_broke_is_joined(redact_file):
    flowed = b"From: a\nContent-Type: text/plain; format=flowed; delsp=yes\n\nWrite to kim@exam \nple.org now."
    assert parse(redact_file("a.eml", flowed)[0]).get_content().strip() == "Write to [REDACTED] now."


@pytest.mark.parametrize("sender", ["a@example.org", "-", "ann at example.org "])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_a_mailbox_is_split_only_at_its_separators(sender, newline):
    messages = [b"Subject: a\n\nFrom Ann\nTo: Bo\n\nFrom Mon 10:00\nNote: x\n\n", b"Subject: b\n\nBye\n"]
    box = b"".join(f"From {sender} Mon Jan  4 10:00:00 2027\n".encode() + each + b"\n" for each in messages)
    split = split_mailbox(io.BytesIO(box.replace(b"\n", newline)))
    assert list(split) == [each.replace(b"\n", newline) for each in messages]


def test_framing_is_undone_by_splitting():
    messages = [b"Subject: a\n\n>From x\nFrom a Mon Jan  4 10:00:00 2027\nTo: b\n", b"Subject: b\n\n"]
    assert list(split_mailbox(io.BytesIO(b"".join(map(frame_message, messages))))) == messages


def test_a_mailbox_keeps_its_messages(redact_file, tmp_path):
    box = mailbox.mbox(tmp_path / "made")
    for body in ("Ms Vance wrote.\nFrom here on, no more.", "Thank Vance."):
        box.add(mail(body))
    box.close()
    out, _ = redact_file("a.mbox", (tmp_path / "made").read_bytes())
    bodies = [message.get_payload().strip() for message in mailbox.mbox(out)]
    assert bodies == ["[REDACTED] wrote.\n>From here on, no more.", "Thank [REDACTED]."]
    assert b"example.org" not in out.read_bytes()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"Content-Type: multipart/encrypted; boundary=a\n\n--a\n\nx\n--a--", "encrypted"),
        (b"From: a\nContent-Transfer-Encoding: rot13\n\nx", "unknown encoding"),
        (b"Content-Type: message/rfc822\n\n" * 40 + b"From: a\n\nx", "nested more than 30 deep"),
        (b"From: a\n\nbegin 644 a.txt\nM37,@5F%N8V4@<&%I9\n`\nend\n", "uuencoded"),
    ],
    ids=["encrypted", "encoding", "nested", "uuencoded"],
)
def test_a_mail_that_cannot_be_read_is_refused(redact_file, content, cause):
    with pytest.raises(macgraph.InputError, match=cause):
        redact_file("a.eml", content)


@pytest.mark.parametrize("header", ["From", "Reply-To"])
@pytest.mark.parametrize(("name", "left"), [("Will", '"[REDACTED]"'), ("Varnok", '"[REDACTED]"'), ("Sales", "Sales")])
def test_a_name_that_repeats_its_mailbox_goes_unless_it_is_a_role(redact_file, header, name, left):
    out, _ = redact_file("a.eml", bytes(mail("Hello", **{header: f"{name} <{name.lower()}@example.org>"})))
    assert f"{header}: {left} <" in out.read_text()
