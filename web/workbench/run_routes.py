"""The requests about runs and their review."""

from typing import Annotated, Literal

from fastapi import Body, FastAPI, Response

from macgraph import Run
from macgraph.state.example import Json
from macgraph.web.workbench.bench import Workbench
from macgraph.web.workbench.downloads import send_file, send_records
from macgraph.web.workbench.forms import Answer
from macgraph.web.workbench.runs import Runs


def add_routes(app: FastAPI, bench: Workbench, runs: Runs) -> None:
    @app.get("/api/runs")
    def list_runs() -> list[dict[str, Json]]:
        return runs.describe()

    @app.post("/api/runs")
    def start_run(from_policy: Annotated[bool, Body(embed=True)] = False) -> None:
        runs.start(from_policy)

    @app.post("/api/runs/{name}/answer")
    def answer(name: str, form: Answer) -> None:
        runs.answer(runs.locate(name), **form.model_dump())

    @app.post("/api/runs/{name}/{action}")
    def control(name: str, action: Literal["pause", "resume", "use"]) -> None:
        path = runs.locate(name)
        runs.pause(path) if action == "pause" else runs.resume(path) if action == "resume" else bench.use_run(path)

    @app.get("/api/runs/{name}/report")
    def download_report(name: str) -> Response:
        return send_file("report.html", Run(runs.locate(name)).report().read_bytes())

    @app.get("/api/decisions")
    def export_decisions() -> Response:
        reviewed = [{"run": run["name"], **made} for run in runs.describe() for made in run["decisions"]]
        decisions = sorted(bench.project.list_decisions() + reviewed, key=lambda made: made["when"])
        return send_records("decisions.jsonl", decisions)

    @app.get("/api/corrections")
    def export_corrections() -> Response:
        return send_records("corrections.jsonl", bench.project.get("checks", []))
