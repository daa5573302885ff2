"""Download from the Hugging Face Hub file by file: a snapshot needs a listing by commit, which a mirror may lack."""

from fnmatch import fnmatchcase
from pathlib import Path

from macgraph.state.errors import InputError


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
