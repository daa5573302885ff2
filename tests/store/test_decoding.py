import io
import subprocess
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from samples import COMMAND, write_lines

import macgraph
from macgraph.documents.text_stream import TextStream
from macgraph.store.decoding import open_text
from macgraph.store.files import open_bytes, read_text

PLAIN = "Mr Roe paid the bill and left.\n"
RUSSIAN = "Гость живёт в комнате 12 и просит позвонить вечером.\n"
TEXTS = {
    "cp1250": "Mr Paweł Wałęsa paid in Łódź.\n",
    "cp1251": RUSSIAN,
    "cp1252": "Ms Zoë Müller paid €40 at the café.\n",
    "koi8-r": RUSSIAN,
    "mac-roman": "Mme Hélène Lefèvre a payé à Orléans.\n",
    "cp932": "山田太郎さんは東京に住んでいます。\n",
    "gb18030": "王小明住在北京市朝阳区。\n",
    **dict.fromkeys(("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le"), RUSSIAN),
}


def saved(content):
    Path("a.txt").write_bytes(content)
    return Path("a.txt")


def streamed(path, encoding=None):
    return "".join(TextStream(open_bytes(path), path.name, encoding).lines())


@pytest.mark.parametrize("read", [read_text, streamed])
@pytest.mark.parametrize("plain_lines", [0, 10_000])
@pytest.mark.parametrize("encoding", TEXTS)
def test_an_encoding_is_found_wherever_it_first_shows(encoding, plain_lines, read):
    text = PLAIN * plain_lines + TEXTS[encoding] + PLAIN * plain_lines
    assert read(saved(text.encode(encoding))).splitlines() == text.splitlines()


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")), st.integers(0, 8))
@example('<meta charset="windows-1251">Zoë', 0)
@example("GIF89a Zoë", 0)
@example("~{<:Ky2;S{#,NpJ)l6HK!#~} +AGE-", 0)
@example("\x1b[31mZoë\x1b[0m", 0)
@example("😀", 2)
def test_utf8_is_never_misread(text, before_the_edge):
    for whole in (text, "a" * (2**16 - before_the_edge) + text):
        assert open_text(io.BufferedReader(io.BytesIO(whole.encode()))).read().split("\n") == whole.split("\n")


def test_a_stray_nul_does_not_hide_utf8_further_on():
    text = "a\0" + PLAIN * 10_000 + RUSSIAN
    assert streamed(saved(text.encode())).endswith(RUSSIAN)


@pytest.mark.parametrize("read", [read_text, streamed])
@pytest.mark.parametrize(
    ("content", "encoding", "where"),
    [
        (RUSSIAN.encode() * 50 + b"caf\xe9\n", None, "line 51"),
        (b"\xef\xbb\xbfone\ncaf\xe9\n", None, "line 2"),
        (RUSSIAN.encode("utf-16")[:-1], None, "a.txt"),
        (bytes(range(256)) * 4, None, "a.txt"),
        (RUSSIAN.encode("cp1251"), "utf-8", "line 1"),
    ],
    ids=["damaged", "damaged with a BOM", "cut short", "binary", "not as given"],
)
def test_bytes_that_are_not_text_are_refused(content, encoding, where, read):
    with pytest.raises(macgraph.InputError, match=f"{where}.*these bytes are not text"):
        read(saved(content), encoding)


def test_a_lone_pound_sign_is_not_taken_for_a_dos_code_page():
    assert streamed(saved(b"It cost \xa340.\n")) == "It cost £40.\n"


def test_a_given_encoding_overrides():
    assert streamed(saved("Zoë".encode()), "cp1252") == "ZoÃ«"


@pytest.mark.parametrize("first", ["", RUSSIAN])
def test_streaming_takes_constant_memory(first):
    streamed(saved(RUSSIAN.encode()))  # imports
    stream = TextStream(open_bytes(saved((first + (PLAIN[:-1] * 30 + "\n") * 20_000).encode())), "a.txt", None)
    tracemalloc.start()
    count = sum(1 for _ in stream.lines())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (count, peak < 2_000_000) == (20_000 + bool(first), True)


def test_windows_1251_in_a_pipe_is_redacted():
    rules = write_lines(Path("rules.json"), [[{"pattern": '"комнате" [number]'}]])
    command = [*COMMAND, "apply", rules, "-", "--format", "text", "--redact", "--out", "-"]
    piped = (PLAIN * 5000 + RUSSIAN).encode("cp1251")
    written = subprocess.run(command, input=piped, capture_output=True, check=True).stdout.decode()
    assert written.splitlines()[-1] == RUSSIAN.replace("12", "[REDACTED]").strip()
