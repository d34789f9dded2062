"""Do the gate's scaled node budgets take equal CPU time? Also fits the formula anew.

Usage: equal_time.py [--nodes N] [--openings N] [ARCH...]
"""

import argparse
import time
from itertools import islice

import chess
import numpy as np
from scipy.optimize import nnls

from fishladder_engine.games import play_game
from fishladder_engine.limits import Limits
from fishladder_engine.player import MATERIAL, Player
from fishladder_engine.searcher import EVALUATIONS, Searcher
from fishladder_gating.equal_time import NET_COSTS, REFERENCE_ARCH, cost_terms, equal_time_nodes
from fishladder_gating.openings import Purpose, opening_stream
from fishladder_workers.records import Contest
from sample_nets import trained_net

ARCHS = (
    "piece-32 piece-128 piece-256 piece-512 piece-1024 piece-256+buckets8+wdl piece-64-16 "
    "piece-256-16 piece-512-32 king4-128 king8-256 king16-512+buckets8 halfkp-128 halfkp-256-32 "
    "halfkp-256-32-32"
)


class Timed:
    """One player's games against itself, at its scaled budget."""

    def __init__(self, player: Player, nodes: int) -> None:
        self.player, self.budget = player, equal_time_nodes(player, nodes)
        self.contest = Contest(player, player, (Limits(nodes=self.budget),) * 2)
        self.searchers = [Searcher(player, self.contest.hash_mb(seat)) for seat in (0, 1)]
        self.seconds = self.moves = self.nodes = 0.0

    def play(self, opening: chess.Board) -> None:
        started = time.thread_time()
        game = play_game(*self.searchers, opening, self.contest.limits, self.contest.adjudication)
        self.seconds += time.thread_time() - started
        self.moves += len(game.moves)
        self.nodes += game.nodes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archs", nargs="*", default=ARCHS.split())
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--openings", type=int, default=40)
    options = parser.parse_args()
    nets = [trained_net(arch) for arch in (str(REFERENCE_ARCH), *options.archs)]
    handmade = [MATERIAL] + [Player("classic", "classic")] * ("classic" in EVALUATIONS)
    entrants = [Timed(player, options.nodes) for player in nets + handmade]
    for opening in islice(opening_stream(0, Purpose.MATCH), options.openings):
        for entrant in entrants:  # In turns, so that the machine's drift touches all alike.
            entrant.play(opening)

    reference = entrants[0].seconds / entrants[0].moves
    costs = np.array([1e9 * each.seconds / each.moves / each.budget for each in entrants])
    print(f"{'player':24} {'budget':>7} {'ns a node':>10} {'time a move':>12}")
    for entrant, cost in zip(entrants, costs, strict=True):
        share = entrant.seconds / entrant.moves / reference
        verdict = "" if abs(share - 1) <= 0.15 else "  MISSES 15%"
        print(f"{entrant.player.name:24} {entrant.budget:7} {cost:10.0f} {share:12.2f}{verdict}")

    terms = np.array([list(cost_terms(net.arch).values()) for net in nets if net.arch])
    fitted, _ = nnls(terms / costs[: len(nets), None], np.ones(len(nets)))
    print(
        "NET_COSTS =", {name: float(f"{x:.3g}") for name, x in zip(NET_COSTS, fitted, strict=True)}
    )


if __name__ == "__main__":
    main()
