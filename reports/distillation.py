"""What `macgraph distill` collected, trained and compared, for a terminal."""

from rich.console import Group

from macgraph.reports.text import build_table, plain_text
from macgraph.state.example import Json

_FIGURES = {
    "samples": "Samples",
    "topped_up": "Topped up",
    "input_tokens": "Input tokens",
    "output_tokens": "Output tokens",
    "mean_input_tokens": "Mean input",
    "mean_output_tokens": "Mean output",
}


def render_distillation(summary: dict[str, Json]) -> Group:
    rows, lines = [], []
    for role, figures in summary["roles"].items():
        rows.append([role, *(f"{figures[name]:,.0f}" for name in _FIGURES)])
        lines.append(plain_text(f"{role}: {_describe_outcome(figures)}."))
        if compared := summary["comparison"].get(role):
            said = compared["inputs"] and f"On {compared['inputs']} held-out inputs, {_describe_comparison(compared)}."
            lines.append(plain_text(f"  {said or 'It has no held-out input to be compared on.'}"))
    return Group(build_table(["Role", *_FIGURES.values()], rows, of_figures=True), *lines)


def _describe_outcome(figures: dict[str, Json]) -> str:
    if figures["adapter"]:
        losses = f"loss {figures['first_loss']:.2f} to {figures['last_loss']:.2f} in {figures['steps']} steps"
        return f"adapter {figures['adapter']} from {figures['chats']} chats, {losses}"
    if not figures["enough"]:
        return f"keeps the base model, as it has {'too few traces' if figures['calls'] else 'no call to learn from'}"
    return "not trained"


def _describe_comparison(compared: dict[str, Json]) -> str:
    if wins := compared.get("wins"):
        unjudged = f", and {wins['no_verdict']} got no verdict" if wins["no_verdict"] else ""
        return f"the adapter won {wins['adapter']}, lost {wins['base']} and tied {wins['tie']}{unjudged}"
    unusable = "{base} replies were unusable without the adapter and {adapter} with it".format(**compared["unusable"])
    if not (scores := compared["scores"]):
        return unusable
    before, after, (low, high) = scores["before"], scores["after"], scores["gain_interval"]
    change = f"{after['metric']} went from {before['score']} to {after['score']} (a gain of {low:+.0f} to {high:+.0f})"
    return f"{change}; {unusable}" if any(compared["unusable"].values()) else change
