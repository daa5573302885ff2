"""A local stand-in for LangSmith's endpoint, which keeps every byte that it is sent."""

import json
import threading
import uuid
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

NOW = "2030-01-01T00:00:00"
INFO = {"version": "0.13.0", "instance_flags": {"dataset_examples_multipart_enabled": True}}


class LangSmithStandIn:
    def __init__(self):
        self.received = b""
        self.runs, self.datasets, self.examples, self.feedback, self.projects = {}, [], {}, [], []
        self.lock = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.stand_in = self
        self.environment = {
            "LANGSMITH_ENDPOINT": f"http://127.0.0.1:{self._http.server_port}",
            "LANGSMITH_API_KEY": "key-for-the-stand-in",
        }
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    def metadata_of(self, name):
        return [run.get("extra", {}).get("metadata", {}) for run in self.runs.values() if run.get("name") == name]

    def handle(self, method, path, query, body):
        if path == "/info":
            return INFO
        if path == "/runs/multipart":
            return self._take_runs(body)
        if path.endswith("/runs/query"):
            return self._query_runs(body)
        if path == "/feedback" and method == "GET":
            return _page([each for each in self.feedback if each["run_id"] in query["run"]], query)
        if path == "/feedback":
            self.feedback.append(body)
        elif path == "/datasets" and method == "POST":
            self.datasets.append(body | {"id": str(uuid.uuid4()), "created_at": NOW})
            return self.datasets[-1]
        elif path == "/datasets":
            return [dataset for dataset in self.datasets if [dataset["name"]] == query["name"]]
        elif path.endswith("/examples") and method == "POST":
            return self._take_examples(path.split("/")[-2], body)
        elif path == "/examples":
            return _page(list(self.examples.values()), query)
        elif path == "/sessions" and method == "GET":
            return [each for each in self.projects if each["name"] in query.get("name", [each["name"]])][-1:]
        elif path.startswith("/sessions"):
            if method == "POST":
                self.projects.append(body | {"start_time": NOW, "tenant_id": str(uuid.uuid4())})
            return self.projects[-1]
        return {}

    def _query_runs(self, query):
        """Two to a page, with only the fields that were selected."""
        rated, start = {each["run_id"] for each in self.feedback}, int(query.get("cursor", 0))
        runs = [
            run | ({"feedback_stats": {"any": {"n": 1}}} if name in rated else {})
            for name, run in self.runs.items()
            if run["session_id"] in query["project_ids"] and name in query.get("ids", [name])
        ]
        items = [{key: run[key] for key in run if key.upper() in query["selects"]} for run in runs[start : start + 2]]
        return {"items": items, "next_cursor": str(start + 2) if runs[start + 2 :] else None}

    def _take_runs(self, parts):
        for name, value in parts.items():
            operation, run, *field = name.split(".")
            if operation == "feedback":
                self.feedback.append(value)
            else:
                self.runs.setdefault(run, {}).update({field[0]: value} if field else value)
        return {}

    def _take_examples(self, dataset, parts):
        for name, value in parts.items():
            example, *field = name.split(".")
            row = self.examples.setdefault(example, {"id": example, "dataset_id": dataset, "created_at": NOW})
            row.update({field[0]: value} if field else {})
        return {"count": len(self.examples), "example_ids": list(self.examples)}


def _page(items, query):
    return items[int(query["offset"][0]) :][: int(query["limit"][0])]


class _Handler(BaseHTTPRequestHandler):
    def _answer(self):
        stand_in, address = self.server.stand_in, urlsplit(self.path)
        raw, kind = self.rfile.read(int(self.headers.get("Content-Length", 0))), self.headers.get("Content-Type", "")
        if kind.startswith("multipart"):
            parts = message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + raw).get_payload()
            body = {
                part.get_param("name", header="Content-Disposition"): json.loads(part.get_payload(decode=True))
                for part in parts
            }
        else:
            body = json.loads(raw or "null")
        with stand_in.lock:
            stand_in.received += self.path.encode() + raw
            reply = json.dumps(stand_in.handle(self.command, address.path, parse_qs(address.query), body)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = do_PATCH = _answer

    def log_message(self, *_):
        pass
