"""The MAC paper's Table 5, sized for two cores: a student taught on other domains, judged on TAB passages."""

from functools import partial
from pathlib import Path
from typing import Literal, get_args

from macgraph import Constitution, load
from macgraph.distill.job import Distillation, check_extra, select_stages
from macgraph.distill.loss_curve import read_losses
from macgraph.engine.loading import configure
from macgraph.evals.data_sets import DataSet, load_maccrobat, load_pupa, load_tab_passages
from macgraph.evals.own_rows import RUNS
from macgraph.evals.rows import select_rows
from macgraph.evals.stages import Stages, learn_once
from macgraph.labels.dataset import read_dataset
from macgraph.state.distillation import Training
from macgraph.state.endpoints import Endpoint
from macgraph.state.example import Json
from macgraph.store.adapter_folder import AdapterFolder
from macgraph.store.run_folder import RunFolder

OTHER_DOMAINS = {"maccrobat": load_maccrobat, "pupa": load_pupa}
TEACHING_SECONDS = {"maccrobat": 1000, "pupa": 600}  # MACCROBAT's passages have far more kinds to learn
# Most of a writer's wordings lose their contest, and are still far better than the student's own.
_DISTILLING = {"student": "HuggingFaceTB/SmolLM2-135M-Instruct", "all_traces": True, "most_traces": 800, "epochs": 1}
_LISTING = RUNS["rules"] | {"max_calls": 160}
_FOR_THE_TEACHER = {*Endpoint.model_fields, "concurrency", "max_calls"}

Method = Literal["sft", "grpo"]


def bench_distill(data: Path, out: Path, rows: list[str] | None, settings: dict[str, Json]) -> dict[str, Json]:
    check_extra()
    teacher = {name: value for name, value in settings.items() if name in _FOR_THE_TEACHER}
    shared = {name: value for name, value in settings.items() if name in ("seed", "max_calls")}
    collecting, training = select_stages(_DISTILLING | {n: value for n, value in settings.items() if n not in teacher})
    tab, others = load_tab_passages(data), {name: load_set(data) for name, load_set in OTHER_DOMAINS.items()}

    def distil() -> dict[str, Json]:
        for name, other in others.items():
            budget = {"max_calls": None, "max_seconds": TEACHING_SECONDS[name]}
            learn_once(other, out / name, **RUNS["questions"] | teacher | shared | budget)
        folder = AdapterFolder(out / "adapters")
        job = Distillation([RunFolder(out / name) for name in others], folder, collecting, training)
        with folder.creating():
            job.collect()
            job.train()
            return job.summarise(job.compare(Endpoint(), job.judge(Endpoint())))

    runs = {
        "student-listing": partial(_run_mac, _LISTING | {"model": training.student} | shared),
        "student-mac": partial(_run_mac, {"model": training.student} | shared),
        "student-mac-plus": partial(_run_mac, {"adapters": out / "adapters"} | shared),
        "teacher-mac": partial(_run_mac, teacher | shared),
        **{method: partial(_run_baseline, method, training) for method in get_args(Method)},
    }
    fixed = {name: value for name, value in settings.items() if name != "concurrency"}
    with (stages := Stages(out)).open(fixed | {"data": [each.digest() for each in (tab, *others.values())]}):
        chosen, _ = select_rows(runs, rows)
        adapters = stages.once("adapters", distil) if "student-mac-plus" in chosen else None
        results = {name: stages.once(name, partial(runs[name], tab, out / name)) for name in chosen}
    return {"metric": "F1", "rows": results, "adapters": adapters}


def _run_mac(settings: dict[str, Json], tab: DataSet, out: Path) -> dict[str, Json]:
    rules = learn_once(tab, out, **RUNS["questions"] | settings)
    usage = (rules.summary or {})["usage"]
    budget = {"calls": usage["calls"], "tokens": usage["prompt_tokens"] + usage["reply_tokens"]}
    return _score(rules, tab, out) | budget | {"rules": rules.rules}


def _run_baseline(method: Method, training: Training, tab: DataSet, out: Path) -> dict[str, Json]:
    from macgraph.distill.baselines import train_baseline

    folder, examples = AdapterFolder(out), read_dataset(tab.train).examples
    with load([], model=training.student) as plain:
        train_baseline(method, examples, "spans", plain.engine.get_annotator(), training, folder)
    return _score(load([], adapters=out), tab, out) | {"calls": 0, "steps": len(read_losses(folder.of("annotator")))}


def _score(rules: Constitution, tab: DataSet, out: Path) -> dict[str, Json]:
    with Constitution(configure(rules.engine, cache=out.with_name("test-calls.sqlite"))) as cached:
        figures = cached.evaluate(tab.test)
    kept = {name: figures[name] for name in ("score", "interval", "precision", "recall", "examples")}
    return kept | {"unanswered": len(figures["failed"])}
