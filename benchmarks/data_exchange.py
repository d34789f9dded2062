"""Rows a CPU-second, and peak memory, of `data export`, `data import` and `data stats`.

Usage: data_exchange.py DATA...
"""

import json
import os
import subprocess
import sys
import tempfile

from fishladder_process import FISHLADDER
from fishladder_trainer.datasets.formats import DataFormat


def measure(*arguments: str) -> str:
    """A whole command, with its start-up."""
    command = [FISHLADDER, "data", *arguments, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        values = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    rows, seconds = values.get("rows", values["positions"]), usage.ru_utime + usage.ru_stime
    return f"{rows:,} | {rows / seconds / 1e6:.2f} | {usage.ru_maxrss / 1024:.0f} |"


def main() -> None:
    data = sys.argv[1:] or sys.exit(__doc__)
    modules = (f"fishladder_trainer.datasets.{m}" for m in ("exporting", "importing", "stats"))
    subprocess.run([sys.executable, "-c", f"import {', '.join(modules)}"], check=True)  # Compiles.
    print("| Command | Rows | Million rows a CPU-second | Peak MB |\n|---|--:|--:|--:|")
    for name in DataFormat:
        with tempfile.TemporaryDirectory() as folder:
            file = f"{folder}/file"
            exported = measure("export", *data, "--all", "--format", name, "--out", file)
            print(f"| export {name} | {exported}")
            print(f"| import {name} | {measure('import', file, '--out', folder)}")
    print(f"| stats | {measure('stats', *data)}")


if __name__ == "__main__":
    main()
