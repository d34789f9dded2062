"""A self-play position's CPU time in a run on two nodes, and in a bare loop without Ray.

uv run python benchmarks/position_cost.py [--units 120]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor

import psutil

from fishladder_engine.player import MATERIAL
from fishladder_process import FISHLADDER, cpu_seconds
from fishladder_services.loop.selfplay import order_for
from fishladder_storage.records import Unit
from fishladder_storage.run_folder import RunFolder
from fishladder_workers.selfplay import play_unit
from lab import HEAD, Machine, Program, enter_lab, start_head
from waiting import wait_until

UNIT_POSITIONS = 18_750  # The smallest units of `standard`, played by the fastest evaluation.
WARM_UP_UNITS = 10


def bare_seconds(units: list[Unit]) -> float:
    play_unit(MATERIAL, order_for(units[0]))
    return sum(play_unit(MATERIAL, order_for(unit)).cpu_seconds for unit in units)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=120)
    count = parser.parse_args().units
    folder = RunFolder(enter_lab() / "run")
    programs = [start_head(workers=0), Machine(2).join(), Machine(3).join()]
    for node in programs:
        node.wait_for("The node is up")
    sizes = f"min_positions={1000 * UNIT_POSITIONS}", "units=1000"
    options = [f"--set=selfplay.{size}" for size in sizes]
    run = Program(FISHLADDER, "run", folder.root, *options, "--port=0", f"--ray-address={HEAD}")
    run.wait_for("(?s)joins.*joins")

    def cpu_once_stored(number: int) -> float:
        wait_until((folder.shards / "00001" / f"{number:08}.parquet").exists, f"unit {number}")
        return cpu_seconds(psutil.Process().children(recursive=True))

    before = cpu_once_stored(WARM_UP_UNITS)
    cluster = cpu_once_stored(WARM_UP_UNITS + count) - before
    for program in (run, *programs):
        program.kill_family()
    with folder.ledger() as ledger:
        units = ledger.all(Unit, "WHERE number > ? LIMIT ?", WARM_UP_UNITS, count)
    with ProcessPoolExecutor(2) as pool:  # Both cores are as busy as they were.
        bare = sum(pool.map(bare_seconds, (units[::2], units[1::2])))
    positions, inside = (sum(getattr(u, name) for u in units) for name in ("kept", "cpu_seconds"))
    for name, seconds in (("bare", bare), ("two nodes", cluster), ("of which in units", inside)):
        print(f"{name}: {1e6 * seconds / positions:.2f} µs a position")
    print(f"two nodes cost {cluster / bare - 1:+.1%} (target: at most +10%)")


if __name__ == "__main__":
    main()
