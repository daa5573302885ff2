from typing import Annotated, Literal

from typer import Argument


def prompt(role: Annotated[Literal["annotator", "decision", "creator", "editor"], Argument()]) -> None:
    """Print a role's built-in prompt, to edit and pass to --prompt."""
    from macgraph.nodes.prompts import with_prompts
    from macgraph.state.settings import Settings

    print(with_prompts(Settings()).prompts[role], end="")
