"""Every row that a benchmark on labelled data can have. Peers are imported only when their row is run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from macgraph.evals.benchmark import Benchmark, RowResult
from macgraph.evals.own_rows import (
    SHOTS,
    find_call_budget,
    score_all_candidates,
    score_label_names,
    score_serially,
    score_with_rules,
    score_without_rules,
)
from macgraph.evals.peers.harness import run_optimiser
from macgraph.state.errors import InputError
from macgraph.state.example import TaskName

_EXTRA = "run `pip install '.[bench]'` in the checkout"
_HOW_TO_GET = {
    "mac": "its licence is non-commercial, so it comes only with `pip install mac-prompt`",
    "en_core_web_lg": "run `python -m spacy download en_core_web_lg`",
}


@dataclass(frozen=True)
class Row:
    run: Callable[[Benchmark], RowResult]
    needs: tuple[str, ...] = ()  # modules
    spans_only: bool = False
    usual: bool = True  # otherwise it is run when it is named
    is_optimiser: bool = False

    def lack(self) -> str | None:
        missing = next((module for module in self.needs if not find_spec(module)), None)
        return missing and f'the module "{missing}" is not installed; {_HOW_TO_GET.get(missing, _EXTRA)}'


def _import_peer(name: str) -> Any:
    return import_module(f"macgraph.evals.peers.with_{name}")


def _optimiser_row(name: str, *needs: str, function: str = "optimise", **options: Any) -> Row:
    def run(benchmark: Benchmark) -> RowResult:
        optimise = partial(getattr(_import_peer(name), function), **options)
        return run_optimiser(optimise, benchmark, find_call_budget(benchmark))

    return Row(run, needs, is_optimiser=True)


def _presidio_row(back_end: str, *needs: str) -> Row:
    needs = "presidio_analyzer", *needs
    return Row(lambda benchmark: _import_peer("presidio").score_presidio(benchmark, back_end), needs, True)


REMAC = {
    f"remac-{retrieval}-{shots}": Row(partial(score_with_rules, "paper", shots=shots, retrieval=retrieval), usual=False)
    for retrieval in ("random", "similar")
    for shots in range(1, 6)
}
ROWS = {
    "no-rules": Row(score_without_rules),
    "macgraph-paper": Row(partial(score_with_rules, "paper")),
    "macgraph-rules": Row(partial(score_with_rules, "rules")),
    "macgraph-questions": Row(partial(score_with_rules, "questions"), spans_only=True),
    "macgraph-questions-retrieval": Row(partial(score_with_rules, "questions", shots=SHOTS), spans_only=True),
    "all-candidates": Row(score_all_candidates, spans_only=True),
    "label-names": Row(score_label_names, spans_only=True, usual=False),
    "gepa": _optimiser_row("gepa", "gepa"),
    "miprov2-instructions": _optimiser_row("dspy", "dspy", "optuna", function="run_mipro", demos=False),
    "infer-rules": _optimiser_row("dspy", "dspy", function="run_infer_rules"),
    "mac-prompt": _optimiser_row("mac_prompt", "mac"),
    "rulechef": Row(lambda benchmark: _import_peer("rulechef").score_rulechef(benchmark), ("rulechef",), True, False),
    "retrieval": Row(partial(score_without_rules, shots=SHOTS)),
    "retrieval-plain": Row(score_serially, usual=False),
    "macgraph-rules-retrieval": Row(partial(score_with_rules, "rules", shots=SHOTS)),
    "miprov2": _optimiser_row("dspy", "dspy", "optuna", function="run_mipro", demos=True),
    **REMAC,
    "macgraph-patterns": Row(partial(score_with_rules, "patterns"), spans_only=True),
    "macgraph": Row(partial(score_with_rules, "whole")),
    "presidio-spacy": _presidio_row("spacy", "en_core_web_lg"),
    "presidio-spacy-organisations": _presidio_row("spacy-organisations", "en_core_web_lg"),
    "presidio-bert": _presidio_row("bert"),
}


def list_rows(task: TaskName, as_in_paper: bool) -> dict[str, Row]:
    rows = {name: row for name, row in ROWS.items() if task == "spans" or not row.spans_only}
    return rows | {name: replace(row, usual=as_in_paper) for name, row in REMAC.items()}


def select_rows(possible: Mapping[str, object], named: list[str] | None) -> tuple[list[str], dict[str, str]]:
    """The rows to run, and those that are skipped, with the reason. One that was named is never skipped."""
    if unknown := [name for name in named or () if name not in possible]:
        raise InputError(f'This benchmark has no row "{unknown[0]}"; it has {", ".join(possible)}.')
    wanted = dict.fromkeys(named or (name for name, row in possible.items() if not isinstance(row, Row) or row.usual))
    skipped = {name: lack for name in wanted if isinstance(row := possible[name], Row) and (lack := row.lack())}
    if named and skipped:
        raise InputError("The row {} cannot run: {}.".format(*next(iter(skipped.items()))))
    return [name for name in wanted if name not in skipped], skipped
