"""A probe's strategies and figures, for a terminal."""

from itertools import zip_longest

from rich.console import Group, RenderableType
from rich.table import Column, Table

from macgraph.probing.strategies_file import SharedStrategy, StrategiesFile
from macgraph.reports.results import render_cost, render_rules
from macgraph.reports.text import build_table, plain_text
from macgraph.state.example import Json
from macgraph.state.probe import STEERED


def render_probe(summary: dict[str, Json]) -> Group:
    parts: list[RenderableType] = []
    strategies = [SharedStrategy.model_validate(strategy) for strategy in summary["strategies"]]
    for kind in ("good", "bad"):
        if texts := _format_strategies(strategies, kind):
            parts += [plain_text(f"{kind.title()} strategies", "bold"), render_rules(texts)]
    if line := format_surrogate(summary):
        parts.append(plain_text(line))
    if steering := summary["steering"]:
        headings = f"{steering['prompts']} unseen prompts, {steering['seeds']} seed(s)", *map(str.title, STEERED)
        rows = ([name, *cells] for name, cells in format_steering(steering).items())
        parts += [build_table(headings, rows, of_figures=True), plain_text(format_gain(steering), "bold")]
    else:
        parts.append(plain_text(f"There are no steering figures: {summary['not_steered']}."))
    return Group(*parts, render_cost(summary["usage"]))


def format_surrogate(summary: dict[str, Json]) -> str:
    figures = summary["surrogate"]
    if not figures or None in figures.values():
        return ""
    change = "{before:.1f} with the first draft, {after:.1f} now".format(**figures)
    return f"Surrogate accuracy on {figures['traces']} balanced test traces: {change}."


def format_steering(steering: dict[str, Json]) -> dict[str, list[str]]:
    arms = [steering[arm] for arm in STEERED]
    rows = {
        f"Success within {step} step(s), %": [_format_mean(share, 1) for share in shares]
        for step, shares in enumerate(zip(*(arm["within"] for arm in arms), strict=True), 1)
    }
    rows["  95% interval"] = ["{:.0f} to {:.0f}".format(*arm["interval"]) for arm in arms]
    if steering["self_bleu"] is not None:
        rows[f"Self-BLEU ({steering['self_bleu']:.2f} unedited)"] = [_format_mean(arm["self_bleu"], 2) for arm in arms]
    return rows | {"Invalid edits": [f"{arm['invalid']} of {arm['edits']}" for arm in arms]}


def format_gain(steering: dict[str, Json]) -> str:
    unguided, guided = (steering[arm]["within"][-1]["mean"] for arm in STEERED)
    low, high = steering["gain_interval"]
    times = f", {guided / unguided:.1f} times as often" if unguided else ""
    return f"Gain: {guided - unguided:+.1f} points (95% interval {low:+.0f} to {high:+.0f}){times}"


def render_side_by_side(*sides: StrategiesFile) -> Table:
    columns = (Column(plain_text(f"{side.target}\n{side.goal}"), overflow="fold") for side in sides)
    table = Table("", *columns, show_lines=True)
    for kind in ("good", "bad"):
        for texts in zip_longest(*(_format_strategies(side.rules, kind) for side in sides), fillvalue=""):
            table.add_row(kind.title(), *map(plain_text, texts))
    return table


def _format_strategies(strategies: list[SharedStrategy], kind: str) -> list[str]:
    return [s.text + f" ({s.successes} of {s.edits} succeeded)" * bool(s.edits) for s in strategies if s.kind == kind]


def _format_mean(figure: dict[str, Json], digits: int) -> str:
    return f"{figure['mean']:.{digits}f}" + ("" if figure["spread"] is None else f" ± {figure['spread']:.{digits}f}")
