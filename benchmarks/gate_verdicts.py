"""Whether the verdicts of gates, which search a few hundred nodes, hold at 40 ms a move.

Usage: gate_verdicts.py RUN --book FILE [--games 16] [--until GENERATION]
One candidate's gain is too small to see in a few games, so those with the same verdict are pooled.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from fishladder_gating.pentanomial import estimate
from fishladder_process import report_of
from ladder import timed_match


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--book", type=Path, required=True)
    parser.add_argument("--games", type=int, default=16, help="Of each candidate.")
    parser.add_argument("--until", type=int, help="The last generation to judge.")
    options = parser.parse_args()
    run, by_verdict = options.run.resolve(), defaultdict(list)
    status = report_of("status", run)
    for candidate in status["generations"][: options.until]:
        if candidate["verdict"] == "pending" or not candidate["sha256"]:
            continue
        number = candidate["number"]
        players = f"{run}@{number}", f"{run}@{candidate['parent']}"
        match = timed_match(run, f"verdict-{number}", players, options.games, number, options.book)
        by_verdict[candidate["verdict"]].append(match["ptnml"])
    print("verdict,candidates,games,elo_over_parent,elo_error")
    for verdict, scores in by_verdict.items():
        pooled = tuple(np.sum(scores, axis=0).tolist())
        gain = estimate(pooled)
        print(
            verdict, len(scores), 2 * sum(pooled), round(gain.elo), round(gain.elo_error), sep=","
        )


if __name__ == "__main__":
    main()
