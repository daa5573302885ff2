"""Where downloaded models are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def models_folder() -> Path:
    """The folder of downloaded models. Copied to a machine with no network, its models work there."""
    return Path(os.environ.get("MACGRAPH_MODELS") or user_cache_path("macgraph") / "models")
