"""The Start and Label pages' requests."""

from typing import Annotated

from fastapi import Body, Depends, FastAPI, Response

from macgraph.state.example import Example, Json
from macgraph.web.workbench.bench import Workbench
from macgraph.web.workbench.downloads import send_records
from macgraph.web.workbench.forms import Labels
from macgraph.web.workbench.rule_set import list_answers
from macgraph.web.workbench.uploads import Options, Role, add_sample, read_upload, remove_sample, store_upload

Content = Annotated[bytes, Body(media_type="application/octet-stream")]


def add_routes(app: FastAPI, bench: Workbench) -> None:
    project = bench.project

    @app.post("/api/uploads/{role}")
    def upload(role: Role, name: str, options: Annotated[Options, Depends()], content: Content = b"") -> Json:
        read = read_upload(project.folder, role, name, content, options)
        if role != "policy" and project.get("is_sample"):
            with bench.deciding(None, on="sample", decision="remove"):
                remove_sample(project)
            read.warnings.append("The sample was removed, with all that was learned from it.")
        result = store_upload(project, read)
        bench.refresh()
        return result

    @app.post("/api/sample")
    def load_sample() -> None:
        add_sample(project)
        bench.refresh()

    @app.put("/api/aim")
    def set_aim(aim: Annotated[float, Body(embed=True, gt=0, le=100)]) -> None:
        project.set("aim", aim)
        bench.refresh()

    @app.get("/api/documents")
    def list_documents(search: str = "", offset: int = 0) -> list[dict[str, Json]]:
        return project.list_documents(search, offset)

    @app.get("/api/next")
    def choose_next() -> dict[str, int | None]:
        return {"id": bench.choose_next()}

    @app.get("/api/documents/{number}")
    def read_document(number: int) -> dict[str, Json]:
        """One that nobody has touched comes marked by the current rules."""
        document, rules = project.read_document(number), bench.rules
        if document["spans"] is None:
            [answer] = list_answers(rules.engine, [Example(str(number), document["text"])])
            document["spans"] = rules.present(answer["spans"])
        return document

    @app.put("/api/documents/{number}")
    def save_labels(number: int, form: Labels) -> dict[str, int]:
        before = project.read_document(number)
        revision = project.save_labels(number, form.check_within(before["text"]), form.state, form.revision)
        if "done" in (form.state, before["state"]):
            bench.refresh()
        return {"revision": revision}

    @app.delete("/api/documents/{number}")
    def remove_document(number: int) -> None:
        project.remove_documents(number)
        bench.refresh()

    @app.get("/api/labels")
    def export_labels() -> Response:
        return send_records("labels.jsonl", project.list_labelled())
