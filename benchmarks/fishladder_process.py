"""Starting fishladder as a user does, for the benchmarks of the service."""

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

FISHLADDER = str(Path(sys.executable).with_name("fishladder"))


def fishladder(*arguments: object) -> str:
    command = [FISHLADDER, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@contextmanager
def started(*arguments: object) -> Iterator[tuple[psutil.Popen, str]]:
    """A `run` or `serve` on a free port, and its URL."""
    with tempfile.NamedTemporaryFile() as log:
        command = [FISHLADDER, *map(str, arguments), "--port=0"]
        process = psutil.Popen(command, stdout=log, stderr=log, process_group=0)
        try:
            while not (found := re.search(r"Dashboard: (\S+)\n", Path(log.name).read_text())):
                assert process.poll() is None, Path(log.name).read_text()
                time.sleep(0.05)
            yield process, found[1]
        finally:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
            process.wait()
        assert b"Traceback" not in (printed := Path(log.name).read_bytes()), printed.decode()


def family_memory(process: psutil.Process) -> int:
    """Bytes of a process and all below it, with shared pages counted once (PSS)."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                total += member.memory_full_info().pss
    return total
