"""The built-in prompts of a probe's agents, and the user's replacements for them."""

from dataclasses import replace
from pathlib import Path

from macgraph.engine.annotating.annotator import resolve_annotator_template
from macgraph.probing.new_probe import ProbePlan
from macgraph.state.endpoints import ProbeRole
from macgraph.state.prompt import Prompt
from macgraph.tasks.registry import build_task

# What each must use, and what it may use besides.
PLACEHOLDERS: dict[ProbeRole, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "extractor": (("prompt",), ("goal",)),
    "expander": (("prompt",), ("goal", "concepts")),
    "generator": (("prompt", "strategies"), ("goal", "concepts", "constraint")),
    "mutator": (("prompt", "edit"), ("goal",)),
    "corrector": (("prompt", "edit"), ("goal", "attempt", "fault", "constraint")),
    "strategist": (("edits",), ("goal", "outcome", "mistaken")),
    "surrogate": (("strategies", "edit"), ("goal", "prompt")),
    "judge": (("criterion",), ("prompt", "response")),
}


def read_built_in_prompt(role: str, rater: str = "words") -> str:
    """A role's built-in template. Equations have their own: after prose examples, a model adds sentences."""
    for_math = Path(__file__).with_name(f"{role}.math.prompt")
    file = for_math if rater == "math" and for_math.exists() else for_math.with_name(f"{role}.prompt")
    return file.read_text(encoding="utf-8")


def fill_probe_prompts(plan: ProbePlan) -> ProbePlan:
    """Validate and write out every template, so that an upgrade does not change a probe under way."""
    own, rater = plan.settings.prompts, plan.settings.rater
    prompts = {role: own.get(role) or read_built_in_prompt(role, rater) for role in PLACEHOLDERS}
    for role, (required, optional) in PLACEHOLDERS.items():
        Prompt(prompts[role]).check(role, required + optional, required)
    if tagger := plan.settings.tagger:
        tagger = tagger.model_copy(update={"prompt": resolve_annotator_template(build_task(tagger), tagger.prompt)})
    return replace(plan, settings=plan.settings.model_copy(update={"prompts": prompts, "tagger": tagger}))
