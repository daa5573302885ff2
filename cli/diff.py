from typing import Annotated

from typer import Argument

from macgraph.cli import options as o

Side = Annotated[str, Argument(help="A file of rules, a run, or a run's version such as RUN@v2.")]


def diff(old: Side, new: Side, as_json: o.AsJson = False) -> None:
    """Compare the rules of two versions, runs or files."""
    from macgraph.cli.terminal import out, print_json
    from macgraph.readers.rules import read_constitution
    from macgraph.reports.steps import diff_lines
    from macgraph.state.rules import rule_diff

    lines = rule_diff(read_constitution(old).rules, read_constitution(new).rules)
    changes = {
        name: [line[2:] for line in lines if line[0] == sign] for name, sign in (("removed", "-"), ("added", "+"))
    }
    if as_json:
        print_json(changes)
    else:
        out.print(diff_lines(lines) if any(changes.values()) else "The rules are the same.", soft_wrap=True)
