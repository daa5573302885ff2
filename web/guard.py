"""What every request must pass: its token, where it comes from, and its size. Nothing here logs a request's text."""

import hmac
import ipaddress
import logging
from collections.abc import Sequence
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from macgraph.state.errors import InputError, MacgraphError

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}

log = logging.getLogger("macgraph")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def guard_app(app: FastAPI, token: str | None, max_bytes: int, is_local: bool, public: Sequence[str]) -> None:
    """`public` are the paths, with * for any ending, that need no token."""
    app.add_middleware(_Guard, token=token, max_bytes=max_bytes, is_local=is_local, public=public)

    @app.exception_handler(MacgraphError)
    def explain(request: Request, error: MacgraphError) -> JSONResponse:
        return _refuse(400 if isinstance(error, InputError) else 502, str(error))

    @app.exception_handler(RequestValidationError)
    def explain_invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]  # the usual reply would quote the text
        return _refuse(422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}.".encode(errors="replace").decode())


class _Guard:
    def __init__(self, app: ASGIApp, token: str | None, max_bytes: int, is_local: bool, public: Sequence[str]) -> None:
        self._app, self._token, self._max_bytes, self._is_local, self._public = app, token, max_bytes, is_local, public
        self._too_large = f"The request has over {max_bytes:,} bytes; send less at a time."

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        received, has_started = 0, False

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > self._max_bytes:
                raise HTTPException(413, self._too_large)
            return message

        async def send_with_headers(message: Message) -> None:
            nonlocal has_started
            if message["type"] == "http.response.start":
                has_started = True
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            app = self._find_refusal(scope["path"], Headers(scope=scope)) or self._app
            await app(scope, receive_within_limit, send_with_headers)
        except Exception as error:  # its message and traceback may quote the text
            log.error("A request failed with %s.", type(error).__name__)
            if not has_started:
                await _refuse(500, f"The request failed ({type(error).__name__}).")(scope, receive, send_with_headers)

    def _find_refusal(self, path: str, headers: Headers) -> JSONResponse | None:
        host = headers.get("host", "")
        # A web page can reach a local port: directly, or by pointing its own name at this machine.
        if self._is_local and not is_loopback(urlsplit(f"//{host}").hostname or ""):
            return _refuse(403, "This server answers only as localhost.")
        if "origin" in headers and urlsplit(headers["origin"]).netloc != host:
            return _refuse(403, "Requests from other sites are refused.")
        is_public = any(fnmatchcase(path, each) for each in self._public)
        given = headers.get("authorization", "").encode()
        if self._token and not is_public and not hmac.compare_digest(given, f"Bearer {self._token}".encode()):
            return _refuse(401, "The token is missing or wrong; send it as Authorization: Bearer TOKEN.")
        length = headers.get("content-length", "0")
        return _refuse(413, self._too_large) if not length.isdecimal() or int(length) > self._max_bytes else None


def _refuse(status: int, detail: str) -> JSONResponse:
    return JSONResponse({"detail": detail}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)
