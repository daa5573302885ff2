"""The one way to open rules: with their weights, their corrections and the examples that they retrieve."""

import logging
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from macgraph.documents.sources import Source
from macgraph.engine.engine import Engine
from macgraph.engine.mentions.value_lists import read_values
from macgraph.engine.rule_labels import label_rules
from macgraph.models.objects import Objects, set_aside_objects
from macgraph.rules.concept.personal import constitution as personal
from macgraph.rules.files import RuleSource, read_constitution, read_rule_corrections, read_rule_weights
from macgraph.rules.pattern import builtin
from macgraph.state.checking import validate_input
from macgraph.state.example import Example, TaskName
from macgraph.state.settings import ApplySettings
from macgraph.store.run_folder import RunFolder

log = logging.getLogger("macgraph")


def load_engine(source: RuleSource, *, examples: Source | None = None, **options: Any) -> Engine:
    """`options` are the fields of ApplySettings. A model may be an object, and a list of values a file."""
    stored = read_constitution(source)
    if isinstance(source, str | os.PathLike):
        if os.fspath(source) == builtin.NAME:
            log.warning("%s looks for no names, addresses or birth dates; %s does.", builtin.NAME, personal.NAME)
        if options.get("typed") and "@" in str(source) and not Path(source).exists():
            # RUN@vN. Rules get their labels when a run ends, so a version from the journal has none.
            train = RunFolder(os.fspath(source).rpartition("@")[0]).split_file("train")
            stored.rules = label_rules(stored.rules, _read_examples(train, stored.task))
        retrieves = stored.combination and stored.combination["shots"]
        if retrieves and examples is None and (run := RunFolder(source)).split_file("train").is_file():
            examples, options = run.split_file("train"), {"embedder": run.manifest().settings.embedder} | options
    settings, objects = _read_settings({}, options)
    pool = None if examples is None else _read_examples(examples, stored.task)
    return Engine(
        stored, settings, read_rule_weights(source, stored), read_rule_corrections(source, stored), pool, objects
    )


def configure(engine: Engine, *, examples: Source | None = None, **options: Any) -> Engine:
    """A copy with other options. A new `base_url` drops the key, which was for the old server."""
    kept = engine.settings.model_dump(exclude_unset=True, exclude={"api_key_env"} if "base_url" in options else None)
    settings, objects = _read_settings(kept, options)
    pool = engine.examples if examples is None else _read_examples(examples, engine.stored.task)
    return replace(engine, settings=settings, examples=pool, objects={**engine.objects, **objects})


def _read_settings(kept: Mapping[str, Any], options: Mapping[str, Any]) -> tuple[ApplySettings, Objects]:
    lists = {name: read_values(options[name]) for name in ("always", "never") if name in options}
    named, objects = set_aside_objects({**options, **lists})
    return validate_input(ApplySettings, {name: kept[name] for name in kept.keys() - options.keys()} | named), objects


def _read_examples(source: Source, task: TaskName) -> list[Example]:
    from macgraph.labels.dataset import read_dataset  # redaction needs none of the readers of labels

    return read_dataset(source, task=task).examples
