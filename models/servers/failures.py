"""Classify a provider's exception as retryable, specific to one request, or fatal."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import openai

from macgraph.models.request import TransientError
from macgraph.state.errors import ModelError
from macgraph.store.calls import Reply

_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|(prompt|input|request) is too (long|large)|too many tokens|maximum context",
    re.IGNORECASE,
)
# By name, because each provider's client has classes of its own.
_CONNECTION_ERRORS = {"APIConnectionError", "TransportError", "ConnectionError", "TimeoutError"}
_FILTERED = re.compile(r"content[ _](filter|policy|management)", re.IGNORECASE)
_REMEDIES = {
    401: "name the variable that holds a valid key with --api-key-env",
    403: "check that the key named by --api-key-env may use this model",
    404: "check the model's name, and that --base-url ends in /v1",
}


def get_status(error: BaseException) -> int | None:
    status = getattr(error, "status_code", None) or getattr(getattr(error, "response", None), "status_code", None)
    if status is None and isinstance(error, openai.APIError) and isinstance(error.body, dict):
        status = error.body.get("code")  # an error in the middle of a stream
    return status if isinstance(status, int) else None


def get_error_message(error: BaseException, secret: str = "") -> str:
    """Return the server's error message on one line, with any echoed key masked."""
    body = getattr(error, "body", None)
    message = str(body["message"] if isinstance(body, dict) and "message" in body else error)
    return " ".join((message.replace(secret, "[key]") if secret else message).split())[:300].rstrip(".")


def describe_http_error(status: int, message: str, where: str) -> str:
    return f"{where} answered {status} ({message}); {_REMEDIES.get(status, 'check the model and the server')}."


def handle_error(
    error: Exception, where: str, secret: str = "", remedy: str = "check that it is a chat model"
) -> Reply:
    """Return an empty reply for a prompt that is too long or filtered; else raise TransientError or ModelError."""
    status, message = get_status(error), get_error_message(error, secret)
    details = f"{error} {getattr(error, 'body', '')}"  # an error's code is in its body, and not in its message
    if status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(message)):
        return Reply("", "too_long")
    if status == 400 and _FILTERED.search(details):
        return Reply("", "refused")
    if status is not None:
        if status >= 500 or (status in (408, 409, 429) and "insufficient_quota" not in details):
            raise TransientError(f"{status}: {message}", _parse_retry_after(error), status == 429) from None
        raise ModelError(describe_http_error(status, message, where)) from None
    if _CONNECTION_ERRORS & {kind.__name__ for kind in type(error).__mro__}:
        raise TransientError("the connection failed") from None
    raise ModelError(f"{where} failed with {type(error).__name__} ({message}); {remedy}.") from None


def _parse_retry_after(error: Exception) -> float | None:
    header = getattr(getattr(error, "response", None), "headers", {}).get("retry-after", "")
    if re.fullmatch(r"\d+(\.\d+)?", header):
        return float(header)
    try:
        return max(0.0, (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds())
    except (TypeError, ValueError):
        return None
