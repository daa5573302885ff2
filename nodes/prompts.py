"""The built-in prompts, which lie beside their nodes, and the user's replacements for them."""

from pathlib import Path
from string import Template

from macgraph.runtime.parts import task_for
from macgraph.state.prompt import Prompt
from macgraph.state.settings import ROLES, Role, Settings
from macgraph.tasks.protocol import Task

_FILES = {"annotator": "annotate", "decision": "decide", "creator": "create", "editor": "edit"}
_BRIEFING = ("rules", "errors", "phrases", "trend", "rejected", "max_rules", "max_rule_chars")
_ALLOWED = {
    "annotator": ("rules", "text"),
    "decision": (*_BRIEFING, "actions"),
    "creator": (*_BRIEFING, "reasoning"),
    "editor": (*_BRIEFING, "reasoning", "rule"),
}
_REQUIRED = {"annotator": ("rules", "text"), "decision": ("errors",), "creator": ("errors",), "editor": ("rule",)}


def prompt_for(role: Role, task: Task, own: str | None = None) -> str:
    """A role's template, in the task's words."""
    if own is not None:
        Prompt(own).check(role, _ALLOWED[role], _REQUIRED[role])
        return own
    template = Path(__file__).with_name(f"{_FILES[role]}.prompt").read_text(encoding="utf-8")
    return Template(template).safe_substitute(task.wording)


def with_prompts(settings: Settings) -> Settings:
    """The same settings with every role's template checked and written out."""
    task = task_for(settings)
    prompts = {role: prompt_for(role, task, settings.prompts.get(role)) for role in ROLES}
    return settings.model_copy(update={"prompts": prompts})
