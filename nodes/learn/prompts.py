"""The built-in prompts, which lie beside their nodes, and the user's replacements for them."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from string import Template

from macgraph.applying import annotator
from macgraph.learning.new_run import Plan
from macgraph.models.roles import task_for
from macgraph.state.endpoints import ROLES, Role
from macgraph.state.errors import InputError
from macgraph.state.prompt import Prompt
from macgraph.state.settings import Settings
from macgraph.tasks.protocol import Task
from macgraph.tasks.wording import described

_FILES = {"annotator": "annotate", "decision": "decide", "creator": "create", "editor": "edit"}
_BRIEFING = ("rules", "errors", "phrases", "trend", "rejected", "guidelines", "max_rules", "max_rule_chars")
_ALLOWED = {
    "annotator": ("rules", "text"),
    "decision": (*_BRIEFING, "actions"),
    "creator": (*_BRIEFING, "reasoning"),
    "editor": (*_BRIEFING, "reasoning", "rule"),
}
_REQUIRED = {"annotator": ("rules", "text"), "decision": ("errors",), "creator": ("errors",), "editor": ("rule",)}


def prompt_for(role: Role, task: Task, own: str | None = None, wording: Mapping[str, str] | None = None) -> str:
    """A role's template, in the task's words."""
    if own is not None:
        Prompt(own).check(role, _ALLOWED[role], _REQUIRED[role])
        return own
    file = Path(__file__).with_name(f"{_FILES[role]}.prompt")
    template = (file if file.exists() else Path(annotator.__file__).with_name("annotator.prompt")).read_text(
        encoding="utf-8"
    )
    return Template(template).safe_substitute({**task.wording, **(wording or {})})


def with_prompts(settings: Settings) -> Settings:
    """The same settings with every role's template checked and written out."""
    task = task_for(settings)
    prompts = {
        role: prompt_for(role, task, settings.prompts.get(role), _wording(role, task, settings)) for role in ROLES
    }
    if settings.guidelines and not any("guidelines" in Template(text).get_identifiers() for text in prompts.values()):
        raise InputError("No prompt uses $guidelines, so they would go unread; add it to the creator's prompt.")
    return settings.model_copy(update={"prompts": prompts})


def with_prompts_written(plan: Plan) -> Plan:
    """Prompts depend on the task and its labels, which are known once the data is read."""
    return replace(plan, settings=with_prompts(plan.settings))


def with_prompts_after(old: Settings, new: Settings) -> Settings:
    """For a fork: a built-in prompt follows the new settings, and any other is kept."""
    built_in = with_prompts(old.model_copy(update={"prompts": {}})).prompts
    own = {role: text for role, text in new.prompts.items() if text != built_in[role]}
    return with_prompts(new.model_copy(update={"prompts": own}))


def _wording(role: Role, task: Task, settings: Settings) -> dict[str, str]:
    wording = {**task.wording, **(task.cluster_wording if settings.group_errors else {})}
    if role == "creator" and settings.propose_patterns and settings.takes_patterns:
        wording["rule_advice"] = f"{task.wording['rule_advice']} {task.wording['pattern_advice']}"
    return described(wording, settings.describe) if settings.describe.strip() else wording
