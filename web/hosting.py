"""Running an app on a port."""

import asyncio
import socket
from collections.abc import Callable

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.h11_impl import H11Protocol

from macgraph.state.errors import InputError

STALLED_SECONDS, SHUTDOWN_SECONDS = 5, 5
LEAST_BYTES = 1024  # that a client must send in STALLED_SECONDS, so that a trickle counts as a stall


class _WatchedConnection(H11Protocol):
    """Uvicorn has no timeout for a client that stops in a request's head or body, or does not read the reply."""

    _received = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._drop_if_stalled(None)

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        super().data_received(data)

    def shutdown(self) -> None:
        if self.cycle and self.cycle.more_body:
            self.transport.abort()
        else:
            super().shutdown()

    def _drop_if_stalled(self, earlier: object) -> None:
        if self not in self.connections:
            return
        cycle, unsent = self.cycle, self.transport.get_write_buffer_size()
        is_our_turn = cycle and not cycle.more_body and not cycle.response_complete and not unsent
        progress = cycle, is_our_turn, self._received // LEAST_BYTES, unsent
        if progress == earlier and not is_our_turn:
            self.transport.abort()
        else:
            self.loop.call_later(STALLED_SECONDS, self._drop_if_stalled, progress)


def host_app(app: FastAPI, host: str, port: int, on_listening: Callable[[str], None]) -> None:
    """Serve until interrupted. Port 0 takes any free one, and `on_listening` gets the address."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"{host}, port {port}, cannot be used ({error.strerror}); choose another --port.") from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        on_listening(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        config = uvicorn.Config(
            app,
            http=_WatchedConnection,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
            access_log=False,
            log_level="warning",
            server_header=False,
        )
        uvicorn.Server(config).run([listener])
