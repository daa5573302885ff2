"""The Redact page's requests."""

from pathlib import PurePath

from fastapi import FastAPI, Response

from macgraph.state.example import Json
from macgraph.state.treatments import Style
from macgraph.web.workbench.bench import Workbench
from macgraph.web.workbench.downloads import send_file
from macgraph.web.workbench.files import MarkedFile
from macgraph.web.workbench.forms import Correction
from macgraph.web.workbench.label_routes import Content
from macgraph.web.workbench.project import ConflictError


def add_routes(app: FastAPI, bench: Workbench) -> None:
    project = bench.project

    @app.get("/api/files")
    def list_files() -> list[dict[str, Json]]:
        return project.list_files()

    @app.post("/api/files")
    def add_file(name: str, content: Content = b"") -> dict[str, int]:
        MarkedFile(name, content, bench.rules)  # so that one that cannot be read is refused at once
        return {"id": project.add_file(name, content)}

    @app.delete("/api/files/{number}")
    def remove_file(number: int) -> None:
        project.remove_file(number)

    @app.get("/api/files/{number}")
    def read_file(number: int) -> dict[str, Json]:
        version, rules, (name, content) = bench.version, bench.rules, project.read_file(number)
        about = {"name": name, "version": version, "revision": project.get("revision", 0)}
        return about | MarkedFile(name, content, rules).describe()

    @app.put("/api/files/{number}")
    def correct_file(number: int, form: Correction) -> list[dict[str, Json]]:
        """Just what a person marked and unmarked becomes a check, not what they left. Returns how it was mended."""
        name, content = project.read_file(number)
        file = MarkedFile(name, content, bench.rules)
        text, blank = file.text, {"id": name, "text": file.text, "spans": [], "unmarked": []}
        with bench.deciding(form.revision, on="correction", decision="correct", file=name):
            checks = {check["text"]: check for check in project.get("checks", [])}
            for earlier, check in checks.items():
                # Earlier releases laid a file's text out otherwise, and ended it so.
                if check["id"] == name and earlier.endswith(f"The file is called: {PurePath(name).stem}"):
                    checks[earlier] = form.withdraw_from(check, text)
            checks[text] = form.add_to(checks.get(text, blank)) | {"cells": file.cells}
            project.set("checks", list(checks.values()))
        return [change for change in bench.rules.changes if change["example"] == name]

    @app.get("/api/files/{number}/redacted")
    def download(number: int, version: int, style: Style = "placeholder") -> Response:
        if version != bench.version:
            raise ConflictError("The rules have changed since this was shown. Check it again, and then download.")
        return send_file(*MarkedFile(*project.read_file(number), bench.rules).redact(style))
