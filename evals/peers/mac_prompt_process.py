"""mac-prompt's own process, because it prints, writes files, changes the environment and exits on an error."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import mac.display
import mac.epoch_pipeline

NEVER = 86_400  # seconds


def _disable_timeouts(*arguments: Any, build: Any = mac.example._build_config, **settings: Any) -> Any:
    """Build its config without the fixed 120 s timeout, after which it scores a reply as an empty one."""
    config = build(*arguments, **settings)
    for part in config.values():
        if isinstance(part, dict) and "timeout" in part:
            part["timeout"] = NEVER
    return config


def main() -> None:
    job = json.load(sys.stdin)
    mac.example._build_config = _disable_timeouts
    # Its opening animation and its closing charts take seconds, and are no part of learning.
    mac.display.MACDisplay.banner = lambda *_, **__: None
    mac.epoch_pipeline.EpochBatchConstitutionalPipeline._create_training_plots = lambda *_: None

    def metric(prediction: list[str], gold: list[str]) -> float:
        given, wanted = set(map(str, prediction or [])), set(gold)
        if given == wanted or not job["partial_credit"]:
            return float(given == wanted)
        return 2 * len(given & wanted) / (len(given) + len(wanted))

    train, val = ([mac.Example(text, answer) for text, answer in job[split]] for split in ("train", "val"))
    began = time.monotonic()
    compiled = mac.MAC(**job["settings"]).compile(train, val, metric)
    result = {"rules": compiled.rules, "seconds": time.monotonic() - began}
    Path(job["result"]).write_text(json.dumps(result), encoding="utf-8")


if __name__ == "__main__":
    main()
