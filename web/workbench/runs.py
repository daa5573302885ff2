"""Runs that a person reviews, whether they were started here or at the command line."""

from collections.abc import Mapping
from functools import partial
from itertools import count
from pathlib import Path

from macgraph import Constitution, Paused, Run
from macgraph.learning.split import split_off_validation
from macgraph.reports.steps import render_step
from macgraph.state.digest import digest_of
from macgraph.state.errors import InputError, MacgraphError
from macgraph.state.example import Json
from macgraph.state.review import Question
from macgraph.state.rules import build_rule, is_built_in, is_human_rule
from macgraph.store.files import write_atomically
from macgraph.store.journal import Step
from macgraph.store.run_folder import RunFolder
from macgraph.web.workbench.bench import FEWEST_TO_LEARN, Workbench
from macgraph.web.workbench.decisions import screen_rule
from macgraph.web.workbench.project import ConflictError
from macgraph.web.workbench.rule_set import cap_examples

DOCUMENTS_FOR_A_POLICY = 40
STEPS_SHOWN = 12


class _PausedByPersonError(Exception):
    pass


class Runs:
    def __init__(self, bench: Workbench) -> None:
        self._bench, self._folder = bench, bench.project.folder / "runs"
        self._active: set[Path] = set()  # that go on in this process, or wait their turn
        self._pausing: set[Path] = set()
        self._failures: dict[Path, str] = {}

    def list_paths(self) -> dict[str, Path]:
        """By an id that is safe in an address, the latest first."""
        given = self._bench.given
        places = self._folder, given, given / "runs", Path("runs")
        found = {file.resolve() for file in (given / "run.json", *(f for p in places for f in p.glob("*/run.json")))}
        files = sorted((file for file in found if file.is_file()), key=lambda file: -file.stat().st_mtime_ns)
        return {digest_of(str(file.parent))[:12]: file.parent for file in files}

    def locate(self, name: str) -> Path:
        if not (path := self.list_paths().get(name)):
            raise InputError("That run is no longer there; reload the page.")
        return path

    def describe(self) -> list[dict[str, Json]]:
        described = []
        for name, path in self.list_paths().items():
            try:
                if not (run := Run(path)).is_probe:
                    described.append({"id": name, "name": path.name, **self._describe(run)})
            except InputError:  # of a newer macgraph, or damaged
                continue
        return described

    def count_waiting(self) -> int:
        idle = set(self.list_paths().values()) - self._active
        return sum(RunFolder(path).question() is not None for path in idle)

    def start(self, from_policy: bool) -> None:
        """With a person's own rules and corrections as its start, and the documents kept apart as its test."""
        bench, project = self._bench, self._bench.project
        test = [example.record() for example in bench.list_held_out()] or None
        settings = {"review": True, "test": test, "kinds": bench.list_kinds(not from_policy), **bench.encoder}
        if policy := project.get("policy"):
            with write_atomically(policy_file := project.folder / "policy.md") as file:
                file.write(policy)
        if from_policy:
            texts = cap_examples(project.list_examples("new", False, DOCUMENTS_FOR_A_POLICY))
            if not policy or len(texts) < 5:
                raise InputError("Add a written policy, and five or more documents that are not labelled yet.")
            data, settings["policy"] = [{"id": example.id, "text": example.text} for example in texts], policy_file
        elif len(teaching := project.list_examples("done", False)) < FEWEST_TO_LEARN:
            raise InputError(f"A run learns from labels; finish {FEWEST_TO_LEARN} or more documents under Label first.")
        else:
            data, settings["val"] = ([example.record() for example in part] for part in split_off_validation(teaching))
            settings |= {"guidelines": policy_file} if policy and "prose" in settings["kinds"] else {}
        settings |= bench.model_options if from_policy or "prose" in settings["kinds"] else {}
        kept = [rule for rule in bench.rules.rules if is_built_in(rule) or is_human_rule(rule)]
        start = Constitution(bench.rules.revise(kept, bench.rules.engine.corrections))
        out = next(path for number in count(1) if not (path := self._folder / f"run-{number}").exists())
        Run.create(data, out=out, start_from=start, max_rules=20 + len(project.get("own", [])), **settings)
        self.resume(out.resolve())

    def resume(self, path: Path, approving_by: str | None = None) -> None:
        if path not in self._active:
            self._active.add(path)
            self._failures.pop(path, None)
            self._bench.submit(partial(self._drive, path, approving_by))

    def pause(self, path: Path) -> None:
        if path not in self._active:
            raise InputError("This run goes on at a command line; stop it there with Ctrl-C.")
        self._pausing.add(path)

    def answer(self, path: Path, question: str, decision: str, **details: str) -> None:
        """`question` is the digest of the one that the person saw. "approve_rest" approves all up to the sign-off."""
        run = Run(path)
        if path in self._active or not run.question or digest_of(run.question) != question:
            raise ConflictError("This question was answered elsewhere. Here is where the run stands now.")
        if not details["by"].strip():
            raise InputError("Write your name first: it goes into the audit log with each decision.")
        if decision == "approve_rest" and run.question["kind"] != "edit":
            raise InputError("A sign-off is a decision of its own.")
        run.answer(decision.removesuffix("_rest"), **{name: said for name, said in details.items() if said})
        self.resume(path, details["by"] if decision == "approve_rest" else None)

    def _describe(self, run: Run) -> dict[str, Json]:
        is_active, folder = run.path in self._active, RunFolder(run.path)
        status = "pausing" if run.path in self._pausing else "running" if is_active else run.status
        question, summary = run.question if status == "paused" else None, run.summary or {}
        scored = summary.get("test") or summary.get("validation")
        return {
            "status": status,
            "failure": self._failures.get(run.path),
            "steps": [" ".join(render_step(step).plain.split()) for step in run.steps[-STEPS_SHOWN:]],
            "question": question and {**question, "digest": digest_of(question)},
            "evidence": run.evidence if question and question["kind"] == "sign_off" else None,
            "rules": summary.get("rules"),
            "warnings": summary.get("warnings", []),
            "unused_policy": (summary.get("policy") or {}).get("unused", []),
            "scores": scored and {**scored["after"], "split": "test" if summary["test"] else "validation"},
            "sign_off": folder.sign_off() if summary else None,
            "decisions": run.decisions,
            "in_use": str(run.path) == self._bench.rules.source,
        }

    def _drive(self, path: Path, approving_by: str | None) -> None:
        def watch(step: Step | None = None) -> None:
            self._bench.activity = f"Running {path.name}"
            if path in self._pausing:
                raise _PausedByPersonError

        try:
            watch()
            Run(path).resume(reviewer=partial(self._review, approving_by), on_step=watch)
            if path.parent == self._folder.resolve():
                self._bench.use_run(path)
        except (Paused, _PausedByPersonError):
            pass
        except (MacgraphError, OSError) as error:
            self._failures[path] = str(error)
        finally:
            self._active.discard(path)
            self._pausing.discard(path)

    def _review(self, approving_by: str | None, question: Question) -> Mapping[str, Json] | None:
        if question["kind"] != "edit":
            return None
        edit, removed = question["edit"], self._bench.project.get("removed", [])
        if edit["new"] and edit["proposed_by"] != "person" and not screen_rule(build_rule(edit), [], removed, []):
            return {"decision": "refuse", "by": "the workbench", "reason": "A person removed this rule earlier."}
        if approving_by and "approve" in question["choices"]:
            return {"decision": "approve", "by": approving_by, "reason": "Approved together with the rest."}
        return None
