"""Games a CPU-second between our nets on Ray, beside Stockfish's speed.

Every process counts, Ray's own included, from a warm pool's first pair to its last.
"""

import argparse
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from typing import Any

import psutil

from fishladder_engine.games import random_opening
from fishladder_engine.limits import Limits
from fishladder_gating.match import Match, play_match
from fishladder_gating.openings import Purpose, opening_stream
from fishladder_gating.sprt import Bounds
from fishladder_workers.pairs import PairPlayer
from fishladder_workers.pool import Pool
from fishladder_workers.records import Contest
from sample_nets import trained_net
from stockfish_speed import stockfish_meter

# Fastchess with Stockfish at 1,000 nodes, where that Stockfish searched 660,000 to 850,000 nodes a
# second. The lower end is the harder one for us.
FASTCHESS_GAMES_A_SECOND, STOCKFISH_NODES_A_SECOND = 4.1, 660_000


def with_search_seconds(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """On a worker: the call's value, and the CPU time that it spent in the compiled game loop."""
    from fishladder_engine import games

    compiled, seconds = games.play_out, 0.0

    def timed(*table_and_searchers: Any) -> int:
        nonlocal seconds
        started = time.thread_time()
        ending = compiled(*table_and_searchers)
        seconds += time.thread_time() - started
        return ending

    games.play_out = timed
    try:
        return function(*arguments), seconds
    finally:
        games.play_out = compiled


class TimingPool(Pool):
    search_seconds = 0.0

    def in_order(
        self, function: Callable[..., Any], arguments: Iterable[tuple[Any, ...]]
    ) -> Generator[Any]:
        calls = ((function, *each) for each in arguments)
        for value, seconds in super().in_order(with_search_seconds, calls):
            self.search_seconds += seconds
            yield value


def cpu_seconds_of_all() -> float:
    total, us = 0.0, psutil.Process()
    for process in (us, *us.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:2])
    return total


def stockfish_speed() -> float:
    """Nodes a CPU-second with its net, in openings and middlegames."""
    with stockfish_meter() as search:
        runs = [search(random_opening(seed, 8 + 2 * seed), 300_000) for seed in range(10)]
    return sum(nodes for nodes, _ in runs) / sum(seconds for _, seconds in runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=600)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    contest = Contest(trained_net("piece-128"), trained_net("piece-64"), (Limits(nodes=1000),) * 2)
    with TimingPool(options.workers) as pool:
        play = PairPlayer(contest, pool)
        list(play_match(Match(60), opening_stream(0, Purpose.GATE), play))
        pool.search_seconds, before = 0.0, cpu_seconds_of_all()
        test = Match(options.pairs, Bounds(0, 1))  # Too narrow to end early.
        pairs = sum(1 for _ in play_match(test, opening_stream(1, Purpose.GATE), play))
        seconds = cpu_seconds_of_all() - before
    speed, stockfish = 2 * pairs / seconds, stockfish_speed()
    fastchess = FASTCHESS_GAMES_A_SECOND * stockfish / STOCKFISH_NODES_A_SECOND
    print(f"{speed:.1f} games a CPU-second, {1 - pool.search_seconds / seconds:.1%} outside search")
    print(f"Stockfish: {stockfish:,.0f} nodes a second, so fastchess: {fastchess:.1f} games")
    print(f"ratio: {speed / fastchess:.1f} (target 5)")


if __name__ == "__main__":
    main()
