"""Resolve a model's name to a local GGUF file, downloading and converting it once."""

import re
from pathlib import Path

from filelock import FileLock
from rich.console import Console
from rich.progress import Progress

from macgraph.models.hub import Repository, explain_failed_download, models_folder
from macgraph.state.errors import InputError
from macgraph.store.files import replace_atomically

_REPOSITORY = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::([\w.-]+))?")
_PREFERRED_QUANTISATIONS = ("q4_k_m", "q4_0", "q8_0")
_CONFIG_FILES = ["config.json", "tokenizer*.json", "*.jinja"]
# Vision projectors, draft models and importance matrices. A model's own name may say "MTP", or "imatrix-Q4_0".
_NOT_A_MODEL = re.compile(r"(?i:mmproj|imatrix(?!.*q\d))|(mtp|eagle3|dflash|dspark)-")
_SHARD = re.compile(r"-\d{5}-of-\d{5}")


def resolve_gguf(model: str) -> Path:
    """Return the GGUF file for a path, a folder of safetensors, or a hub repository with optional `:quantisation`."""
    path = Path(model).expanduser()
    if path.is_file():
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise InputError(f"{model} is not a GGUF file; pass a GGUF file or a hub repository as the model.")
        return path
    if model.lower().endswith(".gguf") and ":" not in model:
        raise InputError(f"{model} does not exist; check the path.")
    local = (path / "config.json").is_file()
    repository = _REPOSITORY.fullmatch(model)
    if not local and not repository:
        raise InputError(
            f'The model "{model}" is neither a GGUF file nor a hub repository (owner/name); '
            "if it is on a server, add --base-url, such as https://api.openai.com/v1."
        )

    stamp = "".join(f"-{file.stat().st_mtime_ns}" for file in sorted(path.glob("*.safetensors"))[:1]) if local else ""
    folder = models_folder() / (re.sub(r"[^\w.-]", "--", path.resolve().name if local else model) + stamp)
    folder.mkdir(parents=True, exist_ok=True)
    ready = folder / "ready"  # names the file to load; written last
    with FileLock(folder / "lock"):
        if not ready.exists():
            if repository and not local:
                name = _download(repository[1], repository[2], folder)
            else:
                name = _convert(model, path, folder)
            with replace_atomically(ready) as scratch:
                scratch.write_text(name, encoding="utf-8")
    return folder / ready.read_text(encoding="utf-8")


def _download(repository: str, quantisation: str | None, folder: Path) -> str:
    from macgraph.models.embedded.convert import check_convertible

    with explain_failed_download(repository):
        hub = Repository(repository)
        if wanted := pick_gguf(repository, hub.files, quantisation):
            hub.download(wanted, folder)
            return wanted[0]
        check_convertible(repository, hub.download(_CONFIG_FILES))
        source = hub.download([*_CONFIG_FILES, "model*.safetensors"])
    return _convert(repository, source, folder)


def pick_gguf(repository: str, names: list[str], quantisation: str | None) -> list[str]:
    """Pick a GGUF file and its other shards from `names`. Empty if there is none."""
    files = sorted(n for n in names if n.lower().endswith(".gguf") and not _NOT_A_MODEL.search(n.rpartition("/")[2]))
    choices = [re.escape(quantisation)] if quantisation else _PREFERRED_QUANTISATIONS
    # The whole name first, so that Q6_K is not Q6_K_L; and never the end of another, as F16 is of BF16.
    patterns = [rf"(?<![a-z\d]){choice}{end}" for choice in choices for end in (r"(?!\w)", "")]
    matches = (name for pattern in patterns for name in files if re.search(pattern, name, re.IGNORECASE))
    chosen = next(matches, files[0] if files and not quantisation else None)
    if chosen is None and quantisation:
        raise InputError(f'{repository} has no GGUF file with "{quantisation}" in its name; leave that part out.')
    return [name for name in files if chosen and _SHARD.sub("", name) == _SHARD.sub("", chosen)]


def _convert(model: str, source: Path, folder: Path) -> str:
    from macgraph.models.embedded.convert import check_convertible, convert

    check_convertible(model, source)
    target = folder / "model.gguf"
    with Progress(console=Console(stderr=True)) as progress, replace_atomically(target) as scratch:
        bar = progress.add_task("Converting the model (once)", total=None)
        convert(source, scratch, lambda done, count: progress.update(bar, completed=done, total=count))
    return target.name
