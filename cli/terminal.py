"""Results go to standard output, and everything else to standard error."""

import json
import logging
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from macgraph.reports.text import plain_text

out = Console(highlight=False)
err = Console(stderr=True, highlight=False)

INTERRUPTED = 130
LOG_INTERVAL = 30  # seconds between lines of progress in a log


def say(message: str, style: str = "") -> None:
    err.print(plain_text(message, style), soft_wrap=True)


def print_lines(lines: Iterable[str]) -> None:
    out.print(plain_text("\n".join(lines)), soft_wrap=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


class _LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        is_warning = record.levelno >= logging.WARNING
        say("Warning: " * is_warning + record.getMessage(), "yellow" if is_warning else "dim")


_log = logging.getLogger("macgraph")
_log.addHandler(_LogHandler())
_log.setLevel(logging.INFO)


@contextmanager
def on_ctrl_c(advice: Callable[[], str] = lambda: "The same command carries on from here.") -> Iterator[None]:
    """On Ctrl-C, print the advice and exit at once."""
    try:
        yield
    except KeyboardInterrupt:
        say(f"Stopped. {advice()}")
        sys.stdout.flush()
        # All is on disk, and the embedded server follows its parent. An orderly exit would wait for busy threads.
        os._exit(INTERRUPTED)


@contextmanager
def show_document_progress() -> Iterator[Callable[[int, int], None]]:
    """Yield a callback that shows documents done out of a total, which may change or be 0 for unknown."""
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    # Results may be on their way to standard output, which Rich would otherwise take over.
    progress = Progress(*columns, console=err, transient=True, disable=not err.is_terminal, redirect_stdout=False)
    with progress:
        bar = progress.add_task("Documents", total=None, visible=False)
        shown, said_at = 0, time.monotonic()

        def update(done: int, total: int) -> None:
            nonlocal shown, said_at
            progress.update(bar, completed=done, total=total or None, visible=True)
            tenths = 10 * done // total if done < total else 0
            if not err.is_terminal and (tenths > shown or time.monotonic() - said_at > LOG_INTERVAL):
                shown, said_at = max(shown, tenths), time.monotonic()
                say(f"{done} of {total} documents" if total else f"{done} documents")

        yield update
