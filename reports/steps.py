"""A run's steps, the changes between rules, and questions for a reviewer, for a terminal."""

from collections.abc import Sequence

from rich import box
from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from macgraph.reports.results import render_rules
from macgraph.reports.text import plain_text
from macgraph.state.example import Json
from macgraph.state.review import EditQuestion, Question, SignOffQuestion
from macgraph.state.rules import definition_of, describe_edit, format_rule, kind_of, needs_model
from macgraph.state.tries import Mistake
from macgraph.store.journal import Step

_GOOD = ("accepted", "best", "drafted")
_PLAIN_FROM_SCORES = ("no gain", "scored lower")


def render_step(step: Step) -> Text:
    edit = step.get("edit")
    where = f"{kind_of(edit):<10}" if edit and not needs_model(edit) else f"batch {step['batch']:>2}  "
    where = f"{'policy':<10}" if step["kind"] == "policy" or "cites" in (edit or {}) else where
    where = "" if step["kind"] == "probe" else where
    return Text.assemble((where, "dim"), _render_verdict(step), "  ", _render_details(step))


def render_history(steps: Sequence[Step], unit: str) -> Table:
    table = Table("Step", unit, "Version", "Verdict", box=box.SIMPLE_HEAD)
    table.add_column("What", overflow="fold")
    for step in steps:
        position = str(step["step"]), str(step["batch"]), f"v{step['version']}"
        table.add_row(*position, _render_verdict(step), _render_details(step))
    return table


def render_audit(decisions: Sequence[dict[str, Json]]) -> Table:
    table = Table("Step", "When", "Who", "Decision", box=box.SIMPLE_HEAD)
    table.add_column("On what, and why", overflow="fold")
    for made in decisions:
        subject = describe_edit(made["edit"]) if made["on"] == "edit" else "the constitution"
        wording = f' as "{made["text"]}"' if made.get("text") else ""
        said = subject + wording + f": {made['reason']}" * bool(made["reason"])
        table.add_row(str(made["step"]), made["when"], plain_text(made["by"]), made["decision"], plain_text(said))
    return table


def _render_verdict(step: Step) -> Text:
    return plain_text(f"{step['verdict']:<8}", "green" if step["verdict"] in _GOOD else "yellow")


def _render_details(step: Step) -> Text:
    parts = []
    if "score" in step:
        parts.append(f"version {step['version']} scores {step['score']:.1f} on validation")
    if trial := step.get("trial"):
        parts.append(f"{trial['before']:.1f} -> {trial['after']:.1f}")
    if edit := step.get("edit"):
        parts.append(describe_edit(edit))
    if step.get("reason") and step["reason"] not in _PLAIN_FROM_SCORES:
        parts.append(step["reason"] if step["kind"] in ("probe", "policy") and not parts else f"({step['reason']})")
    if by := step.get("approved_by"):
        parts.append(f"(approved by {by})")
    return plain_text("  ".join(parts))


def render_diff(lines: Sequence[str]) -> Group:
    return Group(*(plain_text(line, {"+": "green", "-": "red"}.get(line[0], "")) for line in lines))


def render_differences(documents: Sequence[dict[str, Json]]) -> RenderableType:
    table = Table("Document", "Only the old", "Only the new", box=box.SIMPLE_HEAD)
    for document in documents:
        sides = (document["old"], document["new"])
        are_spans = all(
            isinstance(side, list) and all(isinstance(e, dict) and "start" in e for e in side) for side in sides
        )
        cells = ("\n".join(span["text"] for span in side) if are_spans else str(side) for side in sides)
        table.add_row(*map(plain_text, (document["id"], *cells)))
    return table if documents else plain_text("They answer every document alike.")


def render_question(question: Question) -> Panel:
    problem = [plain_text(said, "bold red")] if (said := question.get("problem")) else []
    if question["kind"] == "sign_off":
        return Panel(Group(*_render_sign_off(question), *problem), title="Sign-off", title_align="left")
    parts = [*_render_edit(question), *problem]
    if definition_of(question["edit"]):
        parts.append(plain_text(f"To reword this rule, give another {kind_of(question['edit'])}.", "dim"))
    title = f"Review: batch {question['batch']}" if question["batch"] else "Review"
    return Panel(Group(*parts), title=title, title_align="left")


def _render_edit(question: EditQuestion) -> list[RenderableType]:
    reasoning = plain_text(f"\nReasoning: {question['edit']['reasoning']}")
    parts: list[RenderableType] = [render_diff(question["diff"]), reasoning]
    if trial := question["trial"]:
        scores = "on {examples} examples: {before:.1f} -> {after:.1f}".format(**trial)
        parts.append(plain_text(f"{question['metric']} {scores}", "bold"))
        if (lost := trial["answers_lost"]) > 0:
            parts.append(plain_text(f"With it, the annotator could not answer {lost} example(s).", "red"))
        parts += _render_mistakes("Fixed", trial["fixed"]) + _render_mistakes("Broke", trial["broke"])
    return parts


def _render_mistakes(heading: str, mistakes: list[Mistake]) -> list[RenderableType]:
    lines = [f'  {m["kind"].replace("_", " ")} "{m["phrase"]}" in {m["example"]}: {m["context"]}' for m in mistakes]
    return [plain_text("\n".join([f"{heading}:", *lines]) if lines else f"{heading}: nothing")]


def _render_sign_off(question: SignOffQuestion) -> list[RenderableType]:
    version = question["version"]
    score = "" if version["score"] is None else f", {question['metric']} {version['score']:.1f} on validation"
    title = plain_text(f"Version {version['number']}{score}", "bold")
    parts = [title, render_rules([format_rule(rule) for rule in version["rules"]]), plain_text(question["combination"])]
    parts += [
        plain_text(f"{when.title()} marked: {value}")
        for when, own in question.get("listed", {}).items()
        for value in own
    ]
    parts += map(plain_text, question.get("treatments", ()))
    parts += [plain_text(warning, "bold red") for warning in question["warnings"]]
    if question["lacks"]:
        parts.append(plain_text("\nApproved, but not in this version:", "bold"))
        parts += [plain_text(f"  {lack['edit']}: {lack['why']}") for lack in question["lacks"]]
    if "latest" in question["choices"]:
        parts.append(plain_text(f"\n`latest` ships version {question['latest']['number']} instead:", "bold"))
        parts.append(render_rules([format_rule(rule) for rule in question["latest"]["rules"]]))
    return parts
