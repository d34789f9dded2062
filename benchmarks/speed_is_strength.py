"""What each evaluation costs a node, and what it is worth against classic at equal time.

Usage: speed_is_strength.py NET [NET...] [--games N] [--movetime MS] [--workers N]
Give a net, a wider one and one with a tail. The first is also run without incremental updates.
"""

import argparse
import statistics
from dataclasses import replace

from fishladder_engine.bench import bench
from fishladder_engine.limits import Limits
from fishladder_engine.player import Player
from fishladder_gating.match import Match, play_match
from fishladder_gating.openings import Purpose, opening_stream
from fishladder_gating.pentanomial import estimate
from fishladder_services.players import resolve_own_player
from fishladder_workers.pairs import PairPlayer
from fishladder_workers.pool import Pool
from fishladder_workers.records import Contest

ROUNDS, DEPTH = 7, 10


def node_costs(players: list[Player]) -> list[float]:
    """Median nanoseconds of CPU time, taken in turns so that the machine's drift is shared."""
    rounds = [[bench(player, DEPTH) for player in players] for _ in range(ROUNDS)]
    return [
        statistics.median(1e9 * seconds / nodes for nodes, seconds in runs)
        for runs in zip(*rounds, strict=True)
    ]


def elo_against(player: Player, opponent: Player, games: int, movetime: float, pool: Pool) -> str:
    contest = Contest(player, opponent, (Limits(movetime=movetime / 1000),) * 2)
    openings = opening_stream(0, Purpose.MATCH)
    *_, (_, match) = play_match(Match(games // 2, None), openings, PairPlayer(contest, pool))
    found = estimate(match.ptnml)
    return f"{found.elo:+.0f} ± {found.elo_error:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nets", nargs="+", type=resolve_own_player, metavar="NET")
    parser.add_argument("--games", type=int, default=200, help="For each row; 0 plays none.")
    parser.add_argument("--movetime", type=float, default=40, metavar="MS")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    if not all(net.arch for net in options.nets):
        parser.error("each NET must be a net")
    classic = resolve_own_player("classic")
    nets = [replace(options.nets[0], evaluation="recomputed"), *options.nets]
    classic_cost, *costs = node_costs([classic, *nets])

    print(f"| Evaluation | ns a node | Elo against classic, {options.movetime:g} ms a move |")
    print(f"|---|--:|--:|\n| `classic` | {classic_cost:.0f} | |")
    with Pool(options.workers) as pool:
        for net, cost in zip(nets, costs, strict=True):
            conditions = options.games, options.movetime, pool
            elo = elo_against(net, classic, *conditions) if options.games > 1 else ""
            how = "recomputed at every node" if net.evaluation == "recomputed" else "incremental"
            print(f"| `{net.arch}`, {how} | {cost:.0f} | {elo} |", flush=True)


if __name__ == "__main__":
    main()
