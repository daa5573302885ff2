from collections import Counter
from typing import Any

from typer import Context

from macgraph.cli import data_options as d
from macgraph.cli import options as o


@o.with_options(d.FILE, d.LABELS)
def inspect(context: Context, data: o.Data, as_json: o.AsJson = False, task: o.Task = None) -> None:
    """Show what a data file holds, and what is odd about it."""
    from macgraph.cli.terminal import print_json, print_lines
    from macgraph.labels.dataset import read_dataset

    dataset = read_dataset(d.build_data_file(data, context), task=context.params["task"])
    spans = [span for example in dataset.examples for span in example.spans]
    calls = [call for example in dataset.examples for call in example.calls or ()]
    classes = [example.label for example in dataset.examples if example.label]
    labels = Counter([span.label for span in spans] + [call["name"] for call in calls] + classes)
    found: dict[str, Any] = {
        "format": dataset.format,
        "task": dataset.task,
        "examples": len(dataset.examples),
        "spans": len(spans),
        "calls": len(calls),
        "characters": sum(len(example.text) for example in dataset.examples),
        "labels": {label: count for label, count in labels.most_common() if label},
        "warnings": dataset.warnings,
    }
    if as_json:
        print_json(found)
        return
    answers = {
        "spans": f"{len(spans):,} spans",
        "label": f"{len(labels):,} classes",
        "tools": f"{len(calls):,} calls of {len(labels):,} functions",
        "text": f"{sum(example.output is not None for example in dataset.examples):,} outputs",
    }
    lines = ["{format}: {examples:,} examples, {characters:,} characters, ".format(**found) + answers[dataset.task]]
    lines += [f"  {count:>6,}  {label or '(no label)'}" for label, count in labels.most_common()]
    print_lines(lines + [f"Warning: {warning}" for warning in dataset.warnings])
