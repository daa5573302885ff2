"""An open workbench: its project, its current rules, and the one thread that learns."""

import logging
import queue
import shutil
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from macgraph import Run
from macgraph.learning.built_in import drop_unwanted
from macgraph.learning.next_document import choose_document, list_features
from macgraph.learning.split import split_off_validation
from macgraph.models.hub import fetch_model
from macgraph.rules.concept.personal import constitution as personal
from macgraph.rules.concept.sources import open_source
from macgraph.rules.concept.vector_cache import VECTORS
from macgraph.rules.corrections import dump_check
from macgraph.rules.files import read_constitution
from macgraph.rules.kinds import list_concepts
from macgraph.rules.pattern import builtin
from macgraph.state.checking import validate_input
from macgraph.state.digest import digest_of
from macgraph.state.endpoints import Endpoint
from macgraph.state.errors import InputError, MacgraphError
from macgraph.state.example import Example, Json
from macgraph.state.rules import Rule, build_rule, needs_model
from macgraph.state.settings import Settings
from macgraph.store.private_folder import PrivateFolder
from macgraph.web.workbench.decisions import apply_decisions, identify_rule
from macgraph.web.workbench.evidence import UNLABELLED_READ, estimate_leakage
from macgraph.web.workbench.project import ConflictError, Project
from macgraph.web.workbench.rule_set import MOST_EXAMPLES, RuleSet, cap_examples, list_teaching

FEWEST_TO_LEARN = 3
CANDIDATES = 300
CACHED_WORDS = 150_000  # about 450 MB with the default encoder
USUAL_AIM = 5
_WORKER = "macgraph-workbench"


class Workbench:
    def __init__(self, folder: Path, given: Path, settings: dict[str, Any]) -> None:
        self.project, self.given = Project(folder), given
        self.model_options = {name: settings[name] for name in Endpoint.model_fields if name in settings}
        usual = "pattern,concept" + ",prose" * bool(self.model_options)
        self.kinds = [kind.strip() for kind in settings.get("kinds", usual).split(",")]
        self.encoder = {"encoder": settings["encoder"]} if "encoder" in settings else {}
        validate_input(Settings, {"kinds": self.kinds})
        self.activity: str | None = None
        self.notice: str | None = None  # why something failed, or does less than it might
        self.estimate: dict[str, Json] | None = None
        self._jobs: queue.Queue[Callable[[], None]] = queue.Queue()
        self._lock = threading.RLock()
        self.built_in = self._choose_built_in()
        try:
            self.rules = RuleSet(self.project, self.built_in, self.model_options)
        except InputError as error:  # its run was moved or deleted
            self.notice = f"The rules that were in use cannot be opened, so others are learned. {error}"
            self.project.forget("source", "learned_from", "is_chosen")
            self.rules = RuleSet(self.project, self.built_in, self.model_options)
        self.version = 0  # counts the rule sets, so that a page knows when to look again
        threading.Thread(target=self._work, name=_WORKER, daemon=True).start()
        self.refresh()

    def _choose_built_in(self) -> str:
        try:
            if "concept" in self.kinds:
                open_source(personal.NAME)
                return personal.NAME
        except InputError as error:
            self.notice = f"Names and addresses are not found until you have labelled some. {error}"
        return builtin.NAME

    @property
    def is_busy(self) -> bool:
        return self._jobs.unfinished_tasks > 0

    def wait(self) -> None:
        self._jobs.join()

    def submit(self, job: Callable[[], None]) -> None:
        self._jobs.put(job)

    def refresh(self) -> None:
        """Learn again if the labels have changed, and measure the result."""
        if self._refresh not in list(self._jobs.queue):  # one that waits will see this change too
            self.submit(self._refresh)

    @contextmanager
    def deciding(self, revision: int | None, **decision: Json) -> Iterator[None]:
        """Change the project's decisions, and the rules with them. Nothing is stored unless both succeed."""
        with self._lock:
            with self.project.transaction():
                if revision not in (None, stored := self.project.get("revision", 0)):
                    raise ConflictError("The rules were changed in another tab. Look at them again, and then decide.")
                yield
                rules = RuleSet(self.project, self.built_in, self.model_options)
                if decision:
                    self.project.set("revision", stored + 1)
                    self.project.record(**decision)
            self.rules, self.version, self.estimate = rules, self.version + 1, None
        self.refresh()

    def use_run(self, path: Path) -> None:
        """Its reviewers' decisions and its corrections become the project's, so that no later draft undoes them."""
        run, project = Run(path), self.project
        if (engine := run.constitution().engine).stored.task != "spans":
            raise InputError("These rules mark no phrases, so the workbench cannot label or redact with them.")
        with self.deciding(None, on="rules", decision="use", run=path.name):
            rules = engine.stored.rules
            edits = (made["edit"] for made in run.decisions if made["on"] == "edit" and made["decision"] != "approve")
            refused = [build_rule(edit) for edit in edits if edit["new"]]
            written = [rule for rule in rules if rule.get("provenance", {}).get("proposed_by") == "person"]
            removed = {identify_rule(rule): rule for rule in (*project.get("removed", []), *refused)}
            own = {identify_rule(rule): {**rule, "id": f"own-{path.name}-{rule['id']}"} for rule in written}
            own |= {identify_rule(rule): rule for rule in project.get("own", [])}
            checks = map(dump_check, engine.corrections.checks if engine.corrections else ())
            project.set("removed", [rule for rule in removed.values() if not _is_used(rule, rules)])
            project.set("own", list(own.values()))
            project.set("checks", list({each["text"]: each for each in (*checks, *project.get("checks", []))}.values()))
            project.set("source", str(path.resolve()))
            project.set("learned_from", _digest_labels(list_teaching(project)))
            project.set("is_chosen", True)

    def list_held_out(self) -> list[Example]:
        return list(filter(self.rules.is_untouched, self.project.list_examples("done", True)))

    def has_newer_labels(self) -> bool:
        """Than the run that a person chose, which stays in use until they ask for a new draft."""
        return bool(self.project.get("is_chosen")) and self._is_new(list_teaching(self.project))

    def _is_new(self, teaching: list[Example]) -> bool:
        return bool(self.project.get("learned_from") != _digest_labels(teaching))

    def list_unlabelled(self) -> list[Example]:
        return cap_examples(self.project.list_examples("new", False, UNLABELLED_READ))

    def choose_next(self) -> int | None:
        """A document that was begun; else, every fourth time, a random one to keep apart; else the most instructive."""
        counts, project = self.project.count_documents(), self.project
        started = [*project.list_examples("started", False, 1), *project.list_examples("started", True, 1)]
        apart = project.list_examples("new", True, 1)
        candidates = project.list_examples("new", False, CANDIDATES, start=counts["teaching"] * 0.382 % 1)
        if started or (apart and (not candidates or counts["teaching"] >= 3 * (counts["apart"] + 1))):
            return int((started or apart)[0].id)
        if not candidates:
            return None
        known = (list_features(example.text) for example in list_teaching(self.project))
        return int(candidates[choose_document([list_features(each.text) for each in candidates], known)].id)

    def list_kinds(self, with_prose: bool) -> list[str]:
        kinds = [kind for kind in self.kinds if with_prose or kind != "prose"] or ["pattern"]
        try:
            if "concept" in kinds:
                fetch_model(validate_input(Settings, self.encoder).encoder, "encoder")
        except InputError as error:
            self.notice = f"Only patterns are learned, which miss what has no shape. {error}"
            self.kinds = [kind for kind in self.kinds if kind != "concept"] or ["pattern"]
            return self.list_kinds(with_prose)
        return kinds

    def _work(self) -> None:
        while True:
            job = self._jobs.get()
            try:
                job()
            except Exception as error:  # the page says so, and the thread must live on
                cause = str(error) if isinstance(error, MacgraphError | OSError) else f"{type(error).__name__}."
                self.notice = f"{self.activity or 'Learning'} failed: {cause} Your labels are saved."
            finally:
                self.activity = None
                self._jobs.task_done()

    def _refresh(self) -> None:
        teaching = list_teaching(self.project)
        is_enough = len(teaching) >= FEWEST_TO_LEARN and any(e.spans for e in split_off_validation(teaching)[0])
        if is_enough and not self.project.get("is_chosen") and self._is_new(teaching):
            self.activity = "Learning from your labels"
            self._learn_draft(teaching)
        rules, apart = self.rules, cap_examples(self.list_held_out()[:MOST_EXAMPLES])
        self.activity = "Measuring"
        estimate = estimate_leakage(rules, apart, self.project.get("aim", USUAL_AIM))
        self.estimate = estimate if rules is self.rules else None

    def _learn_draft(self, teaching: list[Example]) -> None:
        project, source = self.project, self.rules.source
        own = [rule for rule in project.get("own", []) if not needs_model(rule) and not list_concepts([rule])]
        kinds = self.list_kinds(with_prose=False)
        built_in = drop_unwanted(read_constitution(self.built_in).rules, teaching)
        start = apply_decisions(built_in, own, project.get("removed", []), [])
        train, val = ([example.record() for example in part] for part in split_off_validation(teaching))
        out = project.folder / "drafts" / uuid.uuid4().hex[:12]
        settings = {"kinds": kinds, "quick": True, "max_rules": 20 + len(own), **self.encoder}
        Run.create(train, val=val, out=out, start_from=start, **settings).resume()
        with self.deciding(None):
            if project.get("source", self.built_in) == source:  # or a person has chosen other rules meanwhile
                project.set("source", str(out.resolve()))
                project.set("learned_from", _digest_labels(teaching))
        for old in out.parent.iterdir():
            if str(old.resolve()) != self.rules.source:
                shutil.rmtree(old, ignore_errors=True)


class _Progress(logging.Handler):
    """Teaching an encoder takes minutes and no step, so what it logs is shown."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench = bench

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.INFO and record.threadName == _WORKER:
            self._bench.activity = record.getMessage().rstrip(".")


def _is_used(removed: Rule, rules: list[Rule]) -> bool:
    """Whether a run has a removed rule after all, or one of its concepts, as when a reviewer moved its threshold."""
    shares_concept = not set(list_concepts([removed])).isdisjoint(list_concepts(rules))
    return shares_concept or identify_rule(removed) in map(identify_rule, rules)


def _digest_labels(examples: list[Example]) -> str:
    return digest_of([example.record() for example in examples])


@contextmanager
def open_workbench(given: Path, settings: dict[str, Any]) -> Iterator[Workbench]:
    """In a folder that holds other things, such as runs, the workbench gets a folder of its own."""
    if given.is_file():
        raise InputError(f"{given} is a file; name a folder for the workbench, and add files on its first page.")
    is_shared = given.is_dir() and any(given.iterdir()) and not (given / "workbench.lock").exists()
    folder = PrivateFolder(given / "workbench" if is_shared else given, "workbench.json")
    with folder.creating():
        VECTORS.most_words = CACHED_WORDS
        bench = Workbench(folder.path, given, settings)
        logging.getLogger("macgraph").addHandler(progress := _Progress(bench))
        try:
            yield bench
        finally:
            logging.getLogger("macgraph").removeHandler(progress)
            VECTORS.most_words = 0
