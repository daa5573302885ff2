from macgraph.cli import options as o


def inspect(data: o.Data, as_json: o.AsJson = False) -> None:
    """Show what a data file holds, and what is odd about it."""
    from collections import Counter

    from macgraph.cli.terminal import out, print_json
    from macgraph.readers.dataset import read
    from macgraph.reports.text import plain

    dataset = read(data)
    spans = [span for example in dataset.examples for span in example.spans]
    found = {
        "format": dataset.format,
        "task": "spans",
        "examples": len(dataset.examples),
        "spans": len(spans),
        "characters": sum(len(example.text) for example in dataset.examples),
        "labels": dict(Counter(span.label for span in spans if span.label).most_common()),
        "warnings": dataset.warnings,
    }
    if as_json:
        print_json(found)
        return
    lines = ["{format}: {examples:,} examples, {characters:,} characters, {spans:,} spans".format(**found)]
    lines += [
        f"  {count:>6,}  {label}" for label, count in Counter(s.label or "(no label)" for s in spans).most_common()
    ]
    lines += [f"Warning: {warning}" for warning in dataset.warnings]
    out.print(plain("\n".join(lines)), soft_wrap=True)
