"""What each evaluation costs a node, and what it is worth against classic at equal time.

Usage: speed_is_strength.py NET [NET...] [--games N] [--movetime MS] [--by-nodes] [--workers N]
Give a net, a wider one and one with a tail. The first is also run without incremental updates.
"""

import argparse
import statistics
from dataclasses import replace

from fishladder_engine.bench import bench
from fishladder_engine.limits import Limits
from fishladder_engine.player import CLASSIC, Player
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


def move_limit(milliseconds: float, node_cost: float, by_nodes: bool) -> Limits:
    if by_nodes:
        return Limits(nodes=round(1e6 * milliseconds / node_cost))
    return Limits(movetime=milliseconds / 1000)


def elo(contest: Contest, games: int, pool: Pool) -> str:
    openings = opening_stream(0, Purpose.MATCH)
    *_, (_, match) = play_match(Match(games // 2, None), openings, PairPlayer(contest, pool))
    found = estimate(match.ptnml)
    return f"{found.elo:+.0f} ± {found.elo_error:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nets", nargs="+", type=resolve_own_player, metavar="NET")
    parser.add_argument("--games", type=int, default=200, help="For each row; 0 plays none.")
    parser.add_argument("--movetime", type=float, default=40, metavar="MS")
    parser.add_argument(
        "--by-nodes", action="store_true", help="On a busy machine: the nodes that MS would buy."
    )
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    if not all(net.arch for net in options.nets):
        parser.error("each NET must be a net")
    nets = [replace(options.nets[0], evaluation="recomputed"), *options.nets]
    classic_cost, *costs = node_costs([CLASSIC, *nets])

    print(f"| Evaluation | ns a node | Elo against classic, {options.movetime:g} ms a move |")
    print(f"|---|--:|--:|\n| `classic` | {classic_cost:.0f} | |")
    with Pool(options.workers) as pool:
        for net, cost in zip(nets, costs, strict=True):
            ours, theirs = (
                move_limit(options.movetime, each, options.by_nodes)
                for each in (cost, classic_cost)
            )
            contest = Contest(net, CLASSIC, (ours, theirs))
            gain = elo(contest, options.games, pool) if options.games > 1 else ""
            how = "recomputed at every node" if net.evaluation == "recomputed" else "incremental"
            print(f"| `{net.arch}`, {how} | {cost:.0f} | {gain} |", flush=True)


if __name__ == "__main__":
    main()
