import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx
import pytest
from fastapi.testclient import TestClient
from samples import COMMAND

import macgraph
from macgraph.web import vaults
from macgraph.web.service import build_service

TOKEN = "sixteen-or-more-characters"


def connect(host="127.0.0.1", token=None):
    return TestClient(build_service(macgraph.load("builtin:identifiers"), host, token, 2000), "http://localhost")


def test_it_finds_redacts_and_describes_itself():
    client = connect()
    [span] = client.post("/find", json={"text": "😀 kim@example.org"}).json()["spans"]
    assert (span["start"], span["end"], span["text"]) == (2, 17, "kim@example.org")
    assert client.post("/redact", json={"text": "kim@example.org!"}).json() == {"text": "[REDACTED]!"}
    half = client.post("/redact", content=r'{"text": "\ud83d a"}', headers={"Content-Type": "application/json"})
    assert half.json() == {"text": "\ud83d a"}
    assert "POST /restore" in client.get("/docs").text
    assert "http" not in client.get("/docs").text


def test_a_vault_is_its_callers_alone_until_it_is_deleted_or_idle(monkeypatch):
    now = [0]
    monkeypatch.setattr(vaults, "TTLCache", partial(vaults.TTLCache, timer=lambda: now[0]))
    client = connect()
    mine, yours = (client.post("/vaults").json()["vault"] for _ in range(2))
    client.post("/redact", json={"text": "kim@example.org", "vault": mine})

    def restore(vault):
        return client.post("/restore", json={"text": "[EMAIL_1]", "vault": vault})

    assert [restore(vault).json()["text"] for vault in (mine, yours)] == ["kim@example.org", "[EMAIL_1]"]
    assert (client.delete(f"/vaults/{mine}").status_code, restore(mine).status_code) == (204, 404)
    for idle, status in (3000, 200), (3000, 200), (3601, 404):
        now[0] += idle
        assert restore(yours).status_code == status


def test_no_vault_is_dropped_to_make_room_for_another(monkeypatch):
    monkeypatch.setattr(vaults, "MOST_VAULTS", 1)
    client = connect()
    first, second = (client.post("/vaults") for _ in range(2))
    assert (second.status_code, client.delete(f"/vaults/{first.json()['vault']}").status_code) == (503, 204)


def test_a_request_that_would_overfill_a_vault_is_refused_and_leaves_it_as_it_was(monkeypatch):
    monkeypatch.setattr(vaults, "MOST_VALUES", 2)
    client = connect()
    vault = client.post("/vaults").json()

    def post(path, text):
        reply = client.post(path, json=vault | {"text": text})
        return reply.json().get("text", reply.status_code)

    assert post("/redact", "a@example.org") == "[EMAIL_1]"
    assert post("/redact", "b@example.org, c@example.org") == 409
    assert post("/restore", "[EMAIL_1] [EMAIL_2]") == "a@example.org [EMAIL_2]"
    assert post("/redact", "c@example.org") == "[EMAIL_2]"
    assert [post("/redact", text) for text in ("a@example.org", "b@example.org")] == ["[EMAIL_1]", 409]


def test_any_address_but_loopback_needs_a_token():
    with pytest.raises(macgraph.InputError, match="needs a token"):
        connect("0.0.0.0")
    client = connect("0.0.0.0", TOKEN)
    sent = [{}, {"Authorization": "Bearer wrong"}, {"Authorization": f"Bearer {TOKEN}"}]
    assert [client.post("/vaults", headers=headers).status_code for headers in sent] == [401, 401, 201]
    assert client.get("/health").json() == {"status": "ok"}


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ({"json": {"text": "x"}, "headers": {"Host": "site.example"}}, 403),
        ({"json": {"text": "x"}, "headers": {"Origin": "https://site.example"}}, 403),
        ({"json": {"text": "x" * 2000}}, 413),
        ({"content": iter([b'{"text": "', b"x" * 2000, b'"}']), "headers": {"Content-Type": "application/json"}}, 413),
        ({"json": {"text": "kim@example.org", "valut": "a"}}, 422),
        ({"json": {"text": "kim@example.org", "vault": ""}}, 404),
    ],
)
def test_a_bad_request_is_refused_without_a_quotation(request_, status):
    reply = connect().post("/redact", **request_)
    assert (reply.status_code, "kim" in reply.text) == (status, False)


def test_a_crash_logs_no_text(monkeypatch, caplog):
    client = connect()
    monkeypatch.setattr(macgraph.Constitution, "redact", lambda self, text, **_: {}[text])
    assert client.post("/redact", json={"text": "kim@example.org"}).status_code == 500
    assert "KeyError" in caplog.text
    assert "kim" not in caplog.text


def test_the_command_serves_many_clients_at_once_and_logs_no_text():
    def converse(number):
        with httpx.Client(base_url=address, trust_env=False, timeout=60, verify=False) as client:
            vault = client.post("/vaults").json()
            sent = client.post("/redact", json=vault | {"text": f"guest{number}@example.org"}).json()["text"]
            return sent, client.post("/restore", json=vault | {"text": f"To {sent}"}).json()["text"]

    with subprocess.Popen(
        [*COMMAND, "serve", "builtin:identifiers", "--port", "0"], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            assert "looks for no names" in process.stderr.readline()
            address = re.search(r"http://127.0.0.1:\d+", process.stderr.readline())[0]
            answers = list(ThreadPoolExecutor(32).map(converse, range(96)))
        finally:
            process.terminate()
        assert answers == [("[EMAIL_1]", f"To guest{number}@example.org") for number in range(96)]
        assert "guest" not in process.stderr.read()


HEAD = b"POST /redact HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 99\r\n\r\n"
HOST = """
import sys, time
from fastapi import FastAPI
from macgraph.web import hosting

hosting.STALLED_SECONDS = hosting.SHUTDOWN_SECONDS = float(sys.argv[1])
app = FastAPI()
app.get("/slow")(lambda: time.sleep(0.7) or "done")

@app.post("/redact")
def redact(body: dict): ...

hosting.host_app(app, "127.0.0.1", 0, lambda address: print(address, flush=True))
"""


@pytest.fixture
def host(request):
    command = [sys.executable, "-c", HOST, str(request.param)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        process.address = process.stdout.readline().strip()
        yield process
        process.kill()


def stall(host, sent):
    client = socket.create_connection(("127.0.0.1", int(host.address.rpartition(":")[2])), timeout=60)
    client.sendall(sent)
    return client


@pytest.mark.parametrize("host", [0.2], indirect=True)
def test_a_client_that_stalls_is_dropped_and_one_that_waits_for_its_answer_is_not(host):
    for sent in (b"", HEAD[:30], HEAD + b'{"text":'):
        with stall(host, sent) as client:
            assert client.recv(100) == b""
    assert httpx.get(f"{host.address}/slow", trust_env=False, timeout=60).json() == "done"


@pytest.mark.parametrize("host", [600], indirect=True)
def test_a_stalled_client_does_not_keep_the_server_from_stopping(host):
    with stall(host, HEAD + b"{"):
        assert httpx.get(f"{host.address}/none", trust_env=False, timeout=60).status_code == 404
        host.terminate()
        assert host.wait(60) == -signal.SIGTERM
