"""Results go to standard output; progress and logs go to standard error."""

import json
import logging
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

_PLAIN_PROGRESS_SECONDS = 10.0

Report = Callable[[float, float | None, str], None]

log = logging.getLogger("fishladder")


class _CurrentStderr(logging.Handler):
    """A progress bar replaces `sys.stderr`, so that lines appear above it."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # The run outlasts a full disk under its log.
            print(self.format(record), file=sys.stderr, flush=True)


def start_logging() -> None:
    log.handlers = [_CurrentStderr()]
    log.setLevel(logging.INFO)
    log.propagate = False
    logging.raiseExceptions = False  # Or each line that finds no room prints a traceback.


def print_result(as_json: bool, values: Mapping[str, Any], text: str) -> None:
    print(json.dumps(values, allow_nan=False) if as_json else text, flush=True)


@contextmanager
def progress() -> Iterator[Report]:
    """Yields `report(done, total, text)`: a live bar in a terminal, else a line now and then."""
    if not sys.stderr.isatty():
        yield _plain_report()
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TimeElapsedColumn(), BarColumn(20), TextColumn("{task.description}", markup=False)
    console = Console(stderr=True, soft_wrap=True)
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=4
    ) as bar:
        task = bar.add_task("", total=None)

        def report(done: float, total: float | None, text: str) -> None:
            bar.tasks[0].total = total  # `update` cannot go back to an unknown total.
            bar.update(task, completed=done, description=text)

        yield report


def _plain_report() -> Report:
    last_line = time.monotonic()

    def report(done: float, total: float | None, text: str) -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= _PLAIN_PROGRESS_SECONDS:
            last_line = time.monotonic()
            log.info("%s%s", text, f" ({done / total:.0%})" if total else "")

    return report
