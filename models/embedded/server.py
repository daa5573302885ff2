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

from macgraph.models.embedded.matrix_product import find_usable_library
from macgraph.models.embedded.prefixes import PrefixCopier
from macgraph.state.errors import ModelError

# On a CPU, generating a token takes one pass over the weights, which replies in one batch share.
SLOTS = 4
STOCK_ENGINE = "MACGRAPH_STOCK_ENGINE"  # 1 leaves llama.cpp's routines and options as they come, and waits for replies
_TUNING = {
    "GOMP_SPINCOUNT": "10000",  # threads that spin for longer slow to a crawl when anything else wants a core
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # huge pages make that pass quicker
}


class EmbeddedServer:
    def __init__(self, weights: Path, *adapters: Path, tuned: bool) -> None:
        tuning = {"tuned": tuned, "library": find_usable_library() if tuned else None}
        self.tuned = tuned
        self.key = secrets.token_urlsafe()
        with tempfile.TemporaryFile() as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", str(Path(__file__).with_name("llama_server.py"))],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,  # Ctrl-C is for the parent to handle
                env=_TUNING | dict(os.environ),
            )
            atexit.register(self.stop)
            assert self._process.stdin
            assert self._process.stdout
            request = {"path": str(weights), "adapters": list(map(str, adapters)), "key": self.key, "slots": SLOTS}
            print(json.dumps(request | tuning), file=self._process.stdin, flush=True)
            ready = next((line for line in self._process.stdout if line.startswith("ready ")), None)
            if ready is None:
                log.seek(0)
                lines = log.read().decode(errors="replace").strip().splitlines() or ["no message"]
                what = f"{weights} with its adapters" if adapters else weights
                raise ModelError(f"The embedded server could not load {what} ({lines[0]}); try another GGUF file.")
        _, address, *memory_file = ready.split()
        self.base_url = address + "/v1"
        self.prefixes = PrefixCopier(address, self.key, SLOTS, *memory_file) if memory_file else None

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        self._process.kill()
        self._process.communicate()
        atexit.unregister(self.stop)


_servers: dict[tuple[object, ...], EmbeddedServer] = {}
_start_lock = threading.Lock()


def server_for(weights: Path, *adapters: Path) -> EmbeddedServer:
    tuned = os.environ.get(STOCK_ENGINE) != "1"
    # An adapter may be trained again in its place.
    key = weights, tuned, *((file, file.stat().st_mtime_ns) for file in adapters)
    with _start_lock:
        if key not in _servers or not _servers[key].is_running:
            _servers[key] = EmbeddedServer(weights, *adapters, tuned=tuned)
        return _servers[key]
