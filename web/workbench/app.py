"""`macgraph ui`: the page, and the requests that it makes."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from macgraph.documents.limits import LARGEST_FILE
from macgraph.web.guard import guard_app
from macgraph.web.service import AsciiResponse
from macgraph.web.workbench import label_routes, redact_routes, rule_routes, run_routes
from macgraph.web.workbench.bench import Workbench
from macgraph.web.workbench.runs import Runs

STATIC = Path(__file__).with_name("static")


def build_workbench(bench: Workbench, token: str) -> FastAPI:
    app, runs = FastAPI(default_response_class=AsciiResponse, openapi_url=None), Runs(bench)
    guard_app(app, token, LARGEST_FILE, is_local=True, public=("/", "/static/*"))
    app.mount("/static", StaticFiles(directory=STATIC))
    app.get("/")(lambda: FileResponse(STATIC / "index.html"))

    @app.get("/api/status")
    def read_status() -> dict[str, object]:
        project, rules = bench.project, bench.rules
        return {
            "project": project.folder.resolve().name,
            "counts": project.count_documents(),
            "activity": bench.activity or ("Learning" if bench.is_busy else None),
            "notice": bench.notice,
            "estimate": bench.estimate,
            "version": bench.version,
            "signed_off_by": rules.engine.stored.signed_off_by,
            "has_newer_labels": bench.has_newer_labels(),
            "waiting": runs.count_waiting(),
            "policy": project.get("policy"),
            "labels": project.get("labels", []),
        }

    @app.delete("/api/notice")
    def dismiss_notice() -> None:
        bench.notice = None

    for routes in (label_routes, rule_routes, redact_routes):
        routes.add_routes(app, bench)
    run_routes.add_routes(app, bench, runs)
    return app
