"""Prompt templates: turns headed [system], [user] or [assistant], with $names for what is filled in."""

import re
from collections.abc import Collection
from string import Template

from macgraph.state.errors import InputError

_HEADING = re.compile(r"^\[(system|user|assistant)\][ \t]*$", re.MULTILINE)
_EMPTY_LINE = re.compile(r"^\$\{?(\w+)\}?\n", re.MULTILINE)


class Prompt:
    """A chat template, parsed into turns."""

    def __init__(self, template: str) -> None:
        lead, *parts = _HEADING.split(re.sub(r"\r\n?", "\n", template))
        turns = [("system" if parts else "user", lead), *zip(parts[::2], parts[1::2], strict=True)]
        self._turns = [(speaker, text.strip()) for speaker, text in turns if text.strip()]

    def check(self, role: str, allowed: Collection[str], required: Collection[str]) -> None:
        used = {name for _, text in self._turns for name in Template(text).get_identifiers()}
        if unknown := sorted(used - set(allowed)):
            offered = ", ".join(f"${name}" for name in allowed)
            raise InputError(f"The {role} prompt uses ${unknown[0]}; it can use {offered}, and $$ for a dollar sign.")
        if missing := sorted(set(required) - used):
            raise InputError(
                f"The {role} prompt lacks ${missing[0]}; `macgraph prompt {role}` prints one to start from."
            )

    def from_line_with(self, name: str) -> "Prompt":
        """The last turn from the line where `name` stands, to ask again without repeating all that came before."""
        speaker, text = self._turns[-1]
        lines = text.split("\n")
        first = next((n for n, line in enumerate(lines) if name in Template(line).get_identifiers()), 0)
        return Prompt("\n".join([f"[{speaker}]", *lines[first:]]))

    def render(self, **values: object) -> list[tuple[str, str]]:
        """Fill in the turns, in one pass and after they are told apart, so no value is read as a template."""

        def fill(text: str) -> str:
            if "$" not in text:
                return text
            text = _EMPTY_LINE.sub(lambda line: line[0] if values.get(line[1]) != "" else "", text + "\n")
            return Template(text).safe_substitute(values).strip()

        return [(speaker, content) for speaker, text in self._turns if (content := fill(text))]
