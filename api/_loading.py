"""Opening rules without LangChain or LangGraph, which take longer to import than patterns take to run."""

import os
from pathlib import Path
from typing import Any

from macgraph.documents.sources import Source
from macgraph.engine.applier import Applier
from macgraph.engine.rule_labels import label_rules
from macgraph.labels.dataset import read_dataset
from macgraph.rules.files import (
    RuleSource,
    read_constitution,
    read_rule_corrections,
    read_rule_weights,
    read_run_retrieval,
)
from macgraph.store.run_folder import RunFolder


def compile_apply_graph(applier: Applier) -> Any:
    from macgraph.graph.apply import compile_apply

    return compile_apply(applier)


def open_applier(
    path: RuleSource,
    *,
    examples: Source | None = None,
    cache: str | os.PathLike[str] | None = None,
    trace: str = "off",
    **settings: Any,
) -> Applier:
    stored = read_constitution(path)
    if isinstance(path, str | os.PathLike) and "@" in str(path) and not Path(path).exists() and settings.get("typed"):
        # RUN@vN. Rules get their labels when a run ends, so a version from the journal has none.
        train = read_dataset(RunFolder(os.fspath(path).rpartition("@")[0]).split_file("train"), task=stored.task)
        stored.rules = label_rules(stored.rules, train.examples)
    retrieval = read_run_retrieval(path, stored) if examples is None else {"examples": examples}
    own: dict[str, Any] = {"cache": cache, "trace": trace, "weights": read_rule_weights(path, stored)}
    own["corrections"] = read_rule_corrections(path, stored)
    return Applier(stored, retrieval | settings | own, compile_apply_graph)
