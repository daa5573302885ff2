"""Learn a short, readable list of rules from a few labelled examples, and apply it to new text.

The names below, `macgraph.langchain` and `macgraph.presidio` are the public interface. Subpackages are not, and may
change in any release.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from macgraph._applying import apply, export, restore
    from macgraph._constitution import Constitution, load
    from macgraph._graphs import learning_graph, probing_graph
    from macgraph._learning import correct, fork, learn, probe, resume, resume_probe
    from macgraph._run import Run
    from macgraph.documents.data_file import DataFile
    from macgraph.engine.vault.vault import Vault
    from macgraph.graph.apply import applying_graph
    from macgraph.state.errors import InputError, MacgraphError, ModelError
    from macgraph.state.review import Paused

__all__ = [
    "Constitution",
    "DataFile",
    "InputError",
    "MacgraphError",
    "ModelError",
    "Paused",
    "Run",
    "Vault",
    "apply",
    "applying_graph",
    "correct",
    "export",
    "fork",
    "learn",
    "learning_graph",
    "load",
    "probe",
    "probing_graph",
    "restore",
    "resume",
    "resume_probe",
]

# The hub's client would describe this machine with each download. It reads the variable when it is first imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

_MODULES = {
    "DataFile": "documents.data_file",
    "Paused": "state.review",
    "Run": "_run",
    "Vault": "engine.vault.vault",
    "applying_graph": "graph.apply",
    **dict.fromkeys(("apply", "export", "restore"), "_applying"),
    **dict.fromkeys(("Constitution", "load"), "_constitution"),
    **dict.fromkeys(("learning_graph", "probing_graph"), "_graphs"),
    **dict.fromkeys(("correct", "fork", "learn", "probe", "resume", "resume_probe"), "_learning"),
    **dict.fromkeys(("InputError", "MacgraphError", "ModelError"), "state.errors"),
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Import a public name on first use, so that `macgraph --help` does not wait for LangGraph."""
        if name not in _MODULES:
            raise AttributeError(f"module 'macgraph' has no attribute {name!r}")
        return getattr(import_module(f"macgraph.{_MODULES[name]}"), name)
