"""The embedded model on whole documents: what ending lists early saves, and what smaller chunks change.

python tests/measure_long_documents.py DOCUMENTS.jsonl
"""

import argparse
import json
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import macgraph
from macgraph.tasks.spans.task import SpanTask

RULES = [{"id": "r1", "text": "Mark dates."}, {"id": "r2", "text": "Mark the names of people."}]
ROWS = [(1200, 120, False), (1200, 120, True), (400, 50, True), (240, 40, True)]
SHOWN = ("f1", "interval", "precision", "recall", "leakage", "failed", "calls", "tokens")


def measure(documents, size, overlap, ends_early, folder):
    rules = folder / "constitution.json"
    rules.write_text(json.dumps({"format": 1, "rules": RULES, "chunking": {"size": size, "overlap": overlap}}))
    ending = nullcontext() if ends_early else patch.object(SpanTask, "early_end", return_value=None)
    with ending, macgraph.load(rules) as constitution:
        started = time.perf_counter()
        figures = constitution.evaluate(documents)
    return {name: figures[name] for name in SHOWN} | {"seconds": round(time.perf_counter() - started)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for size, overlap, ends_early in ROWS:
            figures = measure(given.documents, size, overlap, ends_early, Path(scratch))
            print(f"{size} characters, {'ended early' if ends_early else 'waited for'}: {json.dumps(figures)}")
