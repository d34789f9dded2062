"""How long the light commands take beyond Python's own start. The least of several tries.

uv run python benchmarks/startup.py
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from fishladder_process import FISHLADDER, fishladder, started

TRIES = 10


def seconds(*command: object) -> float:
    def once() -> float:
        began = time.perf_counter()
        subprocess.run(list(map(str, command)), capture_output=True, check=True)
        return time.perf_counter() - began

    return min(once() for _ in range(TRIES))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        fishladder("run", run, "--set=start=random", "--generations=0", "--port=0")
        python = seconds(sys.executable, "-c", "pass")
        print(f"{'python':<12}{python:.3f} s")
        with started("serve", run) as (_, url):
            for name, arguments in {
                "--help": ["--help"],
                "status DIR": ["status", run],
                "status URL": ["status", url],
                "pull": ["pull", url, "--out", Path(scratch, "net")],
            }.items():
                print(f"{name:<11}+{seconds(FISHLADDER, *arguments) - python:.3f} s")


if __name__ == "__main__":
    main()
