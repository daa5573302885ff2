"""mac-prompt's own process, because it prints, writes files, changes the environment and exits on an error."""

import json
import sys
import time
from pathlib import Path

import mac


def main() -> None:
    job = json.load(sys.stdin)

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
