"""Settings in, Elo against CPU time out: the experiment that recipes are compared by.

Usage: elo_curve.py FOLDER [--time 5m] [--seeds 1 2 3] [-- OPTIONS OF `run`]
Each seed has a run in FOLDER. One that exists is measured as it is, unless --time adds to it.
"""

import argparse
import sys
from pathlib import Path

from fishladder_process import fishladder, report_of

FIRST_MARK_SECONDS = 45


def champions(run: Path) -> list[dict]:
    """The champion at each doubling of the run's CPU time, and the last one."""
    status = report_of("status", run)
    promoted = [each for each in status["generations"] if each["verdict"] == "promoted"]
    chosen, mark = {}, FIRST_MARK_SECONDS
    while promoted and mark < 2 * status["cpu_seconds"]:
        if earlier := [each for each in promoted if each["cpu_seconds"] <= mark]:
            chosen[earlier[-1]["number"]] = earlier[-1]
        mark *= 2
    return list(chosen.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--time", help="For each run, as `run --time` takes it.")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--opponent", default="classic", help="One of our own PLAYERs.")
    parser.add_argument("--games", type=int, default=400)
    parser.add_argument("--nodes", type=int, default=2000, help="Scaled to equal time.")
    split = [*sys.argv, "--"].index("--")
    options, run_options = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    limits = f"--games={options.games}", f"--nodes={options.nodes}", "--equal-time"

    print("seed,generation,arch,positions,cpu_minutes,elo,elo_error")
    for seed in options.seeds:
        run = options.folder / f"seed-{seed}"
        if options.time:
            call = f"--seed={seed}", f"--time={options.time}", "--port=0"
            fishladder("run", run, *call, *run_options)
        for champion in champions(run):
            player = f"{run}@{champion['number']}"
            match = report_of("match", player, options.opponent, *limits)
            about = (champion[key] for key in ("number", "arch", "positions"))
            minutes, elo = champion["cpu_seconds"] / 60, (match["elo"], match["elo_error"])
            print(seed, *about, f"{minutes:.1f}", *map(round, elo), sep=",", flush=True)


if __name__ == "__main__":
    main()
