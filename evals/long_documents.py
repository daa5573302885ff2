"""The embedded model on whole documents: what ending lists early saves, and what smaller chunks change."""

import time
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

from macgraph import load
from macgraph.engine.annotating.span_annotator import SpanAnnotator
from macgraph.evals.data_sets import load_suite_set
from macgraph.state.example import Json

RULES = ["Mark dates.", "Mark the names of people."]
ROWS = [(1200, 120, False), (1200, 120, True), (400, 50, True), (240, 40, True)]


def bench_long_documents(data: Path) -> dict[str, Json]:
    documents, rows = load_suite_set(data, "tab").val[1:7], {}
    for size, overlap, ends_early in ROWS:
        ending = nullcontext() if ends_early else patch.object(SpanAnnotator, "_build_early_end", return_value=None)
        with ending, load({"rules": RULES, "chunking": {"size": size, "overlap": overlap}}) as constitution:
            began = time.monotonic()
            found = constitution.evaluate(documents)
        rows[f"{size}, {'ended early' if ends_early else 'waited for'}"] = found | {"seconds": time.monotonic() - began}
    return {"metric": "F1", "rows": rows}
