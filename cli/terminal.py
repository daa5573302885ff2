"""Results go to standard output, and everything else to standard error."""

import json
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from macgraph.reports.text import plain

out = Console(highlight=False)
err = Console(stderr=True, highlight=False)

INTERRUPTED = 130


def say(message: str, style: str = "") -> None:
    err.print(plain(message, style), soft_wrap=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        is_warning = record.levelno >= logging.WARNING
        say("Warning: " * is_warning + record.getMessage(), "yellow" if is_warning else "dim")


_log = logging.getLogger("macgraph")
_log.addHandler(_Notices())
_log.setLevel(logging.INFO)


@contextmanager
def on_ctrl_c(advice: Callable[[], str]) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say(f"Stopped. {advice()}")
        sys.stdout.flush()
        # All is on disk, and the embedded server follows its parent. An orderly exit would wait for busy threads.
        os._exit(INTERRUPTED)


@contextmanager
def document_progress() -> Iterator[Callable[[int, int], None]]:
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as progress:
        bar = progress.add_task("Documents", total=None, visible=False)
        shown = 0

        def update(done: int, total: int) -> None:
            nonlocal shown
            progress.update(bar, completed=done, total=total, visible=True)
            if not err.is_terminal and 10 * done // total > shown:
                shown = 10 * done // total
                say(f"{done} of {total} documents")

        yield update
