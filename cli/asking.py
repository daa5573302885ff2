"""Ask a reviewer at the terminal."""

import sys

from rich.prompt import Prompt

from macgraph.cli.terminal import err, say
from macgraph.reports.steps import render_question
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.state.review import Question, validate_answer

_FOLLOW_UP = {"reword": ("text", "New wording"), "refuse": ("reason", "Why")}


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def ask_at_terminal(question: Question, by: str) -> dict[str, Json] | None:
    """Prompt until there is a valid answer. Returns None if the reviewer puts it off."""
    err.print(render_question(question))
    choices = [*question["choices"], "later"]
    while True:
        try:
            decision = Prompt.ask("Decision", choices=choices, case_sensitive=False, console=err)
            if decision == "later":
                return None
            field, label = _FOLLOW_UP.get(decision, ("reason", "Why (optional)"))
            return validate_answer(question, {"decision": decision, "by": by, field: Prompt.ask(label, console=err)})
        except InputError as problem:
            say(str(problem), "red")
        except EOFError:
            return None
