"""Show a run as it goes, put its questions to whoever is at the terminal, and print its result."""

import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table

from macgraph._driver import Attendance, Question
from macgraph._learning import summary_of
from macgraph.cli.asking import ask_at_terminal, can_ask
from macgraph.cli.terminal import err, on_ctrl_c, out, say
from macgraph.learning.learn_session import Session
from macgraph.models.tracing import Trace
from macgraph.reports.results import run_summary
from macgraph.reports.steps import question_panel, step_line
from macgraph.reports.text import plain
from macgraph.state.example import Json
from macgraph.store.journal import Step
from macgraph.store.run_folder import RunFolder


@contextmanager
def watching(
    folder: RunFolder, trace: Trace = "off", checkpointer: str | None = None, by: str = ""
) -> Iterator[Attendance]:
    with attended(_RunWatcher(by), folder, trace, checkpointer) as attendance:
        yield attendance
    out.print(run_summary(summary_of(folder)))
    out.print(plain(f"Saved to {folder.constitution_file}"), soft_wrap=True)


@contextmanager
def attended(watcher: "Watcher", folder: RunFolder, trace: Trace, checkpointer: str | None) -> Iterator[Attendance]:
    def advice() -> str:
        started = folder.manifest_file.exists()
        return f"Continue with: macgraph resume {shlex.quote(str(folder.path))}" if started else "No run was started."

    with on_ctrl_c(advice):
        try:
            yield Attendance(watcher.ask, watcher.open, trace, checkpointer)
        finally:
            watcher.stop()


class Watcher:
    """A live line of progress, which makes way for a question."""

    def __init__(self, by: str) -> None:
        self._by = by
        self._live: Live | None = None
        self._spinner = Spinner("dots")
        self._waited = 0.0  # for a person, in seconds

    def open(self, session: Any) -> None:
        raise NotImplementedError

    def _go_live(self, line: Callable[[], Table]) -> None:
        if err.is_terminal:
            self._live = Live(console=err, get_renderable=line, transient=True, refresh_per_second=2)
            self._live.start()

    def stop(self) -> None:
        if self._live:
            self._live.stop()

    def ask(self, question: Question) -> dict[str, Json] | None:
        self.stop()
        if not can_ask():
            out.print(question_panel(question))
            return None
        asked = time.monotonic()
        answer = ask_at_terminal(question, self._by)
        self._waited += time.monotonic() - asked
        if self._live and answer:
            self._live.start()
        return answer

    def _clock(self) -> float:
        return time.monotonic() - self._waited


class _RunWatcher(Watcher):
    def __init__(self, by: str) -> None:
        super().__init__(by)
        self._best: float | None = None
        self._batch = 0
        self._first: tuple[int, float] | None = None  # the batch and the time of the first step seen

    def open(self, session: Session) -> None:
        self._session = session
        session.on_step = self._show
        for step in session.folder.journal.steps():
            self._note(step)
        data, model = session.data, session.gateway.backends["annotator"].model
        sizes = f"{len(data.train)} training, {len(data.val)} validation and {len(data.test)} test examples"
        say(f"Learning with {model} from {sizes}" + (f", in {session.batches} batches." if session.batches else "."))
        if session.batches:
            self._go_live(self._bar)

    def _note(self, step: Step) -> None:
        self._batch = step["batch"]
        if step["verdict"] == "best" and "score" in step:
            self._best = step["score"]

    def _show(self, step: Step) -> None:
        is_new_batch = step["batch"] != self._batch
        self._note(step)
        self._first = self._first or (step["batch"], self._clock())
        err.print(step_line(step), soft_wrap=True)
        if is_new_batch and not self._live:
            say(self._status())

    def _status(self) -> str:
        spent, batches = self._session.gateway.budget.spent, self._session.batches
        parts = [f"batch {self._batch}/{batches}"]
        if self._best is not None:
            parts.append(f"best {self._session.task.metric} {self._best:.1f}")
        parts.append(f"{spent.calls:,} calls, {spent.tokens:,} tokens")
        if self._first and self._first[0] < self._batch < batches:
            seconds = (self._clock() - self._first[1]) / (self._batch - self._first[0]) * (batches - self._batch)
            parts.append(f"about {seconds / 60:.0f} min left" if seconds > 90 else f"about {seconds:.0f} s left")
        return " | ".join(parts)

    def _bar(self) -> Table:
        row = Table.grid(padding=(0, 1))
        row.add_row(self._spinner, ProgressBar(self._session.batches, self._batch, width=12), self._status())
        return row
