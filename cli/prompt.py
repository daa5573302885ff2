from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from macgraph.state.errors import InputError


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
