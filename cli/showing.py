"""The commands that show what a run, a constitution or a prompt holds. None calls a model."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

import macgraph
from macgraph.cli import options as o
from macgraph.state.errors import InputError


def history(run: o.Run, as_json: o.AsJson = False) -> None:
    """List a run's steps, versions and decisions."""
    from macgraph.cli.terminal import out, print_json
    from macgraph.reports.steps import render_audit, render_history

    opened = macgraph.Run(run)
    if as_json:
        print_json({"steps": opened.steps, "decisions": opened.decisions})
        return
    out.print(render_history(opened.steps, "Epoch" if opened.is_probe else "Batch"))
    if decisions := opened.decisions:
        out.print(render_audit(decisions))


def report(
    run: o.Run,
    out: Annotated[Path | None, Option(help="Where to write the page. [RUN/report.html]", metavar="FILE")] = None,
    no_text: Annotated[bool, Option("--no-text", help="Leave out all document text.")] = False,
) -> None:
    """Write one HTML page with a run's rules and their evidence. It calls no model."""
    print(macgraph.Run(run).report(out, with_text=not no_text))


_Format = Annotated[
    Literal["markdown", "prompt", "langchain"], Option(help="`prompt` is the exact request, with its schema.")
]
_Out = Annotated[Path | None, Option(help="Where to write. [standard output]", metavar="FILE", show_default=False)]


def export(constitution: o.Rules, format: _Format = "markdown", out: _Out = None) -> None:
    """Write the rules as Markdown, as a request to a model, or as a LangChain prompt."""
    from macgraph.cli.terminal import say
    from macgraph.reports.text import reveal_invisible

    to_file = out if str(out) != "-" else None
    exported = macgraph.export(constitution, format, out=to_file)
    if to_file:
        say(f"Wrote {to_file}.")
    else:
        print(reveal_invisible(exported) if format == "markdown" else exported, end="")


def lint(
    constitution: o.Rules,
    examples: Annotated[
        Path | None, Option(help="Labelled examples whose private values no rule may quote.", metavar="DATA")
    ] = None,
    as_json: o.AsJson = False,
) -> None:
    """Check rules for contradictions, repeats, untaught concepts and private values. It calls no model."""
    from macgraph.cli.terminal import print_json, print_lines
    from macgraph.labels.dataset import read_dataset
    from macgraph.nodes.learn.prompts import fill_prompts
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
        print_lines(lines or [f"No problem found in {len(rules)} rule(s)."])
    if found:
        raise Exit(1)


def prompt(
    role: Annotated[str, Argument(help="annotator, decision, creator or editor; or a probe's, such as generator.")],
    data: Annotated[Path | None, Option(help="Word it for the task and labels of these examples. [spans]")] = None,
    rater: Annotated[str, Option(help="For a probe's role: math has prompts of its own.", metavar="NAME")] = "words",
) -> None:
    """Print a role's built-in prompt, to edit and pass to --prompt."""
    from macgraph.learning.new_run import plan_run
    from macgraph.nodes.learn.prompts import fill_prompts
    from macgraph.nodes.probe.prompts import PLACEHOLDERS, read_built_in_prompt
    from macgraph.state.settings import Settings

    if role in PLACEHOLDERS:
        print(read_built_in_prompt(role, rater), end="")
        return
    settings = plan_run(Settings(), data, data, None, None).settings if data else Settings()
    prompts = {str(name): text for name, text in fill_prompts(settings).prompts.items()}
    if role not in prompts:
        raise InputError(f'"{role}" is not a role; choose one of {", ".join([*prompts, *PLACEHOLDERS])}.')
    print(prompts[role], end="")
