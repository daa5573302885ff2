import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from macgraph.cli import data_options as d
from macgraph.cli import options as o
from macgraph.documents.data_file import DataFile
from macgraph.state.errors import InputError, MacgraphError, ModelError

MISSES_SHOWN = 20

_LeakLimit = Annotated[
    float | None, Option("--max-leak", help="Exit with 1 if more than this leaks.", metavar="PERCENT", min=0, max=100)
]
_Baseline = Annotated[Path | None, Option(help="Exit with 1 if these score higher or leak less.", metavar="RULES")]
_Experiment = Annotated[str | None, Option(help="Run in LangSmith; masked without --trace-text.", metavar="DATASET")]


@o.with_options(o.MODEL, o.CALLS, o.RETRIEVAL, d.FILE, d.LABELS, o.SCORING, o.LISTS, o.TRACING)
def evaluate(
    context: Context,
    constitution: o.Rules,
    data: o.Data,
    as_json: o.AsJson = False,
    task: o.Task = None,
    leak_limit: _LeakLimit = None,
    baseline: _Baseline = None,
    typed: o.Typed = None,
    adapters: o.Adapters = None,
    examples: o.Examples = None,
    seed: o.Seed = None,
    cache: o.Cache = None,
    langsmith: _Experiment = None,
) -> None:
    """Score a constitution on labelled examples."""
    import macgraph
    from macgraph.cli.terminal import on_ctrl_c, out, print_json, say, show_document_progress
    from macgraph.labels.dataset import Dataset, read_dataset
    from macgraph.reports.results import render_misses, render_scores

    advice = "The same command carries on from here." if cache else "With --cache, an evaluation can be carried on."
    settings = o.read_settings(context)
    source, labelled = _fit_rules_to_data(constitution, d.build_data_file(data, context), settings.pop("task", None))
    rules = macgraph.load(source, examples=examples, cache=cache, trace=o.read_trace_mode(context), **settings)
    if leak_limit is not None and rules.engine.stored.task != "spans":
        raise InputError("Only rules for spans can leak; leave out --max-leak.")
    if baseline and not isinstance(labelled, Dataset):  # a pipe can be read only once
        labelled = read_dataset(labelled, task=rules.engine.stored.task)
    with on_ctrl_c(lambda: advice), rules, show_document_progress() as progress:
        if langsmith:
            from macgraph.evals.experiment import run_experiment

            with redirect_stdout(sys.stderr):  # LangSmith prints a link
                figures = run_experiment(rules, labelled, langsmith, with_text=context.params["trace_text"])
        else:
            figures = rules.evaluate(labelled, on_progress=progress, misses=True)
        if baseline:
            with macgraph.load(baseline, examples=examples, cache=cache, **settings) as other:
                figures["baseline"] = other.evaluate(labelled, on_progress=progress)
    if as_json:
        print_json(figures)
    else:
        columns = {"Baseline": figures["baseline"], "Score": figures} if baseline else {"Score": figures}
        out.print(render_scores(columns, f"{figures['examples']} examples"))
        if figures.get("misses"):
            out.print(render_misses(figures["misses"], MISSES_SHOWN))
    for name, cause in figures["failed"].items():
        say(f"Not scored: {name}: {cause}.")
    if figures["failed"]:
        raise ModelError(f"{len(figures['failed'])} example(s) got no answer, so the scores leave them out.")
    _check_limits(figures, leak_limit)


def _check_limits(figures: dict[str, Any], leak_limit: float | None) -> None:
    leaked, private = figures.get("leaked_characters", 0), figures.get("private_characters", 0)
    leakage = figures.get("leakage")
    if leak_limit is not None and not private:
        raise InputError("Nothing in this data is labelled as private, so it cannot show a leak; label some.")
    if leak_limit is not None and 100 * leaked > leak_limit * private:
        raise MacgraphError(f"{leakage}% of private text leaks ({leaked} characters), above --max-leak.")
    if not (before := figures.get("baseline")):
        return
    if leaked > before.get("leaked_characters", 0):
        raise MacgraphError(f"{leakage}% of private text leaks, against {before['leakage']}% for the baseline.")
    measure = "score" if before["metric"] == figures["metric"] else "f1" if "f1" in figures else "accuracy"
    if figures[measure] < before[measure]:
        raise MacgraphError(f"These rules score {figures[measure]}, against {before[measure]} for the baseline.")


def _fit_rules_to_data(path: Path, data: DataFile, task: Any) -> tuple[Any, Any]:
    from macgraph.labels.dataset import read_dataset
    from macgraph.learning.fitting import fit_rules
    from macgraph.rules.files import read_unverified
    from macgraph.state.rules import model_rules

    stored = read_unverified(path)  # loading it verifies it
    if "task" not in stored.model_fields_set and model_rules(stored.rules) == stored.rules:
        labelled = read_dataset(data, task=task)
        return fit_rules(stored, labelled), labelled
    if task not in (None, stored.task):
        raise InputError(f'These rules are for the task "{stored.task}"; leave out --task.')
    return path, data
