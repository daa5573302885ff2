"""Rules and scores for a terminal."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

from rich.console import Group, RenderableType
from rich.table import Table

from macgraph.reports.text import build_table, plain_text
from macgraph.state.example import Json
from macgraph.state.inference import UNION, describe_combination

_HEADINGS = {
    "leakage": "Private characters leaked, %",
    "on_target": "Marked characters that are private, %",
    "f1": "F1",
    "recall": "Recall over distinct phrases",
    "precision": "Precision over distinct phrases",
    "entity_recall": "Entities with every mention marked, %",
    "direct_recall": "  direct identifiers, %",
    "quasi_recall": "  quasi-identifiers, %",
    "token_precision": "Marked tokens that are private, %",
    "label_accuracy": "Found spans with the right label, %",
    "accuracy": "accuracy",
    "macro_f1": "macro F1",
    "overlap": "overlap",
    "exact": "exact",
}


def render_rules(texts: Sequence[str], notes: Sequence[str | None] = ()) -> RenderableType:
    table = Table.grid(padding=(0, 1))
    table.add_column(justify="right")
    table.add_column(overflow="fold")
    for number, (text, note) in enumerate(zip_longest(texts, notes), 1):
        table.add_row(f"  {number}.", plain_text(text))
        if note:
            table.add_row("", plain_text(note, "dim"))
    return table if texts else plain_text("  (no rules)")


def render_scores(columns: Mapping[str, dict[str, Json]], title: str) -> Table:
    """A table with one column for each set of figures."""
    sets = [format_figures(figures) for figures in columns.values()]
    names = dict.fromkeys(name for figures in sets for name in figures)
    rows = ([name, *(figures.get(name, "") for figures in sets)] for name in names)
    return build_table([title, *columns], rows, of_figures=True)


def format_figures(figures: dict[str, Json]) -> dict[str, str]:
    """Whichever figures the task has, by their headings."""
    low, high = figures["interval"]
    metric = figures["metric"]
    rows = {metric: f"{figures['score']:.1f}", "  95% interval": f"{low:.0f} to {high:.0f}"}
    shares = {}
    if mentions := figures.get("offsets"):
        shares["Recall over mentions"], shares["Precision over mentions"] = mentions["recall"], mentions["precision"]
        shares[f"F{mentions.get('beta', 1):g} over mentions"] = mentions["f_beta"]
    shares |= {heading: figures[key] for key, heading in _HEADINGS.items() if key in figures and heading != metric}
    shares |= {f"Recall of {label}": recall for label, recall in figures.get("recall_by_label", {}).items()}
    counts = {f"Examples with a wrong {kind}": count for kind, count in figures.get("faults", {}).items()}
    counts |= {f"{c['label']} taken for {c['taken_for']}": c["count"] for c in figures.get("confusions", ())}
    if "dropped_phrases" in figures:
        counts["Phrases not in the text"] = figures["dropped_phrases"]
    return rows | {name: f"{share:.1f}" for name, share in shares.items()} | {n: str(c) for n, c in counts.items()}


def render_summary(summary: dict[str, Json]) -> Group:
    title = plain_text(f"Rules (version {summary['version']})", "bold")
    policy = summary.get("policy")
    cited = {rule["text"]: f"Policy: {rule['cites']}" for rule in policy["rules"]} if policy else {}
    examples = (example and f"Example: {example}" for example in summary["rule_examples"])
    notes = [cited.get(text) or example for text, example in zip_longest(summary["rules"], examples)]
    parts = [title, render_rules(summary["rules"], notes)]
    if summary["combination"] != UNION:
        parts.append(plain_text(describe_combination(summary["combination"])))
    if untested := summary.get("untested_identifiers"):
        parts.append(plain_text(f"The data holds no {', '.join(untested)}, so it never tested those rules."))
    if compared := summary["test"] or summary["validation"]:
        before, after, (low, high) = compared["before"], compared["after"], compared["gain_interval"]
        name = "Held-out test" if summary["test"] else "Validation"
        parts.append(render_scores({"Before": before, "After": after}, f"{name}, {after['examples']} examples"))
        gain = f"Gain: {after['score'] - before['score']:+.1f} {after['metric']}"
        parts.append(plain_text(f"{gain} (95% interval {low:+.0f} to {high:+.0f})", "bold"))
        if not summary["test"]:
            caveat = "The rules were chosen on these examples, which flatters them; --test gives a fair score."
            parts.append(plain_text(caveat))
    if corrections := summary.get("corrections"):
        parts += render_corrections(corrections)
    if policy:
        parts += _render_policy(policy, [rule for rule in cited if rule not in summary["rules"]], cited)
    if agreement := summary.get("agreement"):
        parts.append(plain_text(describe_agreement(agreement), "bold"))
    if not compared and (policy or agreement):
        parts.append(plain_text("There is no score until a person has labelled some documents, for --val or `eval`."))
    if summary["stopped_early"]:
        parts.append(plain_text(f"Learning stopped early: {summary['stopped_early']}."))
    return Group(*parts, render_cost(summary["usage"]))


def render_corrections(made: dict[str, Json]) -> list[RenderableType]:
    fixes = {"list": "the private list of values", None: "nothing: it does not hold"}
    rows = [
        (c["example"], c["kind"].replace("_", " "), c["phrase"], fixes.get(c["by"], c["by"])) for c in made["changes"]
    ]
    counts = (
        "{checks} corrected text(s) are kept as checks. {always} listed value(s) are always marked, and {never} never."
    )
    table = build_table(("In", "Was", "Phrase", "Fixed by"), rows)
    return [plain_text(counts.format(**made), "bold"), table if rows else plain_text("The rules pass them all.")]


def render_misses(misses: Sequence[dict[str, Json]], most: int) -> Table:
    rows = ((miss["id"], miss["label"], miss["text"]) for miss in misses[:most])
    caption = f"and {len(misses) - most} more; --json lists all" if len(misses) > most else None
    return build_table(("Missed in", "Label", "Phrase"), rows, caption=caption)


def _render_policy(policy: dict[str, Json], others: list[str], cited: Mapping[str, str]) -> list[RenderableType]:
    parts: list[RenderableType] = []
    if others:
        parts += [plain_text("Drafted from the policy, and not in that list", "bold")]
        parts += [render_rules(others, [cited[text] for text in others])]
    if policy["unused"]:
        parts += [plain_text("Sentences of the policy that no rule uses", "bold"), render_rules(policy["unused"])]
    if policy["documents"]:
        parts.append(plain_text("The model labelled {labelled} of {documents} document(s).".format(**policy)))
    return parts


def describe_agreement(figures: dict[str, Json]) -> str:
    return (
        "Agreement with the model, on {examples} {split} document(s) that it labelled: F1 {f1:.1f}. "
        "These rules leave {leakage:.1f}% of what it marks, and it marks {on_target:.1f}% of what they do."
    ).format(**figures)


def render_cost(usage: dict[str, Json]) -> RenderableType:
    return plain_text(f"Cost: {usage['calls']:,} calls, {usage['prompt_tokens'] + usage['reply_tokens']:,} tokens")


def render_estimate(costs: Mapping[str, Mapping[str, int]]) -> Table:
    rows = ((case, f"{cost['calls']:,}", f"{round(cost['tokens'], -3):,}") for case, cost in costs.items())
    caption = "A run that stops early costs less."
    return build_table(("Estimate", "Calls", "Tokens"), rows, of_figures=True, caption=caption)
