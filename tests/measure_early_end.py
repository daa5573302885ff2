"""What the embedded server saves on whole documents by ending lists that run away.

python tests/measure_early_end.py RULES DOCUMENTS.jsonl
"""

import argparse
import json
import time
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import macgraph
from macgraph.tasks.spans import SpanTask

WAYS = {"waited for": lambda: patch.object(SpanTask, "early_end", return_value=None), "ended early": nullcontext}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rules")
    parser.add_argument("documents", type=Path)
    given = parser.parse_args()
    for name, way in WAYS.items():
        with way(), macgraph.load(given.rules) as constitution:
            started = time.perf_counter()
            figures = constitution.evaluate(given.documents)
        print(f"{name}: {time.perf_counter() - started:.0f} s", json.dumps(figures))
