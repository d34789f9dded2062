"""Where a `standard` run's CPU time goes, and how long the cores idle. Needs an idle machine.

uv run python benchmarks/run_efficiency.py [--generations 13] [OPTION OF `run`]...
"""

import argparse
import functools
import os
import tempfile
import threading
import time
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import psutil

from fishladder_process import cpu_seconds
from fishladder_services.cli import execute
from fishladder_storage.run_folder import RunFolder
from fishladder_workers import dispatch, task
from match_speed import with_search_seconds


def timing_the_search(record: Path):
    def work(function, args, /, **blobs):
        outcome, seconds = with_search_seconds(
            functools.partial(task.work, function, args, **blobs)
        )
        with record.open("a") as file:
            print(function.__name__, outcome.cpu_seconds, seconds, file=file)
        return outcome

    return work


@dataclass
class Sample:
    state: str
    time: float
    ours: float  # CPU seconds of all the run's processes.
    idle: float  # Of all cores, by the kernel's count.


def watch(folder: RunFolder, samples: list[Sample]) -> None:
    us, state = psutil.Process(), "waiting"
    while True:
        time.sleep(0.5)
        if state == "waiting" or len(samples) % 10 == 0:
            family = [us, *us.children(recursive=True)]
        if not folder.is_new():
            with folder.ledger() as ledger:
                state = ledger.fact("activity", {}).get("state", state)
        ours, machine = cpu_seconds(family), psutil.cpu_times()
        if state == "stopped" or (
            samples and ours < samples[-1].ours - 1
        ):  # Ray is being shut down.
            return
        samples.append(Sample(state, time.monotonic(), ours, machine.idle + machine.iowait))


def describe(name: str, spans: list[tuple[Sample, Sample]]) -> str:
    seconds, ours, idle = (
        sum(getattr(after, field) - getattr(before, field) for before, after in spans)
        for field in ("time", "ours", "idle")
    )
    whole = psutil.cpu_count() * seconds
    others = max(0, 1 - (ours + idle) / whole)
    return f"{name:14}{seconds:6.1f} s, cores idle {idle / whole:6.1%}, with others {others:5.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generations", type=int, default=13)
    options, more = parser.parse_known_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    samples: list[Sample] = []
    with tempfile.TemporaryDirectory() as scratch:
        folder, record = RunFolder(Path(scratch, "run")), Path(scratch, "search")
        dispatch.work = timing_the_search(record)
        threading.Thread(target=watch, args=(folder, samples), daemon=True).start()
        command = ["run", str(folder.root), f"--generations={options.generations}", "--port=0"]
        assert execute([*command, *more]) == 0
        search, in_tasks = 0.0, Counter()
        for name, whole, searching in map(str.split, record.read_text().splitlines()):
            search, in_tasks[name] = search + float(searching), in_tasks[name] + float(whole)
        with folder.ledger() as ledger:
            training = ledger.fact("training_cpu_seconds")
    spans, total = list(pairwise(samples)), samples[-1].ours
    for state in dict.fromkeys(before.state for before, _ in spans):
        print(describe(state, [span for span in spans if span[0].state == state]))
    print(describe("once started", [span for span in spans if span[0].state != "waiting"]))
    print(describe("all", spans))
    print(*(f"{name}: {seconds:.1f} CPU-s" for name, seconds in in_tasks.items()), sep="\n")
    print(f"coordinator and this script: {time.process_time():.1f} CPU-s")
    print(f"{total:.0f} CPU-s: search {search / total:.1%}, training {training / total:.1%}")
    print(f"in tasks {in_tasks.total() / total:.1%}")
    print(f"search and training {(search + training) / total:.1%} (targets: 90%, idle under 5%)")


if __name__ == "__main__":
    main()
