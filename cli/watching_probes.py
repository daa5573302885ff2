"""Show a probe as it goes, and print its result."""

from contextlib import AbstractContextManager

from rich.table import Table

from macgraph._driver import Attendance
from macgraph._probing import probe_summary
from macgraph.cli.terminal import err, out, say
from macgraph.cli.watching import Watcher, attended
from macgraph.models.tracing import Trace
from macgraph.probing.folder import ProbeFolder
from macgraph.probing.session import ProbeSession
from macgraph.reports.probe import probe_result
from macgraph.reports.steps import step_line
from macgraph.reports.text import plain


def watching_probe(
    folder: ProbeFolder, trace: Trace = "off", checkpointer: str | None = None, by: str = ""
) -> AbstractContextManager[Attendance]:
    return attended(_ProbeWatcher(by), folder, trace, checkpointer)


def print_probe(folder: ProbeFolder) -> None:
    summary = probe_summary(folder)
    out.print(probe_result(summary))
    out.print(
        plain(f"Saved to {folder.constitution_file}; `macgraph report {folder.path}` shows the traces."), soft_wrap=True
    )
    if summary["hard_examples"] is not None:
        out.print(
            plain(f"{summary['hard_examples']} hard example(s) are in {folder.hard_examples_file}."), soft_wrap=True
        )


class _ProbeWatcher(Watcher):
    def open(self, session: ProbeSession) -> None:
        self._spent, manifest = session.gateway.budget.spent, session.manifest
        session.on_step = lambda step: err.print(step_line(step).append(f"  [{self._cost()}]", "dim"), soft_wrap=True)
        target = "a tagger" if session.settings.tagger else manifest.target
        say(f"Probing {target} with {len(manifest.explored)} prompts to explore and {len(manifest.unseen)} to steer.")
        self._go_live(self._line)

    def _cost(self) -> str:
        return f"{self._spent.calls:,} calls, {self._spent.tokens:,} tokens"

    def _line(self) -> Table:
        row = Table.grid(padding=(0, 1))
        row.add_row(self._spinner, self._cost())
        return row
