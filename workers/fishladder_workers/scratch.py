"""A Ray node's private folder, and the janitor that clears up after the node however we end.

Left alone, Ray's agents outlive their node by a minute, and its logs stay for good. It rotates each
log, but every new worker adds files, so the janitor also bounds their sum.
"""

import os
import select
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

# Ray adds 68 bytes to the folder's path for its sockets, whose paths hold 107.
_LONGEST_PARENT = 20
_MOST_LOG_BYTES, _MOST_LOG_FILES = 100_000_000, 2000
_TRIM_SECONDS = 60


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """For sockets, logs and a home. What was started with it as RAY_TMPDIR ends with it."""
    fits = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_PARENT
    scratch = tempfile.mkdtemp(prefix="fl-", dir=None if fits else "/tmp")
    command = [sys.executable, "-P", "-m", __name__, scratch]
    # The janitor waits for its input to close, and in its own session no Ctrl-C reaches it.
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield Path(scratch)


def trim_logs(scratch: Path) -> None:
    """Keep the files that were written last."""
    logs = []
    for path in scratch.glob("ray/session_[0-9]*/logs/**/*"):
        with suppress(FileNotFoundError):
            if path.is_file():
                logs.append((path.stat(), path))
    total = 0
    for count, (stat, path) in enumerate(sorted(logs, key=lambda log: -log[0].st_mtime), 1):
        total += stat.st_size
        if total > _MOST_LOG_BYTES or count > _MOST_LOG_FILES:
            with suppress(FileNotFoundError):
                os.truncate(path, 0)  # Its writer may still hold it open.
                path.unlink()


def _started_with(scratch: str) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("RAY_TMPDIR") == scratch:
                found += [process, *process.children(recursive=True)]
    return found


def _clear_up(scratch: str) -> None:
    while processes := _started_with(scratch):  # A node that is starting makes more.
        for process in processes:
            with suppress(psutil.Error):
                process.kill()
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    try:
        while not select.select([sys.stdin], [], [], _TRIM_SECONDS)[0]:
            trim_logs(Path(sys.argv[1]))
    finally:
        sys.stdin.read()
        _clear_up(sys.argv[1])
