"""Download from the Hugging Face Hub file by file: a snapshot needs a listing by commit, which a mirror may lack."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

from platformdirs import user_cache_path

from macgraph.state.errors import InputError

_ENCODER_FILES = ["*.json", "*.txt", "*.model", "model.safetensors"]


def models_folder() -> Path:
    """The folder of downloaded models. Copied to a machine with no network, its models work there."""
    return Path(os.environ.get("MACGRAPH_MODELS") or user_cache_path("macgraph") / "models")


@contextmanager
def explain_failed_download(what: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's and the system's
        raise InputError(
            f"{what} could not be downloaded from huggingface.co ({type(error).__name__}); check the name and "
            f"the network, or run `macgraph fetch` on another machine and copy its models to {models_folder()}."
        ) from error


class Repository:
    def __init__(self, name: str) -> None:
        from huggingface_hub import HfApi

        self.name = name
        self.files = HfApi().list_repo_files(name)

    def download(self, patterns: list[str], folder: Path | None = None) -> Path:
        """Download matching files into `folder` or the hub's cache, and return the repository's local root."""
        from huggingface_hub import hf_hub_download

        wanted = [file for file in self.files if file in patterns or any(fnmatchcase(file, p) for p in patterns)]
        if not wanted:
            raise InputError(f"{self.name} has no file like {' or '.join(patterns)}; name another repository.")
        paths = [Path(hf_hub_download(self.name, file, local_dir=folder)) for file in wanted]
        return paths[0].parents[wanted[0].count("/")]


def fetch_model(name: str, role: str) -> Path:
    """The folder of an embedder or an encoder, which is downloaded once and then works with no network."""
    if Path(name).is_dir():
        return Path(name)
    if name.startswith((".", "/", "~")):
        raise InputError(f"The {role} {name} is no folder; give its whole path.")
    folder = models_folder() / re.sub(r"[^\w.-]", "--", name)
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch, explain_failed_download(f"The {role} {name}"):
            try:
                Repository(name).download(_ENCODER_FILES, Path(scratch, "model"))
                Path(scratch, "model").rename(folder)
            except Exception:
                if not folder.is_dir():  # or another process was quicker
                    raise
    return folder
