from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from macgraph.cli import options as o


def lint(
    constitution: o.Rules,
    examples: Annotated[
        Path | None, Option(help="Labelled examples whose private values no rule may quote.", metavar="DATA")
    ] = None,
    as_json: o.AsJson = False,
) -> None:
    """Check rules for contradictions, repeats, untaught concepts and private values. It calls no model."""
    from macgraph.cli.terminal import out, print_json
    from macgraph.labels.dataset import read_dataset
    from macgraph.nodes.learn.prompts import fill_prompts
    from macgraph.reports.text import plain_text
    from macgraph.rules.files import list_taught, read_constitution
    from macgraph.rules.lint import lint_rules
    from macgraph.rules.private_values import PrivateValues
    from macgraph.state.settings import Settings

    stored, usual = read_constitution(constitution), fill_prompts(Settings())
    rules, taught = stored.rules, list_taught(constitution, stored)
    labelled = read_dataset(examples).examples if examples else []
    values = PrivateValues(labelled, everyday=" ".join(usual.prompts.values()))
    found = [{"rule": number, "problem": problem} for number, problem in lint_rules(rules, values, taught)]
    if as_json:
        print_json({"rules": len(rules), "problems": found})
    else:
        lines = ["Rule {rule}: {problem}.".format(**finding) for finding in found]
        out.print(plain_text("\n".join(lines) or f"No problem found in {len(rules)} rule(s)."), soft_wrap=True)
    if found:
        raise Exit(1)
