"""`run --preset quick --generations 5` from an empty compile cache: time, memory and strength.

uv run python benchmarks/quick_preset.py [--seed N]
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import psutil

from fishladder_process import family_memory, report_of, started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    seed = parser.parse_args().seed
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FISHLADDER_CACHE_DIR"] = f"{scratch}/cache"
        run, peak, load = Path(scratch, "run"), 0, psutil.getloadavg()[0]
        options = "--preset=quick", "--generations=5", "--workers=2", f"--seed={seed}"
        began = time.monotonic()
        with started("run", run, *options) as (process, _):
            while process.poll() is None:
                peak = max(peak, family_memory(process))
                time.sleep(1)
        seconds = time.monotonic() - began
        status = report_of("status", run)
        verdicts = [generation["verdict"] for generation in status["generations"]]
        print(f"seed {seed}, load {load:.1f} before the start, exit status {process.returncode}")
        print(f"{seconds:.0f} s, {status['cpu_seconds']:.0f} CPU-s, peak {peak / 1e9:.2f} GB")
        print(f"{verdicts.count('promoted')} promotions: {' '.join(verdicts)}")
        for limit in ("--nodes=2000", "--movetime=2"):
            match = report_of("match", run, f"{run}@0", "--games=400", limit)
            print(f"against generation 0, {limit}: {match['elo']:+.0f} ± {match['elo_error']:.0f}")


if __name__ == "__main__":
    main()
