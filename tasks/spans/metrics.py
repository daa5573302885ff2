"""Exact-match figures for spans. They are worked out from counts summed over the corpus, never averaged."""

from collections import Counter
from collections.abc import Iterable

from macgraph.state.example import Example, Json, Range, Span
from macgraph.state.tries import Counts
from macgraph.tasks.whole_text import percent_by_label

_LABEL_TOTAL, _LABEL_FOUND = "label_total:", "label_found:"
_LABEL_CHARS, _LABEL_LEAKED = "label_chars:", "label_leaked:"
MOSTLY = 50.0  # a label that leaks this much, in per cent, is not covered


def count(example: Example, predicted: set[Range], dropped: int) -> Counts:
    gold = {(span.start, span.end) for span in example.spans}
    wanted, got = ({example.text[start:end] for start, end in ranges} for ranges in (gold, predicted))
    private, marked = (_characters(example.text, ranges) for ranges in (gold, predicted))
    labels = Counter(_LABEL_TOTAL + span.label for span in example.spans if span.label)
    labels.update(_LABEL_FOUND + s.label for s in example.spans if s.label and (s.start, s.end) in predicted)
    for span in example.spans:
        own = _characters(example.text, [(span.start, span.end)])
        labels.update({_LABEL_CHARS + span.label: len(own), _LABEL_LEAKED + span.label: len(own - marked)})
    return {
        "tp": len(wanted & got),
        "fp": len(got - wanted),
        "fn": len(wanted - got),
        "offset_tp": len(gold & predicted),
        "offset_fp": len(predicted - gold),
        "offset_fn": len(gold - predicted),
        "private_chars": len(private),
        "leaked_chars": len(private - marked),
        "marked_chars": len(marked),
        "dropped": dropped,
        **labels,
    }


def count_labels(example: Example, found: Iterable[Span]) -> Counts:
    """Count the found spans that have a label in the data, and those that were given the right one."""
    wanted = {(span.start, span.end, span.label) for span in example.spans if span.label}
    given = {(span.start, span.end, span.label) for span in found}
    return {"typed": len({s[:2] for s in wanted} & {s[:2] for s in given}), "typed_right": len(wanted & given)}


def _characters(text: str, ranges: Iterable[Range]) -> set[int]:
    return {offset for start, end in ranges for offset in range(start, end) if not text[offset].isspace()}


def leakage(counts: Counts) -> float:
    """The percentage of private characters that are left unmarked."""
    return 100 * counts.get("leaked_chars", 0) / max(1, counts.get("private_chars", 0))


def leakage_by_label(counts: Counts) -> dict[str, float]:
    """The percentage of each label's characters that are left unmarked. Spans with no label go under ""."""
    return percent_by_label(counts, _LABEL_LEAKED, _LABEL_CHARS)


def share_of_leakage(counts: Counts) -> dict[str, float]:
    """The points of `leakage` that each label accounts for."""
    whole = counts.get("private_chars", 0)
    return {label: _percent(counts.get(_LABEL_LEAKED + label, 0), whole) for label in leakage_by_label(counts)}


def protection(counts: Counts, beta: float, max_leak: float | None) -> float:
    """One third F-beta over exact phrases, and two thirds F over characters, where a leak weighs four false alarms.

    Each point of leakage above `max_leak` costs about a tenth of the score.
    """
    covered = counts.get("private_chars", 0) - counts.get("leaked_chars", 0)
    characters = {"tp": covered, "fn": counts.get("leaked_chars", 0), "fp": counts.get("marked_chars", 0) - covered}
    excess = 0 if max_leak is None else max(0, leakage(counts) - max_leak)
    return (f_beta(counts, beta) + 2 * f_beta(characters, 2 * beta)) / 3 / (1 + excess / 10)


def f_beta(counts: Counts, beta: float, prefix: str = "") -> float:
    """The F-beta score in percent. With nothing to find and nothing marked, it is 100."""
    tp, fp, fn = (counts.get(prefix + name, 0) for name in ("tp", "fp", "fn"))
    weighted_hits = (1 + beta**2) * tp
    return 100 * weighted_hits / (weighted_hits + beta**2 * fn + fp) if tp + fp + fn else 100.0


def report(counts: Counts, beta: float) -> dict[str, Json]:
    covered = counts.get("private_chars", 0) - counts.get("leaked_chars", 0)
    return {
        **_figures(counts, beta, ""),
        "offsets": _figures(counts, beta, "offset_") | {"beta": beta},
        "leakage": round(leakage(counts), 1),
        "on_target": _percent(covered, counts.get("marked_chars", 0)),
        "recall_by_label": percent_by_label(counts, _LABEL_FOUND, _LABEL_TOTAL),
        "leakage_by_label": {label: share for label, share in leakage_by_label(counts).items() if label},
        "dropped_phrases": counts.get("dropped", 0),
        **({"label_accuracy": _percent(counts["typed_right"], counts["typed"])} if counts.get("typed") else {}),
    }


def _figures(counts: Counts, beta: float, prefix: str) -> dict[str, float]:
    tp, fp, fn = (counts.get(prefix + name, 0) for name in ("tp", "fp", "fn"))
    return {
        "precision": _percent(tp, tp + fp),
        "recall": _percent(tp, tp + fn),
        "f1": round(f_beta(counts, 1, prefix), 1),
        "f_beta": round(f_beta(counts, beta, prefix), 1),
    }


def _percent(part: int, whole: int) -> float:
    return round(100 * part / max(1, whole), 1)
