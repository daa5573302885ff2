"""`macgraph serve`: one constitution over HTTP."""

import json
from contextlib import nullcontext
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.security import HTTPBearer
from jinja2 import Template
from pydantic import BaseModel, Field

from macgraph import Constitution
from macgraph.engine.analysing import analyse, read_texts
from macgraph.state.checking import Strict
from macgraph.state.errors import InputError
from macgraph.state.treatments import Style
from macgraph.tasks.spans.task import present_span
from macgraph.web.guard import guard_app, is_loopback
from macgraph.web.vaults import Vaults

TOKEN_VARIABLE = "MACGRAPH_TOKEN"
MOST_SPARED = 100  # values in one request
SHORTEST_TOKEN = 16


class AsciiResponse(JSONResponse):
    """Half of an emoji, which JavaScript may send, cannot be written as UTF-8."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


class Text(Strict):  # a misspelt "vault" would make a redaction that cannot be undone
    text: str = Field(examples=["Write to kim@example.org."])


class ToRedact(Text):
    vault: str | None = Field(None, description="From POST /vaults. Stand-ins are then numbered, and can be restored.")
    style: Style | dict[str, Style] | None = Field(None, description="Without a vault: a treatment, or one by label.")
    never: list[str] = Field([], max_length=MOST_SPARED, description="Values to leave, such as one person's own.")
    person: str = Field("", description="The dates of one person all move alike.")


class ToRestore(Text):
    vault: str = Field(description="The vault that the text was redacted with.")


class Span(BaseModel):
    start: int = Field(description="In code points.")
    end: int
    text: str
    rule: str | None = Field(None, description="The id of the rule that marked it; none for a language model's mark.")
    label: str | None = None
    confidence: float | None = Field(None, description="Of a concept's mark.")


class Found(BaseModel):
    spans: list[Span] = Field(description="Each has start, end, text, and any rule, label and confidence.")


class NewVault(BaseModel):
    vault: str = Field(description="A secret: whoever has it can restore this vault's values.")


def build_service(rules: Constitution, host: str, token: str | None, max_bytes: int) -> FastAPI:
    if not token and not is_loopback(host):
        raise InputError(f"Other machines can reach {host}, so it needs a token; put one in {TOKEN_VARIABLE}.")
    if token and len(token) < SHORTEST_TOKEN:
        raise InputError(
            f"{TOKEN_VARIABLE} is short enough to guess; give it {SHORTEST_TOKEN} or more random characters."
        )
    rules.redact("Ready.")  # so that a missing model stops the command, and the first caller does not wait for one
    app = FastAPI(
        title="macgraph",
        version=version("macgraph"),
        summary="Find and redact private information, and restore it.",
        default_response_class=AsciiResponse,
        dependencies=[Depends(HTTPBearer(auto_error=False))] if token else [],
        docs_url=None,  # those pages would fetch their scripts from another site
        redoc_url=None,
    )
    guard_app(app, token, max_bytes, is_loopback(host), ("/health", "/docs", "/docs.css", "/openapi.json"))
    _add_operations(app, rules, Vaults())
    page = Template(Path(__file__).with_name("docs.jinja").read_text(encoding="utf-8"), autoescape=True)
    app.get("/docs", include_in_schema=False)(lambda: HTMLResponse(page.render(api=app.openapi())))
    app.get("/docs.css", include_in_schema=False)(lambda: FileResponse(Path(__file__).with_name("docs.css")))
    return app


def _add_operations(app: FastAPI, rules: Constitution, vaults: Vaults) -> None:
    @app.post("/find", response_model=Found, response_model_exclude_none=True)
    def find(request: Text) -> dict[str, Any]:
        """The phrases that the rules mark."""
        [spans] = analyse(rules.engine, read_texts([request.text]))
        return {"spans": [present_span(request.text, span, rules.engine.settings.typed) for span in spans]}

    @app.post("/redact")
    def redact(request: ToRedact) -> Text:
        """The text with stand-ins."""
        with nullcontext() if request.vault is None else vaults.add_to(request.vault) as vault:
            options = request.model_dump(include={"style", "never", "person"})
            return Text(text=rules.redact(request.text, vault=vault, **options))

    @app.post("/restore")
    def restore(request: ToRestore) -> Text:
        """The text with a vault's values in place of its stand-ins."""
        return Text(text=vaults.get(request.vault).restore(request.text))

    @app.post("/vaults", status_code=201)
    def create_vault() -> NewVault:
        """A new vault, for one conversation. It is forgotten an hour after its last use."""
        return NewVault(vault=vaults.create())

    @app.delete("/vaults/{vault}", status_code=204)
    def delete_vault(vault: str) -> None:
        """Forget a vault's values now."""
        vaults.delete(vault)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the rules are loaded. It needs no token."""
        return {"status": "ok"}
