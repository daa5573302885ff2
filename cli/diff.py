from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import macgraph
from macgraph.cli import options as o

Side = Annotated[str, Argument(help="A file of rules, a run, or a run's version such as RUN@v2.")]
On = Annotated[Path | None, Option(help="Also show what they mark differently in these documents.", metavar="DATA")]


@o.with_options(o.MODEL)
def diff(context: Context, old: Side, new: Side, on: On = None, as_json: o.AsJson = False) -> None:
    """Compare the rules of two versions, runs or files, or two probes' strategies."""
    from macgraph.cli.terminal import out, print_json
    from macgraph.probing.strategies import holds_strategies, read_strategies
    from macgraph.reports.probe import render_side_by_side
    from macgraph.reports.steps import render_diff, render_differences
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
    before, after = map(_list_values, (old, new))
    lines += [f"- {line}" for line in before if line not in after]
    lines += [f"+ {line}" for line in after if line not in before]
    signs = {"removed": "-", "added": "+"}
    changes: dict[str, Any] = {name: [line[2:] for line in lines if line[0] == sign] for name, sign in signs.items()}
    differences = _compare_answers(old, new, on, o.read_settings(context)) if on else None
    if as_json:
        print_json(changes | ({"documents": differences} if on else {}))
    else:
        out.print(render_diff(lines) if any(changes.values()) else "The rules are the same.", soft_wrap=True)
        if differences is not None:
            out.print(render_differences(differences))


def _list_values(side: str) -> list[str]:
    from macgraph.rules.files import read_rule_corrections, read_unverified

    made = read_rule_corrections(side, read_unverified(side))
    return [*(f"Always mark: {v}" for v in made.always), *(f"Never mark: {v}" for v in made.never)] if made else []


def _compare_answers(old: str, new: str, documents: Path, settings: dict[str, Any]) -> list[dict[str, Any]]:
    from macgraph.engine.differences import list_differences

    with macgraph.load(old, **settings) as before, macgraph.load(new, **settings) as after:
        return list(list_differences(before.engine, after.engine, documents))
