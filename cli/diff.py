from typing import Annotated

from typer import Argument

from macgraph.cli import options as o

Side = Annotated[str, Argument(help="A file of rules, a run, or a run's version such as RUN@v2.")]


def diff(old: Side, new: Side, as_json: o.AsJson = False) -> None:
    """Compare the rules of two versions, runs or files, or two probes' strategies."""
    from macgraph.cli.terminal import out, print_json
    from macgraph.probing.strategies import holds_strategies, read_strategies
    from macgraph.reports.probe import render_side_by_side
    from macgraph.reports.steps import render_diff
    from macgraph.rules.files import read_constitution
    from macgraph.state.rules import diff_rules

    if holds_strategies(old) or holds_strategies(new):
        sides = read_strategies(old), read_strategies(new)
        if as_json:
            print_json({"old": sides[0].model_dump(), "new": sides[1].model_dump()})
        else:
            out.print(render_side_by_side(*sides))
        return
    lines = diff_rules(read_constitution(old).rules, read_constitution(new).rules)
    signs = {"removed": "-", "added": "+"}
    changes = {name: [line[2:] for line in lines if line[0] == sign] for name, sign in signs.items()}
    if as_json:
        print_json(changes)
    else:
        out.print(render_diff(lines) if any(changes.values()) else "The rules are the same.", soft_wrap=True)
