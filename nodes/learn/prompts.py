"""The built-in prompts, which lie beside their nodes, and the user's replacements for them."""

from dataclasses import replace
from pathlib import Path
from string import Template

from macgraph.engine.annotating.annotator import resolve_annotator_template
from macgraph.learning.new_run import RunPlan
from macgraph.state.endpoints import Role
from macgraph.state.errors import InputError
from macgraph.state.prompt import Prompt
from macgraph.state.settings import Settings
from macgraph.tasks.registry import build_task
from macgraph.tasks.wording import read_prompt

_BRIEFING = ("rules", "errors", "phrases", "trend", "rejected", "refused", "guidelines", "max_rules", "max_rule_chars")
# Each agent's file, what its template must use, and what it may use beside the briefing.
_AGENTS: dict[Role, tuple[str, str, tuple[str, ...]]] = {
    "decision": ("decide.prompt", "errors", ("actions",)),
    "creator": ("create.prompt", "errors", ("reasoning", "analysis", "goal", "contrast")),
    "editor": ("edit.prompt", "rule", ("reasoning", "analysis", "rule", "contrast")),
}


def fill_prompts(settings: Settings) -> Settings:
    """The same settings with every role's template checked and written out."""
    task, own = build_task(settings), settings.prompts
    prompts: dict[Role, str] = {"annotator": resolve_annotator_template(task, own.get("annotator"))}
    for role, (file, required, optional) in _AGENTS.items():
        prompts[role] = own[role] if role in own else read_prompt(Path(__file__).with_name(file), task.wording)
        Prompt(prompts[role]).check(role, _BRIEFING + optional, [required])
    if settings.guidelines and not any("guidelines" in Template(text).get_identifiers() for text in prompts.values()):
        raise InputError("No prompt uses $guidelines, so they would go unread; add it to the creator's prompt.")
    return settings.model_copy(update={"prompts": prompts})


def fill_plan_prompts(plan: RunPlan) -> RunPlan:
    """Fill in a plan's prompts, which depend on the task and the labels that its data showed."""
    return replace(plan, settings=fill_prompts(plan.settings))


def fill_fork_prompts(old: Settings, new: Settings) -> Settings:
    """Fill in a fork's prompts: a built-in one follows the new settings, and any other is kept."""
    built_in = fill_prompts(old.model_copy(update={"prompts": {}})).prompts
    own = {role: text for role, text in new.prompts.items() if text != built_in[role]}
    return fill_prompts(new.model_copy(update={"prompts": own}))
