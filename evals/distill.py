"""The MAC paper's Table 5, sized for two cores: a student taught on other domains, judged on TAB passages."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal

from macgraph._constitution import Constitution, load
from macgraph._learning import learn, resume
from macgraph.distill.job import Distillation, check_extra, select_stages
from macgraph.distill.loss_curve import read_losses
from macgraph.engine.loading import configure
from macgraph.evals.data_sets import MACCROBAT, PUPA, DataSet, cut_passages, load_tab_passages
from macgraph.evals.rows import select_rows
from macgraph.evals.stages import Stages
from macgraph.labels.dataset import read_dataset
from macgraph.state.endpoints import Endpoint
from macgraph.state.example import Json
from macgraph.store.adapter_folder import AdapterFolder
from macgraph.store.run_folder import RunFolder

OTHER_DOMAINS = {"maccrobat": MACCROBAT, "pupa": PUPA}
TEACHING_CALLS = {"maccrobat": 260, "pupa": 120}  # MACCROBAT's passages have far more spans to learn from
CALLS = 160
_DISTILLING = {"student": "HuggingFaceTB/SmolLM2-135M-Instruct", "fewest_traces": 16}
_PROSE = {"patterns": False, "weigh_prose": False, "patience": 0, "max_calls": CALLS}
# Short trials leave more of the budget to the agents, whose traces are the scarce ones.
_TEACHING = _PROSE | {"gate": "strict"}
_FOR_THE_TEACHER = {*Endpoint.model_fields, "concurrency", "max_calls"}

log = logging.getLogger("macgraph")


def bench_distill(data: Path, out: Path, named: list[str] | None, options: dict[str, Json]) -> dict[str, Json]:
    check_extra()
    bench = _Bench(data, out, options)
    fixed = {name: value for name, value in options.items() if name != "concurrency"}
    with bench.stages.open(fixed | {"data": bench.digests}):
        return {"name": "distill", "metric": "F1", **bench.run(named)}


class _Bench:
    def __init__(self, data: Path, out: Path, options: dict[str, Json]) -> None:
        self._teacher = {name: value for name, value in options.items() if name in _FOR_THE_TEACHER}
        distilling = {name: value for name, value in options.items() if name not in self._teacher}
        self._collecting, self._training = select_stages(_DISTILLING | distilling)
        self._tab = load_tab_passages(data)
        self._others = {name: cut_passages(data, path) for name, path in OTHER_DOMAINS.items()}
        self.digests = [each.digest() for each in (self._tab, *self._others.values())]
        self._out, self.stages = out, Stages(out)
        self._shared = {name: options[name] for name in ("seed", "max_calls") if name in options}

    def run(self, named: list[str] | None) -> dict[str, Json]:
        student = {"model": self._training.student}
        rows: dict[str, Callable[[str], Json]] = {
            "student-mac": partial(self._run_mac, student),
            "student-mac-plus": partial(self._run_mac, {"adapters": self._out / "adapters"}),
            "teacher-mac": partial(self._run_mac, self._teacher),
            "sft": partial(self._run_baseline, "sft"),
            "grpo": partial(self._run_baseline, "grpo"),
        }
        chosen, _ = select_rows(dict.fromkeys(rows), named)
        distilled = self.stages.once("adapters", self._distil) if "student-mac-plus" in chosen else None
        results = {name: self.stages.once(name, partial(rows[name], name)) for name in chosen}
        return {"rows": results, "adapters": distilled}

    def _distil(self) -> dict[str, Json]:
        for name, data in self._others.items():
            self._learn(name, data, _TEACHING | self._teacher | self._shared | {"max_calls": TEACHING_CALLS[name]})
        folder = AdapterFolder(self._out / "adapters")
        runs = [RunFolder(self._out / name) for name in self._others]
        job = Distillation(runs, folder, self._collecting, self._training)
        with folder.creating():
            job.collect()
            job.train()
            return job.summarise(job.compare(Endpoint(), job.judge(Endpoint())))

    def _learn(self, name: str, data: DataSet, settings: dict[str, Json]) -> Constitution:
        if (folder := RunFolder(self._out / name)).manifest_file.exists():
            return resume(folder.path)
        log.info("Learning the rules of %s.", name)
        return learn(data.train, val=data.val, out=folder.path, **settings)

    def _run_mac(self, model: dict[str, Json], name: str) -> dict[str, Json]:
        rules = self._learn(name, self._tab, _PROSE | model | self._shared)
        usage = (rules.summary or {})["usage"]
        budget = {"calls": usage["calls"], "tokens": usage["prompt_tokens"] + usage["reply_tokens"]}
        return self._score(rules) | budget | {"rules": rules.rules}

    def _run_baseline(self, method: Literal["sft", "grpo"], name: str) -> dict[str, Json]:
        from macgraph.distill.baselines import train_baseline

        folder = AdapterFolder(self._out / name)
        with load([], model=self._training.student) as plain:
            examples = read_dataset(self._tab.train).examples
            train_baseline(method, examples, "spans", plain.engine.get_annotator(), self._training, folder)
        budget = {"calls": 0, "steps": len(read_losses(folder.of("annotator")))}
        return self._score(load([], adapters=folder.path)) | budget

    def _score(self, rules: Constitution) -> dict[str, Json]:
        with Constitution(configure(rules.engine, cache=self._out / "test-calls.sqlite")) as cached:
            figures = cached.evaluate(self._tab.test)
        kept = {name: figures[name] for name in ("score", "interval", "precision", "recall", "examples")}
        return kept | {"unanswered": len(figures["failed"])}
