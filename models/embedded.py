"""Start the embedded llama.cpp server. A process has one for each model, and it stops when the process ends."""

import atexit
import json
import os
import secrets
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from macgraph.state.errors import ModelError


class EmbeddedServer:
    def __init__(self, weights: Path) -> None:
        self.key = secrets.token_urlsafe()
        with tempfile.TemporaryFile() as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", str(Path(__file__).with_name("llama_server.py"))],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,  # Ctrl-C is for the parent to handle
                # Threads that spin while they wait slow to a crawl when anything else wants a core.
                env={"GOMP_SPINCOUNT": "10000", **os.environ},
            )
            atexit.register(self.stop)
            assert self._process.stdin
            assert self._process.stdout
            print(json.dumps({"path": str(weights), "key": self.key}), file=self._process.stdin, flush=True)
            ready = next((line for line in self._process.stdout if line.startswith("ready ")), None)
            if ready is None:
                log.seek(0)
                said = log.read().decode(errors="replace").strip().splitlines() or ["no message"]
                raise ModelError(f"The embedded server could not load {weights} ({said[0]}); try another GGUF file.")
        self.base_url = ready.split()[1] + "/v1"

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        self._process.kill()
        self._process.communicate()
        atexit.unregister(self.stop)


_servers: dict[Path, EmbeddedServer] = {}
_starting = threading.Lock()


def server_for(weights: Path) -> EmbeddedServer:
    with _starting:
        if weights not in _servers or not _servers[weights].running:
            _servers[weights] = EmbeddedServer(weights)
        return _servers[weights]
