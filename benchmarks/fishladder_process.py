"""Starting fishladder as a user does, for the benchmarks and the tests."""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from fishladder_storage.files import file_sha256
from fishladder_storage.run_folder import RunFolder

FISHLADDER = str(Path(sys.executable).with_name("fishladder"))


def fishladder(
    *arguments: object, check: bool = True, timeout: float | None = None
) -> subprocess.CompletedProcess[str]:
    command = [FISHLADDER, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def report_of(*arguments: object, timeout: float | None = None) -> dict:
    return json.loads(fishladder(*arguments, "--json", timeout=timeout).stdout)


def outcome(run: Path) -> dict[str, list[object]]:
    """All that must be the same in two runs with the same settings."""
    tables = {
        "generations": "number, parent, sha256, verdict, ptnml, llr, rating, positions",
        "units": "number, round, player, seed, nodes, sha256, digest, kept",
        "trainings": "generation, first_unit, last_unit, epochs, training_losses",
        "matches": "id, kind, generation, opponent, anchor, ptnml, llr_path",
        "games": "*",
    }
    with RunFolder(run).ledger() as ledger:
        found = {
            t: ledger.query(f"SELECT {columns} FROM {t} ORDER BY 1, 2")
            for t, columns in tables.items()
        }
        found["totals"] = [ledger.fact(name) for name in ("positions", "games", "shard_bytes")]
    files = sorted([*run.glob("shards/*/*.parquet"), *run.glob("nets/*")])
    return found | {"files": [(path.name, file_sha256(path)) for path in files]}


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


def cpu_seconds(processes: Iterable[psutil.Process]) -> float:
    total = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])  # Its own, and that of children it has buried.
    return total
