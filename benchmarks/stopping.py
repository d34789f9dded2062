"""How soon `run` ends after Ctrl-C or SIGTERM, at moments from its first compile onwards.

uv run python benchmarks/stopping.py
"""

import os
import signal
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx2
import psutil

from fishladder_process import started

# Words of the status to wait for, and the seconds to wait after them.
MOMENTS = [
    ("loading the engine", 3.0),
    ("starting Ray", 0.2),
    ("starting Ray", 1.0),
    ("starting Ray", 2.0),
    ("playing", 1.0),
    ("training piece", 0.0),
    ("LLR", 0.0),
]


def stop_at(run: Path, words: str, delay: float, blow: signal.Signals) -> str:
    with started("run", run, "--preset=quick", "--set=gate.nodes=10000") as (process, url):
        while True:
            now = httpx2.get(f"{url}/api/summary", timeout=60).json()
            if words in f"{now['task']} {now['reason']}":
                break
            time.sleep(0.1)
        time.sleep(delay)
        children, began = process.children(recursive=True), time.monotonic()
        # A terminal sends Ctrl-C to every process of the job.
        (os.killpg if blow is signal.SIGINT else os.kill)(process.pid, blow)
        status, seconds = process.wait(), time.monotonic() - began
    left = 0
    for child in children:
        with suppress(psutil.NoSuchProcess):
            left += child.status() != psutil.STATUS_ZOMBIE
    return f"{seconds:.1f} s, exit status {status}, {left} processes left"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FISHLADDER_CACHE_DIR"] = f"{scratch}/cache"
        for words, delay in MOMENTS:
            for blow in (signal.SIGINT, signal.SIGTERM):
                outcome = stop_at(Path(scratch, "run"), words, delay, blow)
                print(f"{blow.name:<8}{delay:.1f} s after {words!r:<22}{outcome}", flush=True)


if __name__ == "__main__":
    main()
