"""The coordinator's cost for each unit, byte and pair, with workers that answer at once.

uv run python benchmarks/coordinator_cost.py

The results come over the lab's network from a node that poses as 1,000 cores, so as many tasks
are in flight as on such a cluster.
"""

import math
import time
from contextlib import closing

from fishladder_gating.match import Match as Score
from fishladder_gating.sprt import Bounds
from fishladder_process import cpu_seconds
from fishladder_services.loop import selfplay
from fishladder_services.loop.matches import play_stored_match
from fishladder_services.loop.monitor import Monitor
from fishladder_services.loop.request import Request
from fishladder_services.loop.run import Run
from fishladder_storage.records import Match, Unit
from fishladder_storage.run_folder import RunFolder
from fishladder_workers import pairs
from fishladder_workers.pool import Pool
from lab import HEAD, Machine, Program, enter_lab, start_head
from recorded_workers import recorded_pairs, recorded_unit

CORES = 1000
UNITS = {1000: 3000, 250_000: 300}  # How many, by their positions.
PAIRS = 4000


def measure(head: Program, items, count: int) -> list[float]:
    """Seconds for each item: on the clock, of the loop's thread, its process, and Ray's head."""

    def clocks() -> list[float]:
        return [time.monotonic(), time.thread_time(), time.process_time(), cpu_seconds(daemons)]

    daemons = head.family()
    before = clocks()
    assert sum(1 for _ in items) == count
    return [(after - start) / count for start, after in zip(before, clocks(), strict=True)]


def stored_units(run: Run, positions: int, count: int):
    first = run.ledger.next_key(Unit)
    units = [Unit(first + n, 1, 0, 0, positions, 10, False) for n in range(count)]
    run.ledger.save(*units)
    return selfplay.play_units(run, units)


def counted_pairs(run: Run, count: int):
    match = Match(1, "rating", 0, 0, None, count, 1000, 0.0, None, False, 0)
    with closing(play_stored_match(run, match, Score(count, Bounds(0, 0.1)))) as batches:
        for batch in batches:
            run.ledger.save(match)
            yield from batch


def main() -> None:
    folder, request = RunFolder(enter_lab() / "run"), Request()
    head, _ = start_head(workers=0), Machine(2).join().wait_for("The node is up")
    start = request.check(folder)
    selfplay.play_unit, pairs.play_pairs = recorded_unit, recorded_pairs
    with folder.locked():
        start.apply(folder, request)
    with folder.ledger(writable=True) as ledger:
        monitor = Monitor(folder, ledger, lambda *_: None, math.inf)
        with Pool(None, HEAD, monitor.beat) as pool:
            monitor.pool, run = pool, Run(folder, ledger, pool, monitor, signature=0)
            sizes = [unit.size for positions in UNITS for unit in stored_units(run, positions, 1)]
            list(counted_pairs(run, 200))
            pool.nodes[0].cpus = CORES
            small, large = (
                measure(head, stored_units(run, *each), each[1]) for each in UNITS.items()
            )
            pair = measure(head, counted_pairs(run, PAIRS), PAIRS)
    megabyte = [1e6 * (b - a) / (sizes[1] - sizes[0]) for a, b in zip(small, large, strict=True)]
    print(f"{'ms':24}{'clock':>8}{'thread':>8}{'process':>8}{'head':>8}")
    for name, costs in {
        f"unit of {sizes[0]:,} B": small,
        f"unit of {sizes[1]:,} B": large,
        "each MB more": megabyte,
        "pair": pair,
    }.items():
        print(f"{name:24}" + "".join(f"{1000 * cost:8.2f}" for cost in costs))


if __name__ == "__main__":
    main()
