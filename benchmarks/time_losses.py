"""Games on a short clock between two `fishladder uci`, with no grace for a clock below zero."""

import argparse
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice

from fishladder_engine.limits import Ending
from fishladder_engine.player import OutsideEngine
from fishladder_gating.conditions import parse_limits
from fishladder_gating.openings import Purpose, opening_stream
from fishladder_gating.pentanomial import estimate
from fishladder_process import FISHLADDER
from fishladder_workers import outside_games
from fishladder_workers.pairs import play_pairs
from fishladder_workers.records import Contest

outside_games.CLOCK_MARGIN = 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("players", nargs=2, metavar="PLAYER")
    parser.add_argument("--games", type=int, default=500)
    parser.add_argument("--tc", default="1+0.01")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    first, second = (OutsideEngine(p, (FISHLADDER, "uci", "--net", p)) for p in options.players)
    contest = Contest(first, second, (parse_limits(None, None, options.tc),) * 2)
    openings = list(islice(opening_stream(0, Purpose.MATCH), options.games // 2))
    shares = [openings[number :: options.workers] for number in range(options.workers)]
    with ProcessPoolExecutor(options.workers) as pool:
        pairs = [pair for share in pool.map(partial(play_pairs, contest), shares) for pair in share]

    games = [game for pair in pairs for game in pair.games]
    flags = sum(game.ending is Ending.TIME_FORFEIT for game in games)
    faults = Counter(str(game.fault) for game in games if game.fault)
    found = estimate(tuple(sum(pair.half_points == n for pair in pairs) for n in range(5)))
    print(f"{len(games)} games, {flags} out of time, faults: {dict(faults) or 'none'}")
    print(f"The first scored {found.elo:+.0f} ± {found.elo_error:.0f} Elo")


if __name__ == "__main__":
    main()
